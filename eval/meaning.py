"""Semantic accuracy: how often a bilingual reader found that a hypothesis keeps the meaning."""

from collections.abc import Sequence

import numpy as np

from ..core.errors import UserError
from .faults import share
from .schema import Record
from .scoring import Scorer
from .statistics import interval

VERDICTS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


def read_verdict(cell: str) -> bool | None:
    """None for a row that was not judged."""
    if (word := cell.strip(" .").lower()) and word not in VERDICTS:
        raise UserError(f"the meaning {cell!r} is neither yes nor no. Leave it empty where it was not judged.")
    return VERDICTS.get(word)


def is_judged(cells: Sequence[str]) -> bool:
    """A corpus may have a column of that name for something else, such as glosses, of which few are "no"."""
    filled = [cell.strip(" .").lower() for cell in cells if cell]
    return 2 * sum(word in VERDICTS for word in filled) >= len(filled) > 0


def score_meaning(scorer: Scorer, verdicts: Sequence[bool | None]) -> Record:
    rows = [row for row, verdict in enumerate(verdicts) if verdict is not None]
    kept = np.array([verdicts[row] for row in rows], np.int64)
    return share(int(kept.sum()), len(rows)) | {"interval": interval(kept, np.ones_like(kept), scorer.groups(rows))}
