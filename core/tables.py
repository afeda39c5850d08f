"""CSV, TSV and JSON Lines tables, as people save them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from .errors import UserError
from .files import atomic

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
HEADER_SEARCH_LINES = 20  # a title may stand above the header
FORMULA = re.compile(r"'*\s*[-=+@]")  # written behind an apostrophe, which reading takes off again

Row = dict[str, str]
Synonyms = Mapping[str, Sequence[str]]  # a column's name -> the headers that mean it, best first

csv.field_size_limit(2**30)  # the transcript of a long recording is one cell


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or Windows-1252 bytes as text."""
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise UserError(f"{name} is not text. Save it as UTF-8.")
    return str(match)


def read_lines(path: Path) -> list[str]:
    """A text file's lines, each ending in at most a newline."""
    if not path.is_file():
        raise UserError(f"{path} is not a file.")
    return io.StringIO(decode(path.read_bytes(), str(path)), newline=None).readlines()


def read_table(path: Path, synonyms: Synonyms, required: Sequence[str]) -> Iterator[tuple[int, Row]]:
    """Each row with its line number. Headers come in snake case, under the names in `synonyms`."""
    lines = read_lines(path)
    is_json = next((line for line in lines if line.strip()), "").lstrip().startswith("{")
    return (_json_rows if is_json else _delimited_rows)(path, lines, synonyms, required)


def column_name(header: str) -> str:
    """A header in snake case."""
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write CSV that spreadsheets open as UTF-8, and whose text they do not run as formulas."""
    with atomic(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writerow({name: _shielded(name) for name in writer.fieldnames})
        writer.writerows({name: _shielded(value) for name, value in row.items()} for row in rows)


def _shielded(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _unshielded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _names(headers: Sequence[str], synonyms: Synonyms) -> list[str]:
    names = [column_name(header) for header in headers]
    for name, options in synonyms.items():
        found = next((option for option in (name, *options) if option in names), None)
        names = [name if other == found else other for other in names]
    return names


def _missing_columns(where: str, synonyms: Synonyms, required: Sequence[str]) -> UserError:
    wanted = " and ".join(f"{name} (or {', '.join(synonyms[name][:3])})" for name in required)
    return UserError(f"{where} needs the columns {wanted}.")


def _json_rows(path: Path, lines: list[str], synonyms: Synonyms, required: Sequence[str]) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
        except json.JSONDecodeError as error:
            raise UserError(f"{path}:{number} is not one JSON object on a line ({error.msg}).") from error
        names = _names(list(record), synonyms) if isinstance(record, dict) else []
        if not set(required) <= set(names):
            raise _missing_columns(f"{path}:{number}", synonyms, required)
        values = ("" if value is None else str(value).strip() for value in record.values())
        yield number, dict(zip(names, values, strict=True))


def _delimited_rows(
    path: Path, lines: list[str], synonyms: Synonyms, required: Sequence[str]
) -> Iterator[tuple[int, Row]]:
    for start, line in enumerate(lines[:HEADER_SEARCH_LINES], 1):
        for delimiter in ",;\t|":
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []), synonyms)
            if not set(required) <= set(names):
                continue
            if twice := [name for name in synonyms if names.count(name) > 1]:
                raise UserError(f"{path}:{start} has two columns for {twice[0]}. Remove or rename one.")
            for number, cells in _records(path, lines, start, delimiter):
                cells = [_unshielded(cell.strip()) for cell in cells]
                if any(cells[len(names) :]):
                    raise UserError(
                        f"{path}:{number} has {len(cells)} cells, but the header has {len(names)}. "
                        f"Put double quotes around text that holds {delimiter!r}."
                    )
                if any(cells):
                    yield number, dict(zip(names, cells + [""] * len(names), strict=False))
            return
    raise _missing_columns(f"{path} has no header that fits: it", synonyms, required)


def _records(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    if delimiter == "\t":
        # Spreadsheets quote cells in TSV. Common Voice does not, and its lone quotes must not swallow rows.
        for number, line in enumerate(lines[start:], start + 1):
            cells = (cell.rstrip("\n") for cell in line.split("\t"))
            yield number, [_unquoted(cell) for cell in cells]
        return
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for record in reader:
            yield number, record
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f'{path}:{number} has a stray double quote. Quote the whole cell, and write "" for each " in it.'
        ) from error


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell
