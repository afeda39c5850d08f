"""Folds for cross-validation."""

import warnings
from collections import Counter
from collections.abc import Sequence

from ..core.errors import UserError, suggest
from ..core.tables import column_name
from ..recipes.schema import Crossval
from .clip import Clip

USUAL_COLUMNS = ("domain", "scenario")


def assign_folds(clips: Sequence[Clip], settings: Crossval, seed: int) -> dict[str, int]:
    """Each recording's fold, counted from 1. Folds hold the values of a column in about the same proportions."""
    from sklearn.model_selection import StratifiedGroupKFold

    known = {name for clip in clips for name in clip.columns}
    column = column_name(settings.by or next((name for name in USUAL_COLUMNS if name in known), "language"))
    if column not in (known := known | {"language"}):
        raise UserError(f"crossval.by: there is no column {settings.by!r}.{suggest(column, known)}")
    values = [clip.language if column == "language" else clip.columns.get(column, "") for clip in clips]
    groups = _by_speaker(clips) if settings.group == "speaker" else [clip.recording_key for clip in clips]
    if len(set(groups)) < settings.folds:
        raise UserError(
            f"{settings.folds} folds need as many {settings.group}s to train on, and there are {len(set(groups))}."
        )
    if not settings.by and max(Counter(values).values()) < settings.folds:
        values = [""] * len(values)  # too few to stratify by a column that nobody asked for
    splitter = StratifiedGroupKFold(settings.folds, shuffle=True, random_state=seed % 2**32)
    try:
        with warnings.catch_warnings(action="ignore"):  # of a value with fewer rows than there are folds
            folds = [rows for _, rows in splitter.split(values, values, groups)]
    except ValueError:
        folds = []
    if not folds or not all(map(len, folds)):
        raise UserError(f"Each value of {column} has too few rows for {settings.folds} folds. Set crossval.by.")
    return {clips[row].recording_key: number for number, rows in enumerate(folds, 1) for row in rows}


def _by_speaker(clips: Sequence[Clip]) -> list[str]:
    """Groups that part neither a speaker nor a recording."""
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(clip.recording_key for clip in clips)
    first: dict[str, str] = {}
    for clip in clips:
        if clip.speaker:
            joined.merge(first.setdefault(clip.speaker, clip.recording_key), clip.recording_key)
    return [joined[clip.recording_key] for clip in clips]
