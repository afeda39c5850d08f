"""From the rows of any layout to clips."""

import math
import re
import sys
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

from ..core.audio import audio_seconds, channel_count
from ..core.errors import UserError
from ..core.tables import Row, check_row_count, refuse_cell_errors
from ..core.text import printed, spaced_words
from .clip import LABEL_COLUMN, SPLIT_NAMES, Clip, SentenceTime
from .layouts import read_sources
from .layouts.source import HEADERS, SourceRow, corpus_columns
from .layouts.unused import find_unused
from .problems import Problem, Removal, Rows, place_of
from .unchecked import with_verdict

END_TOLERANCE = 0.5  # seconds that a rounded end time may pass the end of its file
MIN_SECONDS = 0.05
MAX_HOURS = 10  # for one row; a longer file may hold many rows
NO_COLUMNS: Mapping[str, str] = {}
SIDES = {**dict.fromkeys(("left", "l", "links", "a"), 0), **dict.fromkeys(("right", "r", "rechts", "b"), 1)}


class _Broken(UserError):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def read_corpus(
    path: Path | str,
    columns: Mapping[str, str] = NO_COLUMNS,
    *,
    keep: Callable[[Row], bool] | None = None,
    is_withdrawn: Callable[[Row], bool] | None = None,
    needs_text: bool = True,
) -> Rows:
    """The clips under a path with their lengths, the rows that gave none, and the files that no row uses.

    `columns` names odd headers, and `keep` picks rows before their audio is opened. A withdrawn row is never a
    problem: if it is broken, its clip covers all of its file. Text keeps its line breaks.
    """
    rows = Rows([], [], [])
    used: set[Path | str] = set()
    locate, seconds = cache(_locate), cache(audio_seconds)
    shared: Callable[..., Row] = lru_cache(maxsize=4096)(dict)  # rows with equal columns share them
    for number, source in enumerate(read_sources(str(path), corpus_columns(columns, needs_text=needs_text)), 1):
        check_row_count(number - len(rows.removals), path)
        used.add(str(place_of(source.origin)["file"]))
        if isinstance(source, Problem):
            rows.problems.append(source)
        elif isinstance(source, Removal):
            rows.removals.append(source)
        else:
            used.add(audio := locate(source.folder, source.row["audio"], source.row.get("split", "")))
            if keep and not keep(source.row):
                continue
            try:
                rows.clips.append(_clip(source, audio, seconds, shared))
            except UserError as error:
                if is_withdrawn and is_withdrawn(source.row):
                    speaker, labels = source.row.get("speaker", ""), {LABEL_COLUMN: source.row.get(LABEL_COLUMN, "")}
                    rows.clips.append(Clip(audio, "", end=math.inf, speaker=speaker, columns=labels))
                    continue
                unread = "unreadable audio" if audio.exists() else "missing audio"
                kind = error.kind if isinstance(error, _Broken) else unread
                rows.problems.append(Problem(source.origin, kind, str(error), broken=True))
    if Path(path).is_dir():
        rows.problems.extend(find_unused(Path(path), used))
    return _counted_from_zero(rows)


def _locate(folder: Path, name: str, split: str) -> Path:
    try:
        path = Path(name.replace("\\", "/")).expanduser()
        starts = [folder, folder / "clips", folder / split]  # Common Voice keeps audio in clips/
        # Kaldi and NeMo paths often start at the working folder. One that could start at the table's never does.
        if len(path.parts) > 1 and not (folder / path.parts[0]).exists():
            starts.append(Path())
        places = (start / path for start in starts)
        forms = (form for place in places for form in (place, Path(unicodedata.normalize("NFD", str(place)))))
        return next((form for form in forms if form.is_file()), folder / path).absolute()
    except OSError, RuntimeError, ValueError:  # no file can have this name
        return folder.absolute() / "(not a file name)"


