"""Training of the spotter, on encoder states that stay as they are."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy, dropout1d, pad

from ...core.hardware import cores
from ...core.progress import progress
from ...pipeline.keyword_spotter import GAPS, STACKED, TAPS, term_scores

HIDDEN, BATCH, EPOCHS = 128, 32, 6
LR, WEIGHT_DECAY, DROPOUT, SMOOTHING = 2e-3, 0.1, 0.2, 0.02

Example = tuple[NDArray[np.float16], int]  # a window's states, and its term's number counted from 1, or 0 for none


def train_spotter(examples: Sequence[Example], terms: int, seed: int) -> dict[str, NDArray[np.float32]]:
    torch.set_num_threads(cores())
    torch.manual_seed(seed)
    rng, sample = np.random.default_rng(seed), np.concatenate([s for s, _ in examples[:200]], dtype=np.float32)
    shapes = {"in": (STACKED * sample.shape[1], HIDDEN), "out": (HIDDEN, terms)}
    shapes |= {f"layer{layer}": (TAPS * HIDDEN, HIDDEN) for layer in range(len(GAPS))}
    weights = {name: torch.randn(shape) * 0.5 * shape[0] ** -0.5 for name, shape in shapes.items()}
    weights["bias"] = torch.full((terms,), -2.0)
    optimizer = torch.optim.AdamW([w.requires_grad_() for w in weights.values()], weight_decay=WEIGHT_DECAY, fused=True)
    weights |= {"mean": torch.from_numpy(sample.mean(0)), "spread": torch.from_numpy(sample.std(0) + 1e-3)}

    batches = [batch for _ in range(EPOCHS) for batch in _batches(examples, rng)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LR, total_steps=len(batches) + 1, cycle_momentum=False)
    with progress("Training the spotter", len(batches)) as advance:
        for batch in batches:
            states = torch.from_numpy(np.stack([states for states, _ in batch])).float()
            scores = term_scores(states, weights, partial(_drop, chance=DROPOUT)).amax(1)
            wanted = torch.tensor([term for _, term in batch])
            (loss := cross_entropy(pad(scores, (1, 0)), wanted, label_smoothing=SMOOTHING)).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            advance(f"loss {loss.item():.3f}")
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def _drop(hidden: torch.Tensor, chance: float) -> torch.Tensor:
    """Whole channels, which takes far fewer random numbers."""
    return dropout1d(hidden.mT, chance).mT


def _batches(examples: Sequence[Example], rng: np.random.Generator) -> list[list[Example]]:
    by_length = defaultdict(list)
    for index in rng.permutation(len(examples)):
        by_length[len(examples[index][0])].append(examples[index])
    batches = [alike[first : first + BATCH] for alike in by_length.values() for first in range(0, len(alike), BATCH)]
    return [batches[index] for index in rng.permutation(len(batches))]
