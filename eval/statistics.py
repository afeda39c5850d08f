"""Bootstrap confidence intervals for error rates and for their differences."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit

from .counts import Counts, Integers
from .schema import Difference, Interval

BATCH = 100  # resamples at a time
MANY_GROUPS = 10_000  # from here, intervals are so narrow that 500 resamples place them; below, 2,000 are drawn
MIN_GROUPS = 5  # a bootstrap over fewer gives an interval that is far too tight


@dataclass(frozen=True)
class Groups:
    """The units that the bootstrap resamples. Clips of one speaker or recording are correlated, so they go together."""

    unit: Literal["speakers", "recordings", "clips"]
    numbers: Integers  # each clip's group, counted from 0
    speakers: int  # 0 where the corpus names none

    @classmethod
    def of(cls, speakers: Sequence[str], recordings: Sequence[str]) -> Self:
        named = len(set(speakers) - {""})
        files = [recording or number for number, recording in enumerate(recordings)]
        if named >= MIN_GROUPS:
            people = [speaker or (file,) for speaker, file in zip(speakers, files, strict=True)]
            return cls("speakers", _numbered(people), named)
        if MIN_GROUPS <= len(set(files)) < len(files):
            return cls("recordings", _numbered(files), named)
        return cls("clips", np.arange(len(files)), named)

    @property
    def count(self) -> int:
        return int(self.numbers.max(initial=-1)) + 1

    @property
    def scope(self) -> str:
        """A sentence on what the intervals cover."""
        if self.count < MIN_GROUPS:
            return f"{self.count} clip(s) are too few for an interval."
        method = f"95% intervals resample {self.count} {self.unit}."
        if self.unit == "speakers":
            return method
        reason = f"{self.speakers} speaker(s) are too few to resample" if self.speakers else "No speakers are named"
        return f"{method} {reason}, so the result holds for these speakers only."


def _numbered(keys: Sequence[object]) -> Integers:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _sums(values: Integers, numbers: Integers) -> Integers:
    return np.bincount(numbers, values).astype(np.int64)


def interval(errors: Integers, lengths: Integers, groups: Groups) -> Interval | None:
    """The 95% bootstrap interval of sum(errors) / sum(lengths), or None with too few groups."""
    count = groups.count
    if count < MIN_GROUPS:
        return None
    # Groups with equal sums are interchangeable, so drawing how often each kind comes up is the same
    # bootstrap, at a cost that hardly grows with the corpus.
    pairs = np.stack([_sums(errors, groups.numbers), _sums(lengths, groups.numbers)], axis=1)
    kinds, frequencies = np.unique(pairs, axis=0, return_counts=True)
    rng, batches = np.random.default_rng(0), 20 if count < MANY_GROUPS else 5
    sums = np.concatenate([rng.multinomial(count, frequencies / count, BATCH) @ kinds for _ in range(batches)])
    return _percentiles(sums[:, 0] / np.maximum(sums[:, 1], 1), count)


def resampled_interval(measure: Callable[[NDArray[np.float64]], float], groups: Groups) -> Interval | None:
    """Return the 95% bootstrap interval of any measure, which is given how often each clip was drawn."""
    if (count := groups.count) < MIN_GROUPS:
        return None
    rng, evenly = np.random.default_rng(0), np.full(count, 1 / count)
    draws = (rng.multinomial(count, evenly)[groups.numbers].astype(float) for _ in range(5 * BATCH))
    return _percentiles([measure(weights) for weights in draws], count)


def _percentiles(resamples: ArrayLike, count: int) -> Interval:
    """Return the 95% bounds. With few groups they are widened, as Student's t widens the normal distribution."""
    tail = ndtr(-math.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.975))
    low, high = np.quantile(np.asarray(resamples), [tail, 1 - tail])
    return float(low), float(high)


def compare(first: Counts, second: Counts, groups: Groups) -> Difference:
    """Compare two systems by a paired bootstrap. They must share their clips and their normalizer."""
    if not np.array_equal(first.lengths, second.lengths):
        raise ValueError("Two systems can be compared only on the same normalized references.")
    bounds = interval(second.errors - first.errors, first.lengths, groups)
    low, high = bounds or (0.0, 0.0)
    verdict: Final = "better" if high < 0 else "worse" if low > 0 else "unclear"
    return {"difference": second.rate - first.rate, "interval": bounds, "verdict": verdict}


def spread(counts: Counts, recordings: Sequence[str]) -> tuple[float, float] | None:
    """The median and interquartile range of the rate over files. A file with no words has no rate."""
    files = _numbered([recording or number for number, recording in enumerate(recordings)])
    errors, lengths = _sums(counts.errors, files), _sums(counts.lengths, files)
    if not lengths.any():
        return None
    lower, median, upper = np.quantile(errors[lengths > 0] / lengths[lengths > 0], [0.25, 0.5, 0.75])
    return float(median), float(upper - lower)
