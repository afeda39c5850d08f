"""Rows of drafts that nobody has checked. They train as pseudo-labels, and are never a reference."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.tables import Row
from ..core.text import one_line, printed
from .clip import CHECKED, MODEL_LABELLED, UNCHECKED, Clip

DRAFT = "draft"  # the column of what the model wrote
NO = ("no", "n", "false", "0", "nein", "falsch")


class Certainty(NamedTuple):
    """How sure a model was of a pseudo-label. These are also columns of a table of drafts."""

    confidence: float  # the geometric mean of its tokens' probabilities
    agreement: float  # of the N-best list with it

    @classmethod
    def of(cls, clip: Clip) -> Certainty:
        """A row that gives no figure passes. One whose figure cannot be read does not."""
        cells = (clip.columns.get(name, "1").replace(",", ".") for name in cls._fields)
        return cls(*(float(cell) if cell.replace(".", "", 1).isdecimal() else 0 for cell in cells))

    def shortfall(self, least: Certainty) -> str:
        """Name the first figure that is too low, if any is."""
        return next((name for name, own, limit in zip(self._fields, self, least, strict=True) if own < limit), "")


def with_verdict(row: Row) -> Row:
    """Settle a row's `checked` cell as yes or no. A draft that was edited is checked, whatever the cell says."""
    if CHECKED not in row:
        return row
    mark, others = row[CHECKED].lower(), {name: cell for name, cell in row.items() if name != DRAFT}
    if DRAFT not in row:
        return row | UNCHECKED | MODEL_LABELLED if mark in NO else row
    is_edited = one_line(printed(row[DRAFT])) != one_line(printed(row.get("text", "")))
    return others | ({CHECKED: "yes"} if is_edited or mark not in ("", *NO) else UNCHECKED | MODEL_LABELLED)


def sure_drafts(clips: Sequence[Clip], least: Certainty) -> list[Clip]:
    """Return the unchecked clips that may be trained on. A confidence of 0 marks a draft that is never to be."""
    usable = (clip for clip in clips if clip.text and clip.split in ("", "train") and not clip.is_long)
    return [clip for clip in usable if (own := Certainty.of(clip)).confidence and not own.shortfall(least)]
