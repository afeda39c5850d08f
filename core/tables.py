"""CSV, TSV, JSON and spreadsheets, as people save them."""

import csv
import io
import json
import re
from codecs import BOM_UTF8, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from .errors import UserError
from .files import atomic

WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", *WORKBOOK_SUFFIXES)
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_ROWS = 1_000_000
MAX_TEXT_BYTES = 2**31
OPENING_BYTES = 2**12
HEADER_SEARCH_LINES = 20  # a title may stand above the header
# What Cyrillic, Asian, Mac and half-converted files look like when they are read as Windows-1252.
GARBLED = re.compile(r"[À-ÿ]{5}|[a-z][ŠŸ]|Ã[\xa0-¿]|[^\0-\x7f\xa0-ÿ€‚„…‘’“”•–—™ŒœŠšŽžŸ‹›]")
FORMULA = re.compile(r"'*\s*[-=+@]")  # written behind an apostrophe, which reading takes off again
# What a spreadsheet shows in place of a cell whose formula failed, in English and German.
CELL_ERROR = re.compile(r"#(N/A|NV|NAME\?|(REF|BEZUG|VALUE|WERT|DIV/0|NUM|ZAHL|NULL|SPILL|CALC)!)|Err:5\d\d")

Row = dict[str, str]
Records = Iterator[tuple[int, list[str]]]  # cells, with their line

csv.field_size_limit(2**30)  # the transcript of a long recording is one cell


class MissingColumns(UserError):
    """The file is not the table that was looked for."""


