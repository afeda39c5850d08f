"""A transcript as text, a JSON line or subtitles."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, groupby
from typing import Any

from ..core.errors import UserError
from .subtitles import VTT_HEADER, cues_of
from .transcript import Segment, Transcript, Word, channel_label

SUBTITLES = "srt", "vtt"
FORMATS = "txt", "jsonl", *SUBTITLES


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise UserError(f"The format must be one of {', '.join(FORMATS)}.")


def needs_word_times(format: str) -> dict[str, Any]:
    """Return the recognizer's option for it, if so. A cue starts with its first word."""
    return {"word_times": True} if format in SUBTITLES else {}


def render(transcript: Transcript, file: str, format: str, *, named: bool = False, term: bool = False) -> str:
    """Text and JSON take one line. In text, tabs part the file's name, the words, and a term or the slots."""
    if format == "txt":
        text = _turns(transcript.segments) if any(one.channel for one in transcript.segments) else transcript.text
        return f"{file}\t" * named + _text_line(text, transcript, chosen=transcript.confidence is not None)
    if format == "jsonl":
        return _json_line({"file": file} | transcript_record(transcript, term=term))
    return VTT_HEADER * (format == "vtt") + "".join(_cues(transcript.segments, format, count(1)))


class LiveWriter:
    """Renders a stream's segments one at a time: each as a line, or as its cues."""

    def __init__(self, format: str, *, term: bool, chosen: bool) -> None:
        self._format, self._term, self._chosen, self._numbers = format, term, chosen, count(1)

    def render_all(self, segments: Iterable[Segment]) -> Iterator[str]:
        return chain([VTT_HEADER] * (self._format == "vtt"), map(self.render, segments))

    def render(self, segment: Segment) -> str:
        if self._format == "txt":
            return _text_line(segment.text, segment, chosen=self._chosen)
        if self._format == "jsonl":
            return _json_line(segment_record(segment, term=self._term))
        return "".join(_cues([segment], self._format, self._numbers))


def render_error(error: Exception, file: str, format: str) -> str:
    """JSON keeps a line for a file that could not be read. Its text is null, which silence's is not."""
    record: dict[str, object] = {"file": file, "language": None, "text": None, "segments": [], "error": str(error)}
    return _json_line(record) if format == "jsonl" else ""


def _json_line(record: Mapping[str, object]) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"


def _text_line(text: str, part: Transcript | Segment, *, chosen: bool) -> str:
    """Return the text with the part's slots, or else with its term if a corrector has `chosen` that."""
    slots = [f"{slot}={value or 'none'}" for slot, (value, _) in part.slots.items()]
    return "\t".join([" ".join(text.split()), *(slots or [part.term or "none"] * chosen)]) + "\n"


def transcript_record(transcript: Transcript, *, term: bool) -> dict[str, Any]:
    record: dict[str, object] = {"language": transcript.language, "text": transcript.text}
    record["segments"] = [segment_record(one, term=term) for one in transcript.segments]
    skipped = [{"start": round(start, 3), "end": round(end, 3)} for start, end in transcript.skipped]
    record |= {name: own for name, own in (("skipped", skipped), ("warnings", transcript.warnings)) if own}
    record |= _slots(transcript) | ({"term": transcript.term} if term else {})
    return record | ({} if transcript.confidence is None else {"confidence": round(transcript.confidence, 3)})


def segment_record(segment: Segment, *, term: bool) -> dict[str, Any]:
    record: dict[str, object] = {"start": round(segment.start, 3), "end": round(segment.end, 3)}
    record |= {"language": segment.language, "text": segment.text, "confidence": round(segment.confidence, 3)}
    marks = {name: getattr(segment, name) for name in ("channel", "partial", "looped", "doubtful")}
    record |= {name: value for name, value in {**marks, "words": [*map(_word, segment.words)]}.items() if value}
    return record | _slots(segment) | ({"term": segment.term} if term else {})


def _cues(segments: Sequence[Segment], format: str, numbers: Iterator[int]) -> Iterator[str]:
    return (cue.written(next(numbers), vtt=format == "vtt") for cue in cues_of(segments))


def _turns(segments: Sequence[Segment]) -> str:
    turns = groupby(segments, lambda segment: segment.channel)
    return " ".join(channel_label(channel) + " ".join(one.text for one in own) for channel, own in turns)


def _word(word: Word) -> dict[str, object]:
    numbers = {"start": word.start, "end": word.end, "confidence": word.confidence}
    return {"word": word.text.strip(), **{name: round(own, 3) for name, own in numbers.items() if own is not None}}


def _slots(part: Transcript | Segment) -> dict[str, object]:
    slots = {slot: {"value": value, "confidence": round(sure, 3)} for slot, (value, sure) in part.slots.items()}
    return {"slots": slots} if slots else {}
