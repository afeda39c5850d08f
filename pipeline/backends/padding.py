"""Sketched windows, in which a few positions stand for the padding of a 30 s window.

Each has an attention bias of the log of the number that it stands for. Up to whisper-small, the padding's states hardly
depend on what was said, so they are computed once for a model. In larger models they do, and a sample is encoded with
each window.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...core.audio import Audio, read_audio
from ...core.files import atomic
from ...core.window import FRAME_STEP, FULL_FRAMES, HOP
from .base import Floats

POSITIONS = FULL_FRAMES // 2  # the encoder halves the frame rate
MARGIN_FRAMES = 50  # of padding that stay exact, as they tell the model where the audio ends
FEWEST_EXACT, MOST_EXACT = 125, 1100  # positions. Beyond the latter, a sketch saves little
WIDEST_CACHED = 768  # whisper-small
SAMPLES = 192
ENCODER_CLUSTERS, DECODER_CLUSTERS, ITERATIONS = 192, 128, 10
GOLDEN = (math.sqrt(5) - 1) / 2
# Sentences of 2 s by espeak-ng, in three languages over faint noise. Silence would give other padding than speech.
CALIBRATION_FILE, CALIBRATION_CLIPS = Path(__file__).with_name("calibration.opus"), 4


class Sketch(NamedTuple):
    positions: NDArray[np.int64]  # that are encoded
    past: Sequence[Floats]  # each encoder layer's keys and values of those that are not, if there are any
    encoder_counts: Floats  # what each of the `past` stands for, and then each of the `positions`
    states: Floats | None  # that follow the encoded ones
    decoder_counts: Floats


def exact_frames(audio: Audio) -> int | None:
    """Return how many frames of the audio's sketched window are exact, or None if it is too long for one."""
    frames = FRAME_STEP * math.ceil((len(audio) // HOP + MARGIN_FRAMES) / FRAME_STEP)
    return max(frames, 2 * FEWEST_EXACT) if frames <= 2 * MOST_EXACT else None


def sampled_sketch(exact: int) -> Sketch:
    """Take a position from each stretch of the padding. Even steps would alias with the positions' sinusoids."""
    edges = np.linspace(exact, POSITIONS, SAMPLES + 1).astype(int)
    sampled = edges[:-1] + (np.diff(edges) * (GOLDEN * np.arange(SAMPLES) % 1)).astype(int)
    counts = np.r_[np.ones(exact), np.diff(edges)].astype(np.float32)
    return Sketch(np.r_[:exact, sampled], (), counts, None, counts)


def calibration_clips() -> list[Audio]:
    return np.array_split(read_audio(CALIBRATION_FILE), CALIBRATION_CLIPS)


@dataclass(frozen=True)
class CachedPadding:
    """The means of clusters of padding positions that attention cannot tell apart.

    Some positions are attention sinks, which a sample would miss or overweight. Each is a cluster of its own.
    """

    past: Floats  # (2 * layers, 1, heads, clusters, head width)
    states: Floats  # (clusters, width)
    encoder_clusters: NDArray[np.intp]  # of each position from FEWEST_EXACT on
    decoder_clusters: NDArray[np.intp]

    @classmethod
    def of(cls, states: Floats, cache: Sequence[Floats], memory: Sequence[Floats]) -> Self:
        """Cluster a 30 s window's `states`, given the keys and values of the encoder's layers and of the decoder's."""
        for_encoder, for_decoder = _cluster(cache[::2], ENCODER_CLUSTERS), _cluster(memory[::2], DECODER_CLUSTERS)
        means = _averaging(for_encoder)
        past = np.stack([means @ layer[..., FEWEST_EXACT:, :] for layer in cache])
        return cls(past, _averaging(for_decoder) @ states[FEWEST_EXACT:], for_encoder, for_decoder)

    @classmethod
    def read(cls, file: Path) -> Self:
        with np.load(file) as stored:
            return cls(**stored)

    def write(self, file: Path) -> None:
        with atomic(file) as draft:
            np.savez(draft, allow_pickle=False, **vars(self))

    def sketch(self, exact: int) -> Sketch:
        """A cluster counts only its positions after the exact ones."""
        for_encoder, for_decoder = (
            np.bincount(clusters[exact - FEWEST_EXACT :], minlength=clusters.max() + 1).astype(np.float32)
            for clusters in (self.encoder_clusters, self.decoder_clusters)
        )
        own = np.ones(exact, np.float32)
        return Sketch(np.arange(exact), [*self.past], np.r_[for_encoder, own], self.states, np.r_[own, for_decoder])


def _cluster(keys: Iterable[Floats], count: int) -> NDArray[np.intp]:
    """Return each padding position's cluster, by k-means on all layers' keys, from the farthest points."""
    products = np.zeros((POSITIONS - FEWEST_EXACT,) * 2, np.float32)
    for layer in keys:
        points = np.hstack([*layer[0, :, FEWEST_EXACT:]])
        points -= points.mean(axis=0)
        products += points @ points.T
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products  # squared
    seeds, nearest = [0], distances[0]
    while len(seeds) < count:
        seeds.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, distances[seeds[-1]])
    clusters: NDArray[np.intp] = distances[seeds].argmin(axis=0)
    for _ in range(ITERATIONS):
        to_members = (means := _averaging(clusters)) @ distances
        clusters = (to_members - (to_members * means).sum(axis=1, keepdims=True) / 2).argmin(axis=0)
    return np.unique(clusters, return_inverse=True)[1]


def _averaging(clusters: NDArray[np.intp]) -> Floats:
    """Return the matrix that gives each cluster's mean."""
    members = (np.unique(clusters)[:, None] == clusters).astype(np.float32)
    means: Floats = members / members.sum(axis=1, keepdims=True)
    return means
