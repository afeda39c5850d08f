"""The ways that corpora lie on disk, recognized from the path."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ...core.audio import MEDIA_SUFFIXES
from ...core.errors import UserError
from ...core.tables import TABLE_SUFFIXES, Columns, has_columns, read_table
from ..clip import SPLIT_NAMES
from . import arrow, kaldi, sidecars
from .published import layout_of
from .source import SourceRow, SourceRows
from .transcripts import SUFFIXES
from .unused import HELPERS, LISTED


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
    elif layout := layout_of(path):
        yield from layout.rows(path, columns)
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
    if tables := [entry for entry in entries if _is_table(entry, columns)]:
        return _table_rows(folder, tables, columns)
    if parquet := sorted(folder.rglob("[!.]*.parquet")):
        return arrow.parquet_rows(parquet, folder, columns)
    splits = [entry for entry in entries if entry.is_dir() and arrow.split_of(entry.name)]
    if described := [split for split in splits if _is_described(split, columns)]:
        return _split_rows([split for split in splits if split in described or sidecars.has_pairs(split)], columns)
    if sidecars.has_pairs(folder):
        return sidecars.rows(folder)
    if tables := [entry for entry in entries if _is_json_table(entry, columns)]:
        return _table_rows(folder, tables, columns)
    files = sorted(file for file in folder.rglob("[!.~]*") if file.is_file())
    if indexes := [file for file in files if layout_of(file)]:
        return _published_rows(folder, indexes, columns)
    for entry in entries:
        if entry.suffix.lower() in TABLE_SUFFIXES:
            raise NoCorpus(str(columns.missing(str(entry))))
    raise NoCorpus(
        f"{folder} holds no corpus: no table, no known layout, and no audio beside a transcript of the same name. "
        f"It has {_listed(files, folder) or 'no files'}."
    )


def _table_rows(folder: Path, tables: list[Path], columns: Columns) -> SourceRows:
    by_split = [table for table in tables if arrow.split_of(table.stem)]
    is_voice = any(table.name == "validated.tsv" for table in tables)  # Common Voice
    for main in ("metadata", *([] if by_split else ["validated"])):  # the first is audiofolder's
        if named := [table for table in tables if table.stem.lower() == main]:
            return _file_rows(_only(folder, named), columns)
    # One name with "training" or "test" in it, beside other tables, need not mean a split.
    if by_split and (by_split == tables or len({arrow.split_of(table.stem) for table in by_split}) > 1 or is_voice):
        return _split_rows(by_split, columns)
    return _file_rows(_only(folder, tables), columns)


def _published_rows(folder: Path, indexes: list[Path], columns: Columns) -> SourceRows:
    """A split is named by a folder above an index; or by its own name, if all of them are so named."""
    by_name = all(arrow.split_of(index.stem) for index in indexes)
    for index in indexes:
        names = [*index.relative_to(folder).parent.parts, *[index.stem] * by_name]
        yield from _in_split(_file_rows(index, columns), next(filter(None, map(arrow.split_of, names[::-1])), ""))


def _listed(files: list[Path], folder: Path) -> str:
    """Name the first file of each of the commonest kinds."""
    kinds = defaultdict(list)
    for file in files:
        kinds[file.suffix.lower()].append(file.relative_to(folder))
    commonest = sorted(kinds.values(), key=len, reverse=True)[:LISTED]
    return ", ".join(f"{first} and {len(more)} like it" if more else str(first) for first, *more in commonest)


def _is_table(path: Path, columns: Columns) -> bool:
    """Whether it is a table of audio and text, and not other notes that lie beside the corpus."""
    if HELPERS.fullmatch(path.name) or not path.is_file():
        return False
    if path.suffix.lower() not in TABLE_SUFFIXES and not path.name.endswith(("manifest.json", ".jsonl.gz")):
        return False
    if (layout := layout_of(path)) or path.suffix == ".gz":
        return bool(layout)
    if not (found := has_columns(path, columns)) and path.stem.lower() in ("metadata", *SPLIT_NAMES):
        raise columns.missing(str(path))
    return found


def _is_json_table(path: Path, columns: Columns) -> bool:
    """Much else is kept as JSON, so a file that cannot be read is only taken for a table if it is named like one."""
    if path.suffix.lower() != ".json" or HELPERS.fullmatch(path.name) or not path.is_file():
        return False
    with suppress(UserError):
        return bool(layout_of(path)) or has_columns(path, columns)
    return path.stem.lower() in SPLIT_NAMES


def _is_described(folder: Path, columns: Columns) -> bool:
    return any(entry.name in ("wav.scp", "state.json") or _is_table(entry, columns) for entry in folder.iterdir())


def _split_rows(parts: list[Path], columns: Columns) -> SourceRows:
    """Files or folders that are named for their split."""
    for part in parts:
        _only(part.parent, [other for other in parts if other.stem == part.stem])
        rows = (_folder_rows if part.is_dir() else _file_rows)(part, columns)
        yield from _in_split(rows, arrow.split_of(part.stem))


def _in_split(rows: SourceRows, split: str) -> SourceRows:
    for source in rows:
        if isinstance(source, SourceRow):
            source.row["split"] = source.row.get("split") or split
        yield source


def _only(folder: Path, tables: list[Path]) -> Path:
    if len(tables) > 1:
        names = ", ".join(table.name for table in tables)
        raise UserError(f"{folder} holds several tables ({names}). Point data.path at one, or list them: [A,B].")
    return tables[0]
