"""Lhotse's manifests: cuts, or else supervisions beside their recordings."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ....core.errors import UserError
from ....core.tables import Columns, cell_text, read_lines
from ...problems import Problem
from ..source import SourceRow, SourceRows

_NAME = re.compile(r"(?:.*[_.-])?(cuts|supervisions)(?:[_.-].*)?\.jsonl(?:\.gz)?")
TIME_CHANGES = "Speed", "Tempo"

Record = Mapping[str, Any]


def is_index(path: Path) -> bool:
    if not (named := _NAME.fullmatch(path.name)):
        return False
    if named[1] == "supervisions":
        return _sibling(path, "recordings").is_file() and not _sibling(path, "cuts").is_file()
    return bool({"supervisions", "tracks"} & set(next(_records(path), (0, {}))[1]))


def rows(path: Path, columns: Columns) -> SourceRows:
    listed = _records(_sibling(path, "recordings")) if "supervisions" in path.name else ()
    recordings = {record.get("id"): record for _, record in listed}
    for number, record in _records(path):
        origin = f"{path}:{number}"
        try:
            if recordings:
                yield _row(path.parent, origin, record, recordings[record["recording_id"]], 0)
            elif "recording" not in record:
                yield Problem(origin, "mixed cut", "is mixed, padded or only features, so it is not used")
            else:
                recording, start = record["recording"], record["start"]
                yield from (_row(path.parent, origin, one, recording, start) for one in record["supervisions"])
        except (LookupError, TypeError) as error:
            yield Problem(origin, "bad row", f"is not a whole Lhotse record ({error})", broken=True)


def _row(folder: Path, origin: str, supervision: Record, recording: Record, offset: float) -> SourceRow | Problem:
    channel = supervision.get("channel", 0)
    channels = channel if isinstance(channel, list) else [channel]
    source = [one for one in recording["sources"] if channels[0] in one["channels"]][0]  # noqa: RUF015
    if source["type"] != "file":
        advice = f"its audio is given as {source['type']}, which is never run or fetched; name a file"
        return Problem(origin, "command", advice, broken=True)
    if any(one["name"] in TIME_CHANGES for one in recording.get("transforms") or ()):
        return Problem(origin, "perturbed copy", "is a copy at another speed, so it is not used")
    start = offset + supervision["start"]
    row = {name: cell_text(supervision.get(name)) for name in ("text", "speaker", "language", "gender")}
    row |= {"audio": source["source"], "recording": str(recording["id"])}
    row |= {"start": f"{start:.6f}", "end": f"{start + supervision['duration']:.6f}"}
    if len(channels) == 1 < len(source["channels"]):
        row["channel"] = str(source["channels"].index(channels[0]))
    return SourceRow(folder, origin, row)


def _sibling(path: Path, kind: str) -> Path:
    return path.with_name(path.name.replace("supervisions", kind))


def _records(path: Path) -> Iterator[tuple[int, Record]]:
    try:
        is_packed = path.suffix == ".gz"
        with gzip.open(path, "rt", encoding="utf-8") if is_packed else nullcontext(read_lines(path)) as lines:
            yield from ((number, dict(json.loads(line))) for number, line in enumerate(lines, 1) if line.strip())
    except (EOFError, OSError, TypeError, ValueError, zlib.error) as error:
        raise UserError(f"{path} cannot be read as a Lhotse manifest ({error}).") from None
