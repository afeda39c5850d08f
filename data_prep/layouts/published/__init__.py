"""The layouts of published corpora and of annotation tools, each of which is known by its index files."""

from pathlib import Path
from typing import Protocol

from ....core.tables import Columns
from ..source import SourceRows
from . import atcosim, fleurs, label_studio, lhotse, librispeech, ljspeech, stm


class Layout(Protocol):
    def is_index(self, path: Path) -> bool:
        """Whether a file lists speech in this layout. It is asked of many files, and reads little of any."""

    def rows(self, path: Path, columns: Columns) -> SourceRows: ...


LAYOUTS: tuple[Layout, ...] = atcosim, fleurs, label_studio, lhotse, librispeech, ljspeech, stm


def layout_of(path: Path) -> Layout | None:
    return next((layout for layout in LAYOUTS if layout.is_index(path)), None) if path.is_file() else None
