"""Validation and test splits for corpora that lack them, and leaks between splits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..core.errors import UserError, suggest
from ..core.files import digest, file_digest
from ..core.tables import column_name
from ..recipes.schema import Data
from .clip import Clip
from .problems import Problem

Grouping = Callable[[Clip], str]

GROUPINGS: tuple[Grouping, ...] = (
    lambda clip: clip.speaker or clip.recording_key,
    lambda clip: clip.recording_key,
    lambda clip: f"{clip.recording_key}@{clip.start:.3f}",
)


def position(group: str, seed: int = 0) -> float:
    """Hash a group's name to a number between 0 and 1."""
    return int(digest(f"{seed or ''}{group}"), 16) / 16**16


def rank(clip: Clip) -> float:
    """Hash a clip's audio to a number between 0 and 1, so that a sample of clips is the same each time."""
    return position(f"{file_digest(clip.audio)}@{clip.start:.3f}")


def _missing(clips: Sequence[Clip]) -> list[str]:
    given = {clip.split for clip in clips}
    return [split for split in ("test", "validation") if split not in given]


def _grouping(clips: Sequence[Clip]) -> Grouping | None:
    pool, needed = [clip for clip in clips if clip.split in ("", "train")], len(_missing(clips)) + 1
    return next((key for key in GROUPINGS if len({key(clip) for clip in pool}) >= needed), None)


def can_split(clips: Sequence[Clip]) -> bool:
    return _grouping(clips) is not None


def assign_splits(clips: Sequence[Clip], settings: Data = Data()) -> list[Clip]:  # noqa: B008 (frozen)
    """Cut each missing split from the training rows: by speaker, else by recording, else by row.

    Test takes the groups whose position is under its share, and validation those at the other end, so adding rows
    moves none. A split that would stay empty borrows the nearest group. With `stratify`, each value of the
    column gives its share of groups, by rank. Rows are left in train where there are too few to cut.
    """
    group, missing = _grouping(clips), _missing(clips)
    chosen: dict[str, str] = {}
    if group:
        for names in _strata([clip for clip in clips if clip.split in ("", "train")], group, settings.stratify):
            chosen |= _cut(names, missing, settings)
        if settings.stratify and not set(missing) <= set(chosen.values()):
            raise UserError(f"Each value of {settings.stratify} has too few speakers or recordings to stratify by it.")
    splits = (chosen.get(group(c), "train") if group and c.split in ("", "train") else c.split for c in clips)
    return [replace(clip, split=split or "train") for clip, split in zip(clips, splits, strict=True)]


def _strata(pool: Sequence[Clip], group: Grouping, stratify: str | None) -> list[list[str]]:
    """Divide the groups by their commonest value in the column."""
    column = column_name(stratify or "")
    if column and column not in (known := {"language", *(name for clip in pool for name in clip.columns)}):
        raise UserError(f"data.stratify: there is no column {stratify!r}.{suggest(column, known)}")
    values: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for clip in pool:
        values[group(clip)][clip.language if column == "language" else clip.columns.get(column, "")] += 1
    strata = defaultdict(list)
    for name, counts in values.items():
        strata[max(sorted(counts), key=counts.__getitem__)].append(name)
    return list(strata.values())


def _cut(names: Sequence[str], missing: Sequence[str], settings: Data) -> dict[str, str]:
    places = {name: position(name, settings.seed) for name in names}
    left, chosen = sorted(places, key=places.__getitem__), {}
    for later, split in zip(reversed(range(len(missing))), missing, strict=True):
        share = settings.test if split == "test" else settings.validation
        if split == "validation":
            left.reverse()
        within = sum((places[name] if split == "test" else 1 - places[name]) < share for name in left)
        count = max(1, min(round(share * len(names)) if settings.stratify else within, len(left) - later - 1))
        count = min(count, len(left) - 1)
        chosen.update(dict.fromkeys(left[:count], split))
        left = left[count:]
    return chosen


def keep_copies_together(before: Sequence[Clip], after: Sequence[Clip]) -> list[Clip]:
    """Where we cut the splits, put every copy of a sound where its first is, or in train if the user put one there."""
    cut = _missing(before)
    homes: dict[str, str] = {}
    for clip in after:
        if clip.sound_hash and clip.split in ("train", *cut):
            homes.setdefault(clip.sound_hash, clip.split)
    moved = (homes.get(clip.sound_hash, clip.split) if clip.split in ("train", *cut) else clip.split for clip in after)
    return [c if c.split == split else replace(c, split=split) for c, split in zip(after, moved, strict=True)]


def find_leaks(clips: Sequence[Clip]) -> list[Problem]:
    """Speakers and sounds that stand in two of the splits that the user gave."""
    problems = []
    for kind, keys in (("speaker", [c.speaker for c in clips]), ("audio", [c.sound_hash for c in clips])):
        first: dict[object, Clip] = {}
        reported = set()
        for clip, key in zip(clips, keys, strict=True):
            if key and clip.split and (other := first.setdefault(key, clip)).split != clip.split:
                if (key, clip.split) not in reported:
                    what = f"the speaker {key}" if kind == "speaker" else "this audio"
                    message = f"{what} is in {clip.split}, and also in {other.split} ({other.origin})"
                    problems.append(Problem(clip.origin, f"{kind} leak", message))
                reported.add((key, clip.split))
    return problems
