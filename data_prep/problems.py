"""What can be wrong with a corpus, and what was taken out of its transcripts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..core.progress import note
from ..core.tables import write_table
from .clip import Clip

EXAMPLES, EXAMPLE_LENGTH = 5, 80
REPEATED, PLACES = 3, 10  # the repeats from which a kind of problem is said once, and how many places it then names


@dataclass(frozen=True, slots=True)
class Problem:
    origin: str  # file:line, or a file
    kind: str
    message: str
    broken: bool = False  # whether the row cannot be used; otherwise this is a warning

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}"

    def record(self) -> dict[str, object]:
        severity = "error" if self.broken else "warning"
        return {**place_of(self.origin), "severity": severity, "kind": self.kind, "message": self.message}


@dataclass(frozen=True, slots=True)
class Removal:
    """Text of a transcript that is in no label, or not as it was written."""

    origin: str
    kind: str
    text: str


class Rows(NamedTuple):
    """What reading a corpus gives. A broken row has a problem and no clip."""

    clips: list[Clip]
    problems: list[Problem]
    removals: list[Removal]


def note_problems(problems: Sequence[Problem]) -> None:
    """Tell the user of each kind once, with a count."""
    for first, *others in _by_kind(problems):
        more = f" ({len(others)} more like it)" if others else ""
        note(f"{'Skipped' if first.broken else 'Warning'}: {first}{more}")


def describe_problems(problems: Sequence[Problem]) -> list[str]:
    """Return a line for each problem. A kind that repeats gets one line, which says where else it is."""
    lines: list[str] = []
    for first, *others in _by_kind(problems):
        if len(others) < REPEATED:
            lines += map(str, [first, *others])
            continue
        file = f"{place_of(first.origin)['file']}:"
        places = ", ".join(one.origin.removeprefix(file) for one in others[:PLACES])
        lines.append(f"{first} ({len(others)} more like it, at {places}{', ...' * (len(others) > PLACES)})")
    return lines


def _by_kind(problems: Sequence[Problem]) -> Iterable[list[Problem]]:
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.broken, problem.kind].append(problem)
    return kinds.values()


def summarize_removals(removals: Sequence[Removal]) -> list[dict[str, object]]:
    """For each kind, its count and its commonest texts, each with the first place where it stood."""
    origins: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for removal in removals:
        origins[removal.kind][removal.text[:EXAMPLE_LENGTH]].append(removal.origin)
    summary: list[dict[str, object]] = []
    for kind, texts in origins.items():
        commonest = sorted(texts.items(), key=lambda item: -len(item[1]))[:EXAMPLES]
        examples = [{**place_of(places[0]), "text": text, "count": len(places)} for text, places in commonest]
        summary.append({"kind": kind, "count": sum(map(len, texts.values())), "examples": examples})
    return summary


def place_of(origin: str) -> dict[str, object]:
    file, _, row = origin.rpartition(":")
    return {"file": file, "row": int(row)} if row.isdigit() else {"file": origin, "row": None}


def write_removals(path: Path, removals: Sequence[Removal]) -> None:
    rows = ({**place_of(one.origin), "kind": one.kind, "text": one.text} for one in removals)
    write_table(path, rows, ["file", "row", "kind", "text"])


def write_problems(path: Path, problems: Sequence[Problem]) -> None:
    """A row for each problem. Those marked `error` were skipped."""
    write_table(path, (problem.record() for problem in problems), ["file", "row", "severity", "kind", "message"])
