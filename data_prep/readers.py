"""Corpus layouts: tables and Kaldi folders."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..core.audio import audio_seconds
from ..core.errors import UserError, refuse
from ..core.tables import TABLE_SUFFIXES, Row, read_lines, read_table
from .clip import Clip

COLUMNS = {
    "audio": ("file_name", "audio_filepath", "path", "audio_path", "audio_file", "file", "filename", "wav"),
    "text": ("transcript", "transcription", "sentence"),
    "speaker": ("speaker_id", "client_id"),
    "language": ("lang", "locale"),
    "recording": ("recording_id",),
    "split": ("subset",),
    "start": ("start_time", "offset"),
    "end": ("end_time",),
}
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
END_TOLERANCE = 0.5  # seconds that a rounded end time may pass the end of its file
MIN_SECONDS = 0.05

Source = tuple[Path, str, Row]  # the folder that paths start from, file:line, the row


def read_corpus(path: Path) -> list[Clip]:
    """Every clip under a path, with its length known. All broken rows are reported at once."""
    clips, problems = [], []
    seconds = cache(audio_seconds)
    for folder, origin, row in _rows(path):
        try:
            clip = _clip(folder, origin, row)
            clips.append(_bounded(clip, seconds(clip.audio)))
        except UserError as error:
            problems.append(f"{origin}: {error}")
    refuse(f"{path} has rows that cannot be used. Fix or remove them:", problems)
    if not clips:
        raise UserError(f"{path} has no rows.")
    return clips


def _rows(path: Path) -> Iterator[Source]:
    if not path.exists():
        raise UserError(f"data.path: {path} does not exist.")
    if path.is_file():
        for number, row in read_table(path, COLUMNS, required=("audio", "text")):
            yield path.parent, f"{path}:{number}", row
        return
    if (path / "wav.scp").is_file():
        yield from _kaldi_rows(path)
        return
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    tables = [entry for entry in entries if entry.suffix.lower() in TABLE_SUFFIXES]
    if main := [table for table in tables if table.stem.lower() == "metadata"]:
        yield from _rows(_only(path, main))
    elif parts := [e for e in entries if e.stem.lower() in SPLIT_NAMES and (e in tables or e.is_dir())]:
        # train.csv beside train/ describes that folder's audio.
        described = {part.stem for part in parts if part in tables}
        usable = [part for part in parts if part in tables or (part.stem not in described and _has_corpus(part))]
        for part in usable:
            for folder, origin, row in _rows(part):
                yield folder, origin, {**row, "split": row.get("split") or part.stem}
        if not usable:
            yield from _rows(_only(path, tables))
    else:
        yield from _rows(_only(path, tables))


def _has_corpus(folder: Path) -> bool:
    return any(entry.name == "wav.scp" or entry.suffix.lower() in TABLE_SUFFIXES for entry in folder.iterdir())


def _only(folder: Path, tables: list[Path]) -> Path:
    if not tables:
        raise UserError(f"{folder} holds no CSV, TSV or JSON Lines table, and no Kaldi wav.scp.")
    if len(tables) > 1:
        names = ", ".join(table.name for table in tables)
        raise UserError(f"{folder} holds several tables ({names}). Point data.path at one.")
    return tables[0]


def _kaldi_file(path: Path) -> dict[str, tuple[str, str]]:
    """Each id's file:line and value."""
    entries: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(read_lines(path), 1):
        if fields := line.split(maxsplit=1):
            if fields[0] in entries:
                raise UserError(f"{path}:{number} repeats the id {fields[0]}.")
            entries[fields[0]] = f"{path}:{number}", "".join(fields[1:]).strip()
    return entries


def _kaldi_rows(folder: Path) -> Iterator[Source]:
    files, texts = _kaldi_file(folder / "wav.scp"), _kaldi_file(folder / "text")
    segments, speakers, languages = (
        _kaldi_file(folder / name) if (folder / name).is_file() else {} for name in ("segments", "utt2spk", "utt2lang")
    )
    refuse(
        f"{folder / 'text'} lacks transcripts. Add them, or remove these lines:",
        [f"{origin}: {key}" for key, (origin, _) in (segments or files).items() if key not in texts],
    )
    for key, (origin, text) in texts.items():
        stretch = segments.get(key, ("", ""))[1].split() if segments else [key, "", ""]
        if len(stretch) < 3:
            raise UserError(f"{origin}: segments has no line '{key} RECORDING START END'.")
        recording, start, end = stretch[:3]
        if recording not in files:
            raise UserError(f"{origin}: wav.scp has no line for {recording}.")
        where, audio = files[recording]
        if audio.endswith("|"):
            raise UserError(f"{where} is a command, which is never run. Write its audio to a file and name that.")
        row = {"audio": audio, "text": text, "recording": recording, "start": start}
        row["end"] = "" if end == "-1" else end
        row["speaker"], row["language"] = (table.get(key, ("", ""))[1] for table in (speakers, languages))
        yield folder, origin, row


def _clip(folder: Path, origin: str, row: Row) -> Clip:
    name = row["audio"].replace("\\", "/")
    if not name:
        raise UserError("names no audio file")
    # Common Voice keeps audio in clips/; Kaldi and NeMo paths often start at the working folder.
    places = (folder / Path(name).expanduser(), folder / "clips" / name, Path(name))
    split = row.get("split", "").lower()
    if split and split not in SPLIT_NAMES:
        raise UserError(f"the split {split!r} is not train, validation or test")
    start = parse_time(row.get("start", ""))
    end = parse_time(row.get("end", ""))
    if row.get("start") and row.get("duration") and not end:
        end = start + parse_time(row["duration"])
    return Clip(
        audio=next((place for place in places if place.is_file()), places[0]).absolute(),
        text=" ".join(unicodedata.normalize("NFC", row["text"]).split()),
        start=start,
        end=end,
        speaker=row.get("speaker", ""),
        recording=row.get("recording") or name,
        language=row.get("language", ""),
        split=SPLIT_NAMES.get(split, ""),
        origin=origin,
        columns={column: value for column, value in row.items() if column and column not in COLUMNS},
    )


def parse_time(cell: str) -> float:
    """Seconds, from 83.5, 83,5 or 0:01:23.5."""
    if not cell:
        return 0.0
    if not re.fullmatch(r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell):
        raise UserError(f"the time {cell!r} is neither seconds nor h:mm:ss")
    parts = reversed(cell.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))


def _bounded(clip: Clip, length: float) -> Clip:
    if clip.end > length + END_TOLERANCE:
        raise UserError(f"ends at {clip.end:g} s, but {clip.audio.name} lasts {length:.2f} s")
    clip = replace(clip, end=min(clip.end or length, length))
    if clip.seconds < MIN_SECONDS:
        raise UserError(f"holds no audio: it runs from {clip.start:g} to {clip.end:g} s of {clip.audio.name}")
    return clip