@dataclass(frozen=True)
class Columns:
    """The columns that a reader knows."""

    headers: Mapping[str, Sequence[str]]  # a column's name -> the headers that mean it, best first
    required: Sequence[str]
    advice: str = ""

    def names(self, headers: Sequence[str]) -> list[str] | None:
        """The headers in snake case, under our names; None if a required column is not among them."""
        plain = [column_name(header) for header in headers]
        renamed = {}
        for name, options in self.headers.items():
            if found := next((option for option in options if option in plain and option not in renamed), None):
                renamed[found] = name
        names = [renamed.get(name) or (f"{name}_column" if name in self.headers else name) for name in plain]
        return names if set(self.required) <= set(names) else None

    def missing(self, where: str) -> MissingColumns:
        wanted = "; ".join(" or ".join(self.headers[name][:3]) for name in self.required)
        return MissingColumns(f"{where} needs a header with these columns: {wanted}.{self.advice}")


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or Windows-1252 bytes as text."""
    if data in (b"", BOM_UTF8, BOM_UTF16_LE):  # it cannot tell empty text from a failure
        return ""
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, unicode = found.unicode_markup or "", (found.original_encoding or "utf").startswith("utf")
    if "\0" in text or found.contains_replacement_characters or (not unicode and GARBLED.search(text)):
        raise UserError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text


def read_lines(path: Path) -> list[str]:
    """A text file's lines, each ending in at most a newline."""
    if not path.is_file():
        raise UserError(f"{path} is not a file.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UserError(f"{path} is larger than the limit for text, {MAX_TEXT_BYTES // 2**30} GiB.")
    lines = io.StringIO(decode(path.read_bytes(), str(path)), newline=None).readlines()
    check_row_count(len(lines) - HEADER_SEARCH_LINES, path)
    return lines


def read_head(path: Path) -> list[str]:
    """A text file's first lines."""
    with path.open("rb") as file:
        head = b"".join(islice(file, HEADER_SEARCH_LINES))
    head += b"\0" * (head.startswith(BOM_UTF16_LE) and len(head) % 2)  # the other half of its last newline
    return io.StringIO(decode(head, str(path)), newline=None).readlines()


def read_opening(path: Path) -> bytes:
    """A file's first bytes, in which ASCII reads the same whether the text is UTF-8 or UTF-16."""
    with path.open("rb") as file:
        return file.read(OPENING_BYTES).replace(b"\0", b"")


def split_cells(line: str, delimiter: str) -> list[str]:
    """Spreadsheets quote cells. Common Voice and FLEURS do not, and their lone quotes must not swallow rows."""
    return [_unquoted(cell) for cell in line.rstrip("\n").split(delimiter)]


def check_row_count(rows: int, source: object) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{source} has more rows than the limit, {MAX_ROWS:,}. Use a part of it.")


def read_table(path: Path, columns: Columns) -> Iterator[tuple[int, Row]]:
    """Each row with its line number. Rows of a workbook also have `sheet`, from every sheet with the header."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _workbook_rows(path, columns)
    return _text_rows(path, read_lines(path), columns)


def has_columns(path: Path, columns: Columns) -> bool:
    """Whether a file is a table with these columns. Of a file of lines, only the first are read."""
    try:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            next(_workbook_rows(path, columns), None)
            return True
        rows = _text_rows(path, read_lines(path) if path.suffix.lower() == ".json" else read_head(path), columns)
        if path.suffix.lower() in JSON_SUFFIXES:  # each line is its own header
            next(rows, None)
    except MissingColumns:
        return False
    return True


def refuse_cell_errors(row: Row, names: Iterable[str]) -> None:
    for name in names:
        if CELL_ERROR.fullmatch(cell := row.get(name, "")):
            raise UserError(f"the {name} cell holds the spreadsheet error {cell}. Mend its formula, or type the value.")


def _text_rows(path: Path, lines: list[str], columns: Columns) -> Iterator[tuple[int, Row]]:
    is_json = path.suffix.lower() in JSON_SUFFIXES or "".join(lines[:1]).startswith("{")
    return (_json_rows if is_json else _delimited_rows)(path, lines, columns)


def column_name(header: str) -> str:
    """A header in snake case, without a unit of seconds."""
    return re.sub(r"[\s-]+", "_", re.sub(r"[(\[](s|sec|seconds)[)\]]", "", header.lower()).strip())


def write_table(path: Path, rows: Iterable[Mapping[str, object]], header: Sequence[str] = ()) -> None:
    """Write CSV that spreadsheets open as UTF-8, and whose text they do not run as formulas.

    With a header, the rows are streamed.
    """
    if not header:
        rows = list(rows)
        header = list(dict.fromkeys(name for row in rows for name in row))
    with atomic(path) as draft, draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.DictWriter(file, header)
        writer.writerow({name: _shielded(name) for name in header})
        writer.writerows({name: _shielded(value) for name, value in row.items()} for row in rows)


def cell_text(value: object) -> str:
    """A typed cell as it would be typed."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value).strip()


def _shielded(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _unshielded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _json_rows(path: Path, lines: list[str], columns: Columns) -> Iterator[tuple[int, Row]]:
    known: dict[tuple[str, ...], list[str] | None] = {}
    for number, value in _json_records(path, lines):
        record = _unnested(value) if isinstance(value, dict) else {}
        keys = tuple(record)
        if (names := known.get(keys) or known.setdefault(keys, columns.names(keys))) is None:
            raise columns.missing(f"{path}:{number}")
        yield number, dict(zip(names, map(cell_text, record.values()), strict=True))


def _json_records(path: Path, lines: list[str]) -> Iterator[tuple[int, object]]:
    """Yield an object for each line; or, numbered from 1, those in a file that is one array or one object of them."""
    parse = partial(json.loads, parse_int=str, parse_float=str)  # 007 and 1.10 stay as they are
    try:
        whole = parse("".join(lines))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and any(map(str.strip, lines)):
            raise UserError(f"{path}:{error.lineno} is not valid JSON ({error.msg}).") from error
    else:
        if isinstance(whole, dict):
            values = [*whole.values()]
            is_wrapper = len(values) == 1 and isinstance(values[0], list)
            whole = values[0] if is_wrapper else values if all(isinstance(one, dict) for one in values) else [whole]
        yield from enumerate(whole if isinstance(whole, list) else [whole], 1)
        return
    for number, line in enumerate(lines, 1):
        try:
            yield from [(number, parse(line))] if line.strip() else ()
        except json.JSONDecodeError as error:
            raise UserError(f"{path}:{number} is not one JSON object on a line ({error.msg}).") from error


def _unnested(record: dict[str, object]) -> dict[str, object]:
    """An object with a `path`, as Hugging Face writes audio, stands for that path, and its other text for columns."""
    for key, value in record.items():
        if isinstance(value, dict) and "path" in value:
            others = {name: own for name, own in value.items() if name != "path" and isinstance(own, str)}
            return others | record | {key: value["path"]}
    return record


def _workbook_rows(path: Path, columns: Columns) -> Iterator[tuple[int, Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_path(path)
        sheets: dict[str, Sequence[Sequence[object]]] = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False, preserve_errors=True)
            for name in workbook.sheet_names
        }
    except (CalamineError, OSError) as error:
        raise UserError(f"{path} cannot be read as a spreadsheet ({error}).") from error
    found = False
    for sheet, table in sheets.items():
        check_row_count(len(table) - HEADER_SEARCH_LINES, path)
        records = ((number, [cell_text(cell) for cell in cells]) for number, cells in enumerate(table, 1))
        if names := next(filter(None, (columns.names(cells) for _, cells in records)), None):
            found = True
            yield from ((number, {"sheet": sheet, **row}) for number, row in _named(path, names, records, columns))
    if not found:
        raise columns.missing(str(path))


def _delimited_rows(path: Path, lines: list[str], columns: Columns) -> Iterator[tuple[int, Row]]:
    for start, line in enumerate(lines[:HEADER_SEARCH_LINES], 1):
        for delimiter in ",;\t|":
            if names := columns.names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])):
                return _named(path, names, _records(path, lines, start, delimiter), columns)
    raise columns.missing(str(path))


def _named(path: Path, names: list[str], records: Records, columns: Columns) -> Iterator[tuple[int, Row]]:
    if twice := [name for name in columns.headers if names.count(name) > 1]:
        raise UserError(f"{path} has two columns for {twice[0]}. Remove or rename one.")
    for number, cells in records:
        cells = [_unshielded(cell.strip()) for cell in cells]
        if any(cells[len(names) :]):
            advice = "Put double quotes around text that holds the separator."
            raise UserError(f"{path}:{number} has {len(cells)} cells, but the header has {len(names)}. {advice}")
        if any(cells):
            yield number, dict(zip(names, cells + [""] * len(names), strict=False))


def _records(path: Path, lines: list[str], start: int, delimiter: str) -> Records:
    if delimiter == "\t":
        yield from ((number, split_cells(line, "\t")) for number, line in enumerate(lines[start:], start + 1))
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
