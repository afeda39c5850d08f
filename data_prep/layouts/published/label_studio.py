"""Label Studio's exports: JSON, which has each region's times, and the flat forms CSV, TSV and JSON-MIN."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from ....core.audio import MEDIA_SUFFIXES, find_media
from ....core.errors import UserError
from ....core.tables import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    Columns,
    Row,
    has_columns,
    read_lines,
    read_opening,
    read_table,
)
from ....core.text import printed
from ...clip import LABEL_COLUMN
from ...problems import Problem, Removal
from ..source import SourceRow, SourceRows

_FLAT = Columns({name: [name] for name in ("annotation_id", "annotator")}, ["annotation_id", "annotator"])
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
UNNAMED = ("speech", "segment", "noise")  # the templates' labels, which name no speaker
# The fields of a draft's task, by the column of its row.
SOURCE = {f"drafted_{column}": column for column in ("file_name", "start", "end", "channel", "recording")}


class Annotation(NamedTuple):
    line: int
    url: str  # of its recording
    regions: list[Row]


def is_index(path: Path) -> bool:
    if path.suffix.lower() not in (*TABLE_SUFFIXES, *JSON_SUFFIXES):
        return False
    return _is_full(path) or _is_flat(path)


def rows(path: Path, columns: Columns) -> SourceRows:
    """Of several annotations of a recording, the last is used. Predictions never are."""
    recordings, by_url = defaultdict(list), defaultdict(list)
    for file in find_media(path.parent):
        recordings[file.name].append(file.relative_to(path.parent))
    for found in _tasks(path, columns) if _is_full(path) else _flat_rows(path, columns):
        if isinstance(found, Annotation):
            by_url[found.url].append(found)
        else:
            yield found
    for url, annotations in by_url.items():
        *earlier, last = [one for one in annotations if one.regions] or annotations[-1:]
        for one in earlier:
            yield from (Removal(f"{path}:{one.line}", "earlier annotation", row["text"]) for row in one.regions)
        if not last.regions:
            yield Problem(f"{path}:{last.line}", "not annotated", "has no transcription yet, so it is not used")
        audio = _local_path(url, recordings)
        yield from (SourceRow(path.parent, f"{path}:{last.line}", {"audio": audio} | row) for row in last.regions)


def _is_full(path: Path) -> bool:
    return path.suffix.lower() == ".json" and bool(re.search(rb'"annotations"\s*:\s*\[', read_opening(path)))


def _is_flat(path: Path) -> bool:
    if path.suffix.lower() == ".json" and b"annotation_id" not in read_opening(path):
        return False  # which spares parsing all of it
    with suppress(UserError):
        return has_columns(path, _FLAT)
    return False


def _tasks(path: Path, columns: Columns) -> Iterator[Annotation]:
    try:
        tasks = json.loads("".join(read_lines(path)))
        for number, task in enumerate([tasks] if isinstance(tasks, dict) else tasks, 1):
            data = {name: value for name, value in task["data"].items() if isinstance(value, str | int | float)}
            names = Columns(columns.headers, ()).names([*data]) or ()
            about = dict(zip(names, map(str, data.values()), strict=True))
            url = about.get("audio") or [one for one in about.values() if one.lower().endswith(MEDIA_SUFFIXES)][0]  # noqa: RUF015
            about = _about(about)
            done = [one for one in task["annotations"] if not one.get("was_cancelled")] or [{"result": []}]
            for one in sorted(done, key=lambda one: (bool(one.get("ground_truth")), one.get("updated_at") or "")):
                yield Annotation(number, url, [about | region for region in _regions(one["result"], path, columns)])
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"{path} is not Label Studio's JSON export of an audio project ({error!r}).") from None


def _about(fields: Row) -> Row:
    """Return the cells that a task gives all its regions. One of `draft` names its stretch of the original."""
    about: Row = {name: fields[name] for name in ("speaker", "language", "split") if name in fields}
    source = {column: fields[name] for name, column in SOURCE.items() if fields.get(name)}
    return about | {"audio": source.pop("file_name"), **source} if "file_name" in source else about


def _regions(results: Sequence[Mapping[str, Any]], path: Path, columns: Columns) -> Iterator[Row]:
    """A region's text and its label are results with one id."""
    texts = [one for one in results if one["type"] == "textarea"]
    if len(fields := {one["from_name"].lower() for one in texts}) > 1:
        if len(spoken := fields.intersection(columns.headers["text"])) != 1:
            advice = "Name the spoken one: 'data.columns={text: NAME}'"
            raise UserError(f"{path} has the text fields {', '.join(sorted(fields))}. {advice}")
        texts = [one for one in texts if one["from_name"].lower() in spoken]
    labels = {one.get("id"): one["value"] for one in results if one["type"] == "labels"}
    for one in texts:
        yield _region(" ".join(one["value"]["text"]), labels.get(one.get("id"), {}) | one["value"])


def _region(text: str, place: Mapping[str, Any]) -> Row:
    times = {name: f"{float(place[name]):.6f}" for name in ("start", "end") if name in place}
    speakers = [label for label in place.get("labels", ()) if label.lower() not in UNNAMED]
    return {"text": text, LABEL_COLUMN: ", ".join(speakers), **times}


def _flat_rows(path: Path, columns: Columns) -> Iterator[Annotation | Problem]:
    """Here the regions' texts are one list, and their times another."""
    for number, row in read_table(path, columns):
        texts, cells = _listed(row["text"], str) or [row["text"]], (_listed(cell, dict) for cell in row.values())
        places = next((own for own in cells if own and {"start", "end"} <= set(own[0])), [])
        spoken = places if len(places) == len(texts) else [p for p in places if p.get("labels") != ["Noise"]]
        about = _about(row)
        if not row["text"]:
            yield Annotation(number, row["audio"], [])
        elif texts[0].startswith('["'):
            yield Problem(f"{path}:{number}", "bad row", "has a list of texts that is not valid JSON", broken=True)
        elif not places:
            yield Annotation(number, row["audio"], [about | {"text": " ".join(texts)}])
        elif len(spoken) == len(texts):
            yield Annotation(number, row["audio"], [about | _region(*pair) for pair in zip(texts, spoken, strict=True)])
        else:
            message = f"has {len(texts)} texts for {len(places)} regions; export the project as JSON, which pairs them"
            yield Problem(f"{path}:{number}", "bad row", message, broken=True)


def _listed[T](cell: str, kind: type[T]) -> list[T]:
    with suppress(ValueError):
        items = json.loads(printed(cell), strict=False)
        if isinstance(items, list) and all(isinstance(item, kind) for item in items):
            return items
    return []


def _local_path(url: str, recordings: Mapping[str, list[Path]]) -> str:
    """Find a recording below the export by its name, which an upload has given a prefix. Nothing is fetched."""
    path = unquote(url.rpartition("?d=")[2].partition("?")[0])
    name = Path(path).name
    found = recordings.get(name) or recordings.get(_UPLOAD_PREFIX.sub("", name), [])
    found = found if len(found) == 1 else [one for one in found if f"/{path}".endswith(f"/{one.as_posix()}")]
    return max(found, key=lambda one: len(one.parts)).as_posix() if found else path