def _clip(source: SourceRow, audio: Path, seconds: Callable[[Path], float], shared: Callable[..., Row]) -> Clip:
    row = with_verdict(source.row)
    if not row["audio"]:
        raise _Broken("missing audio", "names no audio file")
    if re.search("[\ud800-\udfff]", str(audio)):
        raise _Broken("bad name", f"the name of {audio} is not in UTF-8, so no table can hold it; rename it")
    try:
        refuse_cell_errors(row, HEADERS)
    except UserError as error:
        raise _Broken("bad row", str(error)) from None
    split = row.get("split", "").lower()
    if split and split not in SPLIT_NAMES:
        raise _Broken("bad row", f"the split {split!r} is not train, validation or test")
    start, end = _stretch(row, audio, seconds(audio))
    text = printed(row.get("text", "")).strip()
    channel = _channel(row.get("channel", ""), audio)
    # A `channel` that picks none of the file's is a column like any other, such as a radio's frequency.
    others = (name for name in row if name not in HEADERS or (name == "channel" and channel is None))
    return Clip(
        audio=audio,
        text=text,
        start=start,
        end=end,
        speaker=sys.intern(unicodedata.normalize("NFC", row.get("speaker", ""))),
        recording=sys.intern(row.get("recording") or row["audio"].replace("\\", "/")),
        named_by_file=not row.get("recording"),
        channel=channel,
        language=row.get("language", ""),
        split=SPLIT_NAMES.get(split, ""),
        origin=source.origin,
        columns=shared(tuple((name, row[name]) for name in others if name and row[name])),
        sentences=parse_sentences(row.get("sentence_times", ""), text, start, end),
        weight=parse_time(row.get("sampling_weight") or "1"),
    )


def _channel(cell: str, audio: Path) -> int | None:
    """The number or the side that a cell names, if the file has several channels."""
    number = int(cell) if re.fullmatch(r"\d{1,2}", cell) else SIDES.get(cell.lower())
    return None if number is None or channel_count(audio) == 1 else number


def _counted_from_zero(rows: Rows) -> Rows:
    """Number channels from 0. The corpus counts from 1 if no row has 0 and one row names the channel count."""
    named = [clip for clip in rows.clips if clip.channel is not None]
    if not named:
        return rows
    from_one = all(clip.channel for clip in named) and any(c.channel == channel_count(c.audio) for c in named)
    clips = []
    for clip in rows.clips:
        if clip.channel is None:
            clips.append(clip)
        elif (channel := clip.channel - from_one) < (count := channel_count(clip.audio)):
            clips.append(replace(clip, channel=channel))
        else:
            message = f"names channel {clip.channel}, but {clip.audio.name} has {count}, counted from {int(from_one)}"
            rows.problems.append(Problem(clip.origin, "bad channel", message, broken=True))
    return rows._replace(clips=clips)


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
    """Parse 83.5, 83,5 or 0:01:23.5 as seconds."""
    if not cell:
        return 0.0
    if not re.fullmatch(r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", cell):
        raise _Broken("bad times", f"{cell!r} is neither a number nor h:mm:ss")
    parts = reversed(cell.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))


def format_sentences(clip: Clip) -> str:
    """The `sentence_times` cell: START-END/WORDS for each sentence."""
    return " ".join(f"{start:.3f}-{end:.3f}/{words}" for start, end, words in clip.sentences)


def parse_sentences(cell: str, text: str, start: float, end: float) -> tuple[SentenceTime, ...]:
    """Parse a `sentence_times` cell. It is ignored if the row was edited so that the times no longer fit."""
    found = re.findall(r"(\d+\.\d+)-(\d+\.\d+)/(\d+)", cell) if cell else []
    times = [start - 0.01, *(float(time) for sentence in found for time in sentence[:2]), end + 0.01]
    if not found or times != sorted(times):
        return ()
    counts, words = [int(count) for _, _, count in found], spaced_words(text)
    if sum(counts) != len(words):
        # The cell may count what spaces part, where we count each letter of an unspaced script.
        spaces = [place for place, word in enumerate([*words, " "]) if word.startswith(" ")]
        if sum(counts) != len(spaces) - 1:
            return ()
        counts = [spaces[last] - spaces[first] for first, last in pairwise(accumulate([0, *counts]))]
    return tuple(SentenceTime(float(a), float(b), count) for (a, b, _), count in zip(found, counts, strict=True))
