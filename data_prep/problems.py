"""What can be wrong with a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.tables import write_table


@dataclass(frozen=True, slots=True)
class Problem:
    origin: str  # file:line, or a file
    kind: str
    message: str
    broken: bool = False  # whether the row cannot be used; otherwise this is a warning

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}"

    def place(self) -> dict[str, object]:
        file, _, row = self.origin.rpartition(":")
        return {"file": file, "row": int(row)} if row.isdigit() else {"file": self.origin, "row": None}

    def record(self) -> dict[str, object]:
        severity = "error" if self.broken else "warning"
        return {**self.place(), "severity": severity, "kind": self.kind, "message": self.message}


def write_problems(path: Path, problems: Sequence[Problem]) -> None:
    """A row for each problem. Those marked `error` were skipped."""
    write_table(path, (problem.record() for problem in problems), ["file", "row", "severity", "kind", "message"])
