"""Choosing among epochs and among runs, on validation and with ordinary speech in view."""

from collections.abc import Sequence
from dataclasses import dataclass

from .counts import Counts
from .statistics import Groups, compare

ORDINARY_WEIGHT = 0.25  # a point of error on ordinary speech, in points on the corpus's own
ORDINARY_NOISE = 0.04  # by which two error rates on its few clips differ by chance


@dataclass(frozen=True)
class Candidate:
    """A finished run, as validation saw it."""

    rate: float  # its export's error rate
    ordinary: float | None = None  # its error rate on ordinary speech
    counts: tuple[Counts, Groups] | None = None  # behind `rate`; runs of the first release kept none
    family: object = None  # equal for runs whose learning rates can be compared
    intensity: float = 0.0  # the sum of its steps' learning rates


def selection_costs(own: Sequence[float], ordinary: Sequence[float]) -> list[float]:
    """Add to each error rate on the corpus's validation set a share of what it loses on ordinary speech, if known."""
    if len(ordinary) != len(own):
        return list(own)
    lost = (max(0.0, rate - min(ordinary) - ORDINARY_NOISE) for rate in ordinary)
    return [rate + ORDINARY_WEIGHT * loss for rate, loss in zip(own, lost, strict=True)]


def rank_runs(candidates: Sequence[Candidate]) -> list[int]:
    """Return the runs' indices by cost, except that the gentlest run that the leader has not beaten comes first.

    Validation speech is closer to the training speech than a user's will be, so it flatters intense training.
    """
    ordinary = [one.ordinary for one in candidates if one.ordinary is not None]
    costs = selection_costs([one.rate for one in candidates], ordinary)
    order = sorted(range(len(candidates)), key=costs.__getitem__)
    leader = candidates[order[0]]
    unbeaten = [index for index in order[1:] if _keeps_up(candidates[index], leader)]
    winner = min([order[0], *unbeaten], key=lambda index: candidates[index].intensity)
    return [winner, *(index for index in order if index != winner)]


def _keeps_up(run: Candidate, leader: Candidate) -> bool:
    """Whether a run is comparable with the leader, and a paired bootstrap does not find it worse."""
    if run.family != leader.family or not (run.counts and leader.counts):
        return False
    difference = compare(leader.counts[0], *run.counts)
    return difference["interval"] is not None and difference["verdict"] != "worse"
