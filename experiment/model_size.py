"""What `model=auto` stands for, and how long a run is expected to take.

The choice follows from the corpus and the kind of hardware, and never from a timing, so a stopped run chooses alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import psutil

from ..core.hardware import cores, cpu_only
from ..core.progress import note
from ..core.window import WINDOW_SECONDS
from ..data_prep.clip import Clip
from ..recipes.schema import Recipe
from .export_checks import WINDOW_CLIPS


class Demand(NamedTuple):
    seconds: float  # to train on a second of audio once, with LoRA, on two cores in bf16
    gibibytes: float  # of main memory


DEMANDS = {"tiny": Demand(0.01, 0), "base": Demand(0.023, 5), "small": Demand(0.07, 7), "turbo": Demand(0.29, 14)}
BUDGET_SECONDS = 1800
# The other stages, in seconds of audio that could be trained on in the same time.
WINDOW_COST, SKETCHED_COST = 18, 5  # decoding 30 s of speech, and a short clip in a sketched window
FIXED_COST = 3000  # loading, converting, checking the export, and scoring ordinary speech
RESTYLING_COST, SOFT_LABEL_COST = 0.7, 0.4  # the teacher's passes, for a second of the corpus and of replay
REPLAY_SECONDS = 1800  # about as much as is synthesized, and so labelled
FP32_FACTOR, FULL_TIME_FACTOR, FULL_MEMORY_FACTOR = 2.0, 1.6, 2.5
CORE_EXPONENT, USEFUL_CORES = 0.75, 32  # speed is assumed to grow with this power of the cores, up to so many


def default_model() -> str:
    """Return the model that `auto` stands for where nothing is trained on it, and on a GPU."""
    if gibibytes := _gpu_gibibytes():
        return "turbo" if gibibytes >= 14 else "small"
    return "base" if cores() >= 8 else "tiny"


def affordable_models(recipe: Recipe, clips: Sequence[Clip]) -> list[str]:
    """Return the models that fit the time and the memory, from the smallest. `clips` have their splits."""
    if _gpu_gibibytes() or recipe.distill.teacher:  # a student is wanted for being small
        return [default_model()]
    memory = psutil.virtual_memory().total / 2**30 / (FULL_MEMORY_FACTOR if recipe.train.method == "full" else 1)
    smallest, *larger = DEMANDS
    fitting = (model for model in larger if DEMANDS[model].gibibytes <= memory)
    return [smallest, *(model for model in fitting if expected_seconds(model, recipe, clips) <= BUDGET_SECONDS)]


def choose_model(recipe: Recipe, clips: Sequence[Clip]) -> str:
    """Return the largest affordable model, and tell the user."""
    model = affordable_models(recipe, clips)[-1]
    if gibibytes := _gpu_gibibytes():
        note(f"Using model={model} for a GPU with {gibibytes:.0f} GiB.")
    else:
        minutes = max(1, round(expected_seconds(model, recipe, clips) / 60))
        quicker = "" if model == "tiny" else " model=tiny is quicker to train and to serve, and less accurate."
        note(f"Using model={model}. On {cores()} CPU core(s), a run should take about {minutes} min.{quicker}")
    return model


def expected_seconds(model: str, recipe: Recipe, clips: Sequence[Clip]) -> float:
    """Estimate the time of one run on the CPU, with no label or hypothesis in the cache, and without correctors."""
    from ..train.device import precision_of, training_device  # it imports torch, which takes seconds

    settings = recipe.train
    audio = sum(clip.seconds * clip.weight for clip in clips if clip.split in ("train", ""))
    own = audio * settings.epochs
    replayed = own * settings.replay_share if settings.replay else 0
    training = (own + replayed) * (FULL_TIME_FACTOR if settings.method == "full" else 1)
    training += RESTYLING_COST * audio + SOFT_LABEL_COST * min(replayed, REPLAY_SECONDS)
    training *= FP32_FACTOR if precision_of(recipe, training_device()) == "fp32" else 1
    validated = min(sum(clip.split == "validation" for clip in clips), settings.validation_clips)
    windows = validated + min(validated, WINDOW_CLIPS)
    lengths = (clip.seconds / WINDOW_SECONDS for clip in clips if clip.split == recipe.eval.split)
    scoring = sum(max(SKETCHED_COST, WINDOW_COST * length) for length in lengths)
    decoding = SKETCHED_COST * windows + scoring * (1 + len(recipe.eval.snr))
    speed: float = (min(cores(), USEFUL_CORES) / 2) ** CORE_EXPONENT
    return DEMANDS[model].seconds * (training + decoding + FIXED_COST) / speed


def _gpu_gibibytes() -> float:
    """Return the memory of the CUDA GPU that would train, or 0 if there is none."""
    import torch

    return (
        torch.cuda.get_device_properties(0).total_memory / 2**30 if torch.cuda.is_available() and not cpu_only() else 0
    )
