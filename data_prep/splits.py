"""Validation and test splits for corpora that lack them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..core.errors import UserError
from ..core.files import digest
from .clip import Clip

GROUPINGS: tuple[Callable[[Clip], str], ...] = (
    lambda clip: clip.speaker or clip.recording,
    lambda clip: clip.recording,
    lambda clip: f"{clip.recording}@{clip.start:.3f}",
)


def position(group: str) -> float:
    """A group's fixed place between 0 and 1."""
    return int(digest(group), 16) / 16**16


def assign_splits(clips: Sequence[Clip], validation: float = 0.1, test: float = 0.1) -> list[Clip]:
    """Cut each missing split from the training rows: by speaker, else by recording, else by row.

    Test takes the groups whose position is under its share, and validation those at the other end, so
    adding rows moves none. A split that would stay empty borrows the nearest group.
    """
    given = {clip.split for clip in clips}
    missing = [split for split in ("test", "validation") if split not in given]
    pool = [clip for clip in clips if clip.split in ("", "train")]
    if not pool:
        raise UserError("The train split is empty: every row is marked validation or test.")
    group = next((key for key in GROUPINGS if len({key(clip) for clip in pool}) > len(missing)), None)
    if group is None:
        raise UserError(f"{len(pool)} training clip(s) are too few to cut {' and '.join(missing)} from. Add more rows.")

    places = {name: position(name) for name in {group(clip) for clip in pool}}
    left = sorted(places, key=places.__getitem__)
    chosen = {}
    for later, split in zip(reversed(range(len(missing))), missing, strict=True):
        if split == "test":
            count = sum(places[name] < test for name in left)
        else:
            count = sum(places[name] >= 1 - validation for name in left)
            left.reverse()
        count = max(1, min(count, len(left) - later - 1))
        chosen.update(dict.fromkeys(left[:count], split))
        left = left[count:]
    return [
        replace(clip, split=chosen.get(group(clip), "train")) if clip.split in ("", "train") else clip for clip in clips
    ]
