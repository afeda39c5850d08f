"""From the rows of any layout to clips."""

import re
import sys
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from pathlib import Path

from ..core.audio import audio_seconds
from ..core.errors import UserError
from ..core.tables import Row, check_row_count
from .clip import SPLIT_NAMES, Clip, SentenceTime
from .layouts import read_sources
from .layouts.source import HEADERS, Source, corpus_columns
from .problems import Problem

END_TOLERANCE = 0.5  # seconds that a rounded end time may pass the end of its file
MIN_SECONDS = 0.05
MAX_HOURS = 10  # for one row; a longer file may hold many rows
UNPRINTED = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\xad\ufeff]")  # colour codes, controls, soft hyphens
NO_COLUMNS: Mapping[str, str] = {}


class _Broken(UserError):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def read_corpus(
    path: Path | str, columns: Mapping[str, str] = NO_COLUMNS, keep: Callable[[Row, Path], bool] | None = None
) -> tuple[list[Clip], list[Problem]]:
    """The clips under a path with their lengths, and the rows that gave none.

    `columns` names odd headers, and `keep` sees each row and its audio file before that is opened. Text keeps
    its line breaks.
    """
    clips: list[Clip] = []
    problems: list[Problem] = []
    locate, seconds = cache(_locate), cache(audio_seconds)
    shared: Callable[..., Row] = lru_cache(maxsize=4096)(dict)  # rows with equal columns share them
    for number, source in enumerate(read_sources(str(path), corpus_columns(columns)), 1):
        check_row_count(number, path)
        if isinstance(source, Problem):
            problems.append(source)
            continue
        audio = locate(source.folder, source.row["audio"], source.row.get("split", ""))
        if keep and not keep(source.row, audio):
            continue
        try:
            others = tuple(cell for cell in source.row.items() if all(cell) and cell[0] not in HEADERS)
            clips.append(_clip(source, audio, seconds, shared(others)))
        except UserError as error:
            kind = (
                error.kind if isinstance(error, _Broken) else "unreadable audio" if audio.exists() else "missing audio"
            )
            problems.append(Problem(source.origin, kind, str(error), broken=True))
    return clips, problems


def _locate(folder: Path, name: str, split: str) -> Path:
    name = name.replace("\\", "/")
    # Common Voice keeps audio in clips/; Kaldi and NeMo paths often start at the working folder.
    places = (start / Path(name).expanduser() for start in (folder, folder / "clips", folder / split, Path()))
    forms = (form for place in places for form in (place, Path(unicodedata.normalize("NFD", str(place)))))
    try:
        return next((form for form in forms if form.is_file()), folder / name).absolute()
    except (OSError, RuntimeError, ValueError):  # no file can have this name
        return folder.absolute() / "(not a file name)"


def _clip(source: Source, audio: Path, seconds: Callable[[Path], float], columns: Mapping[str, str]) -> Clip:
    row = source.row
    if not row["audio"]:
        raise _Broken("missing audio", "names no audio file")
    split = row.get("split", "").lower()
    if split and split not in SPLIT_NAMES:
        raise _Broken("bad row", f"the split {split!r} is not train, validation or test")
    start, end = _stretch(row, audio, seconds(audio))
    text = unicodedata.normalize("NFC", UNPRINTED.sub("", row["text"])).strip()
    return Clip(
        audio=audio,
        text=text,
        start=start,
        end=end,
        speaker=sys.intern(unicodedata.normalize("NFC", row.get("speaker", ""))),
        recording=sys.intern(row.get("recording") or row["audio"].replace("\\", "/")),
        language=row.get("language", ""),
        split=SPLIT_NAMES.get(split, ""),
        origin=source.origin,
        columns=columns,
        sentences=_sentences(row.get("sentence_times", ""), text, start, end),
        weight=parse_time(row.get("sampling_weight") or "1"),
    )


def _stretch(row: Row, audio: Path, length: float) -> tuple[float, float]:
    start, end = parse_time(row.get("start", "")), parse_time(row.get("end", ""))
    if not row.get("end"):
        end = start + parse_time(row["duration"]) if row.get("start") and row.get("duration") else length
    if end > length + END_TOLERANCE:
        raise _Broken("bad times", f"ends at {end:g} s, but {audio.name} lasts {length:.2f} s")
    if (end := min(end, length)) - start < MIN_SECONDS:
        raise _Broken("bad times", f"holds no audio: it runs from {start:g} to {end:g} s of {audio.name}")
    if end - start > MAX_HOURS * 3600 + END_TOLERANCE:
        raise _Broken("too long", f"lasts {(end - start) / 3600:.1f} hours, and the limit is {MAX_HOURS}; cut it")
    return start, end


def parse_time(cell: str) -> float:
    """Seconds, from 83.5, 83,5 or 0:01:23.5."""
    if not cell:
        return 0.0
    if not re.fullmatch(r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", cell):
        raise _Broken("bad times", f"{cell!r} is neither a number nor h:mm:ss")
    parts = reversed(cell.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))


def format_sentences(clip: Clip) -> str:
    """The `sentence_times` cell: START-END/WORDS for each sentence."""
    return " ".join(f"{start:.3f}-{end:.3f}/{words}" for start, end, words in clip.sentences)


def _sentences(cell: str, text: str, start: float, end: float) -> tuple[SentenceTime, ...]:
    """The sentence times, unless the row was edited so that they no longer fit it."""
    found = re.findall(r"(\d+\.\d+)-(\d+\.\d+)/(\d+)", cell) if cell else []
    sentences = tuple(SentenceTime(float(first), float(last), int(words)) for first, last, words in found)
    times = [start - 0.01, *(time for sentence in sentences for time in sentence[:2]), end + 0.01]
    fits = sentences and times == sorted(times) and sum(s.words for s in sentences) == len(text.split())
    return sentences if fits else ()
