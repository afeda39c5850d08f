"""The ways that corpora lie on disk, recognized from the path."""

from pathlib import Path

from ...core.audio import MEDIA_SUFFIXES
from ...core.errors import UserError
from ...core.tables import TABLE_SUFFIXES, Columns, has_columns, read_table
from ..clip import SPLIT_NAMES
from . import arrow, kaldi, sidecars
from .source import SourceRow, SourceRows
from .transcripts import SUFFIXES
from .unused import HELPERS


class NoCorpus(UserError):
    """A folder holds no transcripts, in any layout."""


def read_sources(name: str, columns: Columns) -> SourceRows:
    """The rows of a file, a folder or a dataset on the hub."""
    path = Path(name)
    if not path.is_absolute() and not path.exists():
        return arrow.hub_rows(name, columns)
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    return _folder_rows(path, columns) if path.is_dir() else _file_rows(path, columns)


def _file_rows(path: Path, columns: Columns) -> SourceRows:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        yield from arrow.parquet_rows([path], path.parent, columns)
    elif path.name == "wav.scp":
        yield from kaldi.rows(path.parent)
    elif suffix in MEDIA_SUFFIXES or (suffix in SUFFIXES and sidecars.has_recording(path)):
        yield from sidecars.rows(path.parent, only=path)
    else:
        for number, row in read_table(path, columns):
            sheet = row.pop("sheet", "").lower()
            split = {"split": sheet} if sheet in SPLIT_NAMES and not row.get("split") else {}
            yield SourceRow(path.parent, f"{path}:{number}", row | split)


def _folder_rows(folder: Path, columns: Columns) -> SourceRows:
    if (folder / "wav.scp").is_file():
        return kaldi.rows(folder)
    if (folder / "state.json").is_file() or (folder / "dataset_dict.json").is_file():
        return arrow.saved_rows(folder, columns)
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$")))
    tables = [entry for entry in entries if _is_table(entry, columns)]
    by_split = [table for table in tables if arrow.split_of(table.stem)]
    is_voice = any(table.name == "validated.tsv" for table in tables)  # Common Voice
    for main in ("metadata", *([] if by_split else ["validated"])):  # the first is audiofolder's
        if named := [table for table in tables if table.stem.lower() == main]:
            return _file_rows(_only(folder, named), columns)
    # One name with "training" or "test" in it, beside other tables, need not mean a split.
    if by_split and (by_split == tables or len({arrow.split_of(table.stem) for table in by_split}) > 1 or is_voice):
        return _split_rows(by_split, columns)
    if tables:
        return _file_rows(_only(folder, tables), columns)
    if parquet := sorted(folder.rglob("[!.]*.parquet")):
        return arrow.parquet_rows(parquet, folder, columns)
    splits = [entry for entry in entries if entry.is_dir() and arrow.split_of(entry.name)]
    if described := [split for split in splits if _is_described(split, columns)]:
        return _split_rows([split for split in splits if split in described or sidecars.has_pairs(split)], columns)
    if not sidecars.has_pairs(folder):
        for entry in entries:
            if entry.suffix.lower() in TABLE_SUFFIXES:
                raise NoCorpus(str(columns.missing(str(entry))))
        raise NoCorpus(
            f"{folder} holds no corpus: no table, no Kaldi wav.scp, and no audio beside a transcript of the same name."
        )
    return sidecars.rows(folder)


def _is_table(path: Path, columns: Columns) -> bool:
    """Whether it is a table of audio and text, and not other notes that lie beside the corpus."""
    if HELPERS.fullmatch(path.name) or not path.is_file():
        return False
    if path.suffix.lower() not in TABLE_SUFFIXES and not path.name.endswith("manifest.json"):
        return False
    if not (found := has_columns(path, columns)) and path.stem.lower() in ("metadata", *SPLIT_NAMES):
        raise columns.missing(str(path))
    return found


def _is_described(folder: Path, columns: Columns) -> bool:
    return any(entry.name in ("wav.scp", "state.json") or _is_table(entry, columns) for entry in folder.iterdir())


def _split_rows(parts: list[Path], columns: Columns) -> SourceRows:
    """Files or folders that are named for their split."""
    for part in parts:
        _only(part.parent, [other for other in parts if other.stem == part.stem])
        for source in (_folder_rows if part.is_dir() else _file_rows)(part, columns):
            if isinstance(source, SourceRow):
                source.row["split"] = source.row.get("split") or arrow.split_of(part.stem)
            yield source


def _only(folder: Path, tables: list[Path]) -> Path:
    if len(tables) > 1:
        names = ", ".join(table.name for table in tables)
        raise UserError(f"{folder} holds several tables ({names}). Point data.path at one, or list them: [A,B].")
    return tables[0]
