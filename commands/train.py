"""`train`: from a corpus to a tuned, exported and scored model."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from ..convert.checkpoints import Checkpoint, find_checkpoint
from ..convert.export import export, export_untuned
from ..core.errors import UserError
from ..core.files import atomic, digest
from ..core.hardware import cores, peak_memory_mb
from ..core.progress import note
from ..data_prep.clip import SPLITS, Clip
from ..data_prep.corpus import corpus_digest
from ..data_prep.noise import Noise
from ..data_prep.prepared import write_corpus
from ..data_prep.problems import write_problems
from ..data_prep.splits import position
from ..eval.counts import leading_metric
from ..eval.scoring import Record, Scorer
from ..recipes.loader import load_recipe
from ..recipes.schema import Recipe
from .assessment import Assessment
from .decoding import Decoder
from .loading import Loader
from .models import default_lr, public_name
from .run_folder import RunFolder, identify

if TYPE_CHECKING:
    from accelerate import Accelerator

    from ..train.tokens import Vocabulary


def train(*settings: str) -> Path | None:
    """Run `key=value` settings, and return the run folder; None in all processes but the main one.

    The same settings resume a run that stopped, and leave a finished one as it is.
    """
    recipe = load_recipe(settings)
    noise = Noise.load(recipe.augment.noise)
    loader = Loader(recipe)
    if recipe.synth.phrases and not recipe.data.path:
        find_checkpoint(loader.model)  # a wrong name is refused before speech is synthesized
    corpus = loader.usable()
    assessment = Assessment(recipe, corpus.clips)
    checkpoint = find_checkpoint(loader.model)
    lr = recipe.train.lr or default_lr(checkpoint)
    recipe = recipe.model_copy(update={"model": loader.model, "train": recipe.train.model_copy(update={"lr": lr})})
    contents = {
        "the corpus": corpus_digest(corpus.clips),
        "the base model": checkpoint.fingerprint,
        "the noise or vocabulary": digest(noise.fingerprint, assessment.noise.fingerprint, assessment.terms),
    }
    identity = identify(recipe, contents)
    run = RunFolder.choose(recipe, recipe.name, identity)
    run.check(identity)

    # torch takes seconds to import, so it waits until the input is known to be good.
    from accelerate import Accelerator, InitProcessGroupKwargs

    from ..train.limits import check_limits
    from ..train.tokens import Vocabulary

    # The other processes wait while the main one aligns and validates.
    accelerator = Accelerator(kwargs_handlers=[InitProcessGroupKwargs(timeout=timedelta(hours=12))])
    main = accelerator.is_main_process
    if not run.results.exists():
        with accelerator.main_process_first():
            corpus = loader.cut(corpus)
        vocabulary = Vocabulary(checkpoint.tokenizer_file, checkpoint.config["vocab_size"])
        check_limits(corpus.clips, vocabulary)
        with run.claim(recipe, identity) if main else nullcontext():
            if main:
                write_corpus(run.splits, corpus.clips, hashed=True)
                write_problems(run.problems, corpus.problems)
            accelerator.wait_for_everyone()
            if facts := _tune(recipe, corpus.clips, checkpoint, vocabulary, accelerator, run):
                _export_and_score(recipe, corpus.clips, checkpoint, assessment, run, facts | {"data": corpus.facts()})
    elif main:
        note(f"{run.path} is already finished.")
    accelerator.end_training()
    return run.path if main else None


def _validation(recipe: Recipe, clips: Sequence[Clip]) -> Scorer:
    held_out = [clip for clip in clips if clip.split == "validation"]
    held_out.sort(key=lambda clip: (not clip.text, position(f"{clip.recording}@{clip.start}")))
    return Scorer(held_out[: recipe.train.validation_clips], recipe.normalize.rules())


def _error_rate(scorer: Scorer, hypotheses: Sequence[str], normalizer: str) -> float:
    metric = leading_metric([clip.text for clip in scorer.clips])
    return scorer.align(hypotheses, normalizer, [metric]).counts[metric].rate


def _tune(
    recipe: Recipe,
    clips: Sequence[Clip],
    checkpoint: Checkpoint,
    vocabulary: "Vocabulary",
    accelerator: "Accelerator",
    run: RunFolder,
) -> Record | None:
    """Train and save the adapter. The main process gets what results.json says of the training."""
    import torch

    from ..data_prep.augment import Augmenter
    from ..train.batches import BatchBuilder
    from ..train.loop import fit
    from ..train.model import FittedWhisper
    from ..train.step import DTYPES, choose_precision
    from ..train.validation import decode_clips

    settings, device = recipe.train, accelerator.device
    precision = choose_precision(device) if settings.precision == "auto" else settings.precision
    if accelerator.is_main_process:
        counts = Counter(clip.split for clip in clips)
        note(f"Clips: {', '.join(f'{counts[split]} {split}' for split in SPLITS)}. Run folder: {run.path}")
        note(f"Training {checkpoint.name} on {device.type} in {precision}, with {cores()} thread(s).")

    whisper = checkpoint.load(DTYPES[precision])
    torch.manual_seed(settings.seed)
    lora = recipe.lora
    model = FittedWhisper(whisper, lora.rank, lora.alpha, lora.layers, settings.gradient_checkpointing).to(device)
    training = [clip for clip in clips if clip.split == "train"]
    builder = BatchBuilder(training, vocabulary, Augmenter(recipe.augment), checkpoint.config["num_mel_bins"])
    validation = _validation(recipe, clips)

    def validate() -> float:
        return _error_rate(validation, decode_clips(model, vocabulary, validation.clips), recipe.eval.normalizer)

    try:
        history = fit(model, builder, recipe, accelerator, validate, run.checkpoint)
    except torch.OutOfMemoryError:
        raise UserError(
            "The GPU ran out of memory. Set train.batch_size=2 train.accumulation=4, "
            "or set train.gradient_checkpointing=true."
        ) from None
    if not accelerator.is_main_process:
        return None
    with atomic(run.adapter) as draft:
        model.save_adapter(draft, checkpoint.name)
    return {
        "train": {
            "seconds": history.seconds,
            "clips_per_second": history.clips / history.seconds,
            "peak_memory_mb": peak_memory_mb(),
            "device": device.type,
            "precision": precision,
            "threads": torch.get_num_threads(),
            "lr": settings.lr,
            "clips": len(training),
            "audio_seconds": sum(clip.seconds for clip in training),
            "languages": [language for language, _ in Counter(clip.language for clip in training).most_common()],
            "losses": [round(loss, 4) for loss in history.losses],
        },
        "validation": {"epochs": history.validation, "best_epoch": history.best_epoch},
    }


def _export_and_score(
    recipe: Recipe, clips: Sequence[Clip], checkpoint: Checkpoint, assessment: Assessment, run: RunFolder, facts: Record
) -> None:
    import torch

    torch.cuda.empty_cache()  # CTranslate2 has its own allocator
    note("Exporting to CTranslate2.")
    quantization, name, shares = recipe.export.quantization, public_name(checkpoint.name), recipe.windows
    fitted = shares.sketched + shares.packed + shares.padded < 1
    described = {"base_model": name, "languages": facts["train"]["languages"], "fitted_windows": fitted}
    export(checkpoint, run.adapter, run.model, quantization, **described, tuned=True)
    base = export_untuned(checkpoint, quantization)

    validation = _validation(recipe, clips)
    heard = Decoder("base", base, 1, Noise(), cached=True).clips(validation.clips)
    untuned = _error_rate(validation, [transcript.text for transcript in heard], recipe.eval.normalizer)
    facts["validation"] |= {
        "metric": leading_metric([clip.text for clip in validation.clips]),
        "base": untuned,
        "beats_base": min(facts["validation"]["epochs"]) < untuned,
    }
    trained = {clip.speaker for clip in clips if clip.split == "train"} - {""}
    scored = [clip for clip in clips if clip.split == recipe.eval.split]
    shared = len(trained & {clip.speaker for clip in scored})
    facts |= {"base_model": name, "split": recipe.eval.split, "shared_speakers": shared}
    assessment.run(scored, {"base": base, "tuned": run.model}, run, facts)
    run.checkpoint.unlink()
