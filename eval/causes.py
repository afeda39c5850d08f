"""What a model's errors are made of: the parts of the references that hold more than their share of them."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.numbers import is_number
from ..core.tables import Row
from .counts import edits_between, normalize_all
from .mismatches import mismatch_distances
from .schema import Metric, Record
from .scoring import Aligned, Scorer
from .statistics import MIN_GROUPS

WORST_SHARE = 0.2  # of the speakers


def find_causes(
    scorer: Scorer, hypotheses: Sequence[str], normalizer: str, metric: Metric, trained: Sequence[Row]
) -> list[Record]:
    """Return each cause's share of the tokens and of the errors. `trained` are the rows that the model learnt from.

    Causes overlap. `excess` is the share of all errors that would go if that part had the error rate of the rest.
    """
    aligned = scorer.align(hypotheses, normalizer, [metric])
    counts, split = aligned.counts[metric], str.split if metric == "wer" else list
    if not (errors := counts.errors.sum()) or not (tokens := counts.lengths.sum()):
        return []
    parts = {"numbers": _of_tokens(aligned, split, is_number, or_written=True)}
    if trained := [row for row in trained if row["text"]]:  # what was pretrained on has none
        texts = normalize_all([r["text"] for r in trained], [r["language"] for r in trained], normalizer, scorer.rules)
        known = {token for text in texts for token in split(text)}
        parts["unseen"] = _of_tokens(aligned, split, lambda token: token not in known)
    distances, limit = mismatch_distances(scorer, hypotheses)
    for cause, rows in (("speakers", _worst_speakers(scorer, aligned, metric)), ("references", distances >= limit)):
        parts[cause] = int(counts.lengths[rows].sum()), int(counts.errors[rows].sum())
    records = []
    for cause, (size, wrong) in parts.items():
        excess = (wrong - size * (errors - wrong) / (tokens - size)) / errors if size < tokens else 0.0
        shares = {"tokens": size / tokens, "errors": wrong / errors, "excess": max(0.0, excess)}
        records.append({"cause": cause, "count": wrong, **shares})
    return sorted((record for record in records if record["errors"]), key=lambda record: -record["excess"])


def _of_tokens(
    aligned: Aligned, split: Callable[[str], list[str]], belongs: Callable[[str], bool], *, or_written: bool = False
) -> tuple[int, int]:
    """Count such tokens in the references, and the errors in them; `or_written`, also those that wrote one."""
    size = wrong = 0
    for said, written in zip(map(split, aligned.references), map(split, aligned.hypotheses), strict=True):
        size += sum(map(belongs, said))
        for edit in edits_between(said, written):
            is_missed = edit.tag != "insert" and belongs(said[edit.src_pos])
            wrong += is_missed or (or_written and edit.tag != "delete" and belongs(written[edit.dest_pos]))
    return size, wrong


def _worst_speakers(scorer: Scorer, aligned: Aligned, metric: Metric) -> NDArray[np.bool_]:
    """Mark the clips of the speakers with the highest error rates, if there are enough to rank."""
    rows = defaultdict(list)
    for row, clip in enumerate(scorer.clips):
        rows[clip.speaker].append(row)
    ranked = sorted(rows.keys() - {""}, key=lambda speaker: (-aligned.counts[metric][rows[speaker]].rate, speaker))
    worst = set(ranked[: round(WORST_SHARE * len(ranked))] if len(ranked) >= MIN_GROUPS else ())
    return np.array([clip.speaker in worst for clip in scorer.clips])
