"""Training the keyword spotter, on the frozen encoder's states for the training clips in fresh noise."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout1d, pad

from ...core.audio import Audio
from ...core.files import atomic
from ...core.progress import progress
from ...core.window import HOP
from ...data_prep.augment.augmenter import Augmenter
from ...pipeline.batching import ahead
from ...pipeline.correctors.base import TermRule
from ...pipeline.keyword_spotter import GAPS, STACKED, TAPS, term_scores
from ...pipeline.matching import Matchers
from ...pipeline.vocabulary import names
from ...pipeline.windows import served_frames
from .base import CorrectorTrainer, TrainingData
from .optimize import optimize

PASSES = 2  # over the clips, each with new augmentation
MAX_BYTES = 2 * 2**30  # of encoder states in memory
HIDDEN, BATCH, EPOCHS = 128, 32, 6
LR, WEIGHT_DECAY, DROPOUT, SMOOTHING = 2e-3, 0.1, 0.2, 0.02

LabelledStates = tuple[NDArray[np.float16], int]  # a window's states, and its term's number from 1, or 0 for none


class Trainer(CorrectorTrainer):
    rule = TermRule(spotter=0.55)  # not left to validation: synthetic voices would ask for more than suits real ones

    def fit(self, data: TrainingData, file: Path) -> None:
        if data.decoder.options.fitted_seconds:  # the spotter reads only fitted windows
            examples, terms = list(self._examples(data)), names(self.terms)
            weights = train_spotter(examples, len(terms), self.recipe.train.seed)
            with atomic(file) as draft, draft.open("wb") as stream:
                np.savez(stream, allow_pickle=False, terms=terms, **weights)

    def _examples(self, data: TrainingData) -> Iterator[LabelledStates]:
        backend, clips = data.decoder.recognizer.backends.ctranslate2(many=True), data.corpus.split("train")
        matchers = Matchers(self.terms)
        augmenter, rng = Augmenter(self.recipe.augment), np.random.default_rng(self.recipe.train.seed)
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(names(self.terms), 1)}
        chosen = [clips[index] for index in rng.permutation(len(clips))] * PASSES
        audios = (augmenter.channel(augmenter.voice(c.read(), augmenter.draw_speed(rng), rng), rng) for c in chosen)

        def encode(audio: Audio) -> NDArray[np.float16]:
            frames = served_frames(audio, data.decoder.options.fitted_seconds)
            return backend.encode([audio[: frames * HOP]], frames).as_array().squeeze(0).astype(np.float16)

        size = 0
        with ThreadPoolExecutor(backend.replicas) as pool, progress("Encoding for the spotter", len(chosen)) as advance:
            for clip, states in zip(chosen, ahead(encode, audios, pool, 2 * backend.replicas), strict=True):
                size += states.nbytes
                if size > MAX_BYTES:
                    return
                yield states, numbers.get(matchers[clip.language].find(clip.text), 0)
                advance("")


def train_spotter(examples: Sequence[LabelledStates], terms: int, seed: int) -> dict[str, NDArray[np.float32]]:
    torch.manual_seed(seed)
    rng, sample = np.random.default_rng(seed), np.concatenate([s for s, _ in examples[:200]], dtype=np.float32)
    shapes = {"in": (STACKED * sample.shape[1], HIDDEN), "out": (HIDDEN, terms)}
    shapes |= {f"layer{layer}": (TAPS * HIDDEN, HIDDEN) for layer in range(len(GAPS))}
    weights = {name: torch.randn(shape) * 0.5 * shape[0] ** -0.5 for name, shape in shapes.items()}
    weights["bias"] = torch.full((terms,), -2.0)
    optimizer = torch.optim.AdamW([w.requires_grad_() for w in weights.values()], weight_decay=WEIGHT_DECAY, fused=True)
    weights |= {"mean": torch.from_numpy(sample.mean(0)), "spread": torch.from_numpy(sample.std(0) + 1e-3)}

    def loss_of(batch: list[LabelledStates]) -> Tensor:
        states = torch.from_numpy(np.stack([states for states, _ in batch])).float()
        # Dropping whole channels takes far fewer random numbers.
        scores = term_scores(states, weights, lambda hidden: dropout1d(hidden.mT, DROPOUT).mT).amax(1)
        return cross_entropy(pad(scores, (1, 0)), torch.tensor([term for _, term in batch]), label_smoothing=SMOOTHING)

    batches = [batch for _ in range(EPOCHS) for batch in _batches(examples, rng)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LR, total_steps=len(batches) + 1, cycle_momentum=False)
    optimize("spotter", batches, loss_of, schedule, clip=False)
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def _batches(examples: Sequence[LabelledStates], rng: np.random.Generator) -> list[list[LabelledStates]]:
    by_length = defaultdict(list)
    for index in rng.permutation(len(examples)):
        by_length[len(examples[index][0])].append(examples[index])
    batches = [same[first : first + BATCH] for same in by_length.values() for first in range(0, len(same), BATCH)]
    return [batches[index] for index in rng.permutation(len(batches))]
