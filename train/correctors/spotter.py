"""A spotter for a tuned export, from its training clips in fresh noise."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...core.audio import Audio
from ...core.files import atomic
from ...core.progress import progress
from ...core.window import HOP
from ...data_prep.clip import Clip
from ...pipeline.batching import ahead
from ...pipeline.manifest import SPOTTER_FILE
from ...pipeline.matching import Matchers
from ...pipeline.recognizer import Recognizer
from ...pipeline.vocabulary import Term, names
from ...pipeline.windows import served_frames
from ...recipes.schema import Recipe

if TYPE_CHECKING:
    from .spotter_network import Example

PASSES = 2  # over the clips
MAX_BYTES = 2 * 2**30  # of states


def make_spotter(folder: Path, recipe: Recipe, terms: Sequence[Term], clips: Sequence[Clip]) -> None:
    from .spotter_network import train_spotter

    weights = train_spotter(list(_examples(folder, recipe, terms, clips)), len(names(terms)), recipe.train.seed)
    with atomic(folder / SPOTTER_FILE) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, terms=names(terms), **weights)


def _examples(folder: Path, recipe: Recipe, terms: Sequence[Term], clips: Sequence[Clip]) -> Iterator["Example"]:
    from ...data_prep.augment.augmenter import Augmenter

    recognizer = Recognizer(folder, corrector="none")
    engine, matchers = recognizer.engine(many=True), Matchers(terms)
    augmenter, rng = Augmenter(recipe.augment), np.random.default_rng(recipe.train.seed)
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names(terms), 1)}
    chosen = [clips[index] for index in rng.permutation(len(clips))] * PASSES
    audios = (augmenter.channel(augmenter.voice(c.read(), augmenter.draw_speed(rng), rng), rng) for c in chosen)

    def encode(audio: Audio) -> NDArray[np.float16]:
        frames = served_frames(audio, recognizer.manifest.fitted_seconds)
        return engine.as_array(engine.encode([audio[: frames * HOP]], frames)).squeeze(0).astype(np.float16)

    held = 0
    with ThreadPoolExecutor(engine.replicas) as pool, progress("Hearing clips for the spotter", len(chosen)) as advance:
        for clip, states in zip(chosen, ahead(encode, audios, pool, 2 * engine.replicas), strict=True):
            if (held := held + states.nbytes) > MAX_BYTES:
                return
            yield states, numbers.get(matchers[clip.language].find(clip.text), 0)
            advance("")
