"""A transcript as text, a JSON line or subtitles."""

import html
import json
import re
from collections.abc import Mapping

from faster_whisper.utils import format_timestamp

from .transcript import Segment, Transcript, Word

FORMATS = ("txt", "jsonl", "srt", "vtt")
MIN_CUE = 0.1  # seconds; players skip a cue that has no length
# SubRip has no escapes, so a word joiner breaks what players would take for a tag or for a cue's times.
SUBRIP_MARKUP = re.compile(r"(?<=<)|(?<=\{)(?=\\)|(?<=-)(?= ?>)|(?<=\d:\d\d:\d\d)(?=[.,]\d)")


def render(transcript: Transcript, file: str, format: str, *, named: bool = False, term: bool = False) -> str:
    """Text and JSON take one line. In text, tabs part the file's name, the words, and a term or the slots."""
    chosen = transcript.confidence is not None
    if format == "txt":
        slots = [f"{slot}={value or 'none'}" for slot, (value, _) in transcript.slots.items()]
        cells = [file] * named + [" ".join(transcript.text.split())] + (slots or [transcript.term or "none"] * chosen)
        return "\t".join(cells) + "\n"
    if format == "jsonl":
        segments = [_record(one) | ({"term": one.term} if term else {}) for one in transcript.segments]
        record: dict[str, object] = {"file": file, "language": transcript.language, "text": transcript.text}
        record["segments"] = segments
        skipped = [{"start": round(start, 3), "end": round(end, 3)} for start, end in transcript.skipped]
        record |= {name: own for name, own in (("skipped", skipped), ("warnings", transcript.warnings)) if own}
        record |= _slots(transcript) | ({"term": transcript.term} if term else {})
        return _line(record | ({"confidence": round(transcript.confidence or 0, 3)} if chosen else {}))
    return _subtitles(transcript, vtt=format == "vtt")


def render_error(error: Exception, file: str, format: str) -> str:
    """JSON keeps a line for a file that could not be read. Its text is null, which silence's is not."""
    record: dict[str, object] = {"file": file, "language": None, "text": None, "segments": [], "error": str(error)}
    return _line(record) if format == "jsonl" else ""


def _line(record: Mapping[str, object]) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"


def _record(segment: Segment) -> dict[str, object]:
    times = {"start": round(segment.start, 3), "end": round(segment.end, 3)}
    optional = {"words": [*map(_word, segment.words)], "looped": segment.looped, "doubtful": segment.doubtful}
    marks = {name: value for name, value in optional.items() if value}
    return {**times, "language": segment.language, "text": segment.text, **marks, **_slots(segment)}


def _word(word: Word) -> dict[str, object]:
    numbers = {"start": word.start, "end": word.end, "confidence": word.confidence}
    return {"word": word.text.strip(), **{name: round(own, 3) for name, own in numbers.items() if own is not None}}


def _slots(part: Transcript | Segment) -> dict[str, object]:
    slots = {slot: {"value": value, "confidence": round(sure, 3)} for slot, (value, sure) in part.slots.items()}
    return {"slots": slots} if slots else {}


def _subtitles(transcript: Transcript, *, vtt: bool) -> str:
    """SubRip or WebVTT, in which no text can act as markup or end a cue."""
    cues = ["WEBVTT\n"] if vtt else []
    for number, segment in enumerate(transcript.segments, 1):
        times = segment.start, max(segment.end, segment.start + MIN_CUE)
        line = " --> ".join(format_timestamp(time, True, "." if vtt else ",") for time in times)
        text = " ".join(segment.text.split())
        text = html.escape(text, quote=False) if vtt else SUBRIP_MARKUP.sub("\u2060", text)
        cues.append(f"{number}\n{line}\n{text}\n")
    return "\n".join(cues)
