"""The requests, answers and errors of OpenAI's transcription API."""

import zlib
from typing import Annotated, Any, Literal

from fastapi.responses import JSONResponse, PlainTextResponse, Response
from pydantic import BaseModel, Field, StringConstraints, ValidationError
from starlette.datastructures import FormData

from ..formats import SUBTITLES, render, transcript_record
from ..transcript import Segment, Transcript

LISTS = "languages", "keywords", "timestamp_granularities"  # which clients send as name[]
ERROR_TYPES = {429: "rate_limit_error", 500: "server_error"}

Code = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,4})?$")]


class Refusal(Exception):
    def __init__(self, status: int, message: str, code: str | None = None, param: str | None = None) -> None:
        self.status, self.message, self.code, self.param = status, message, code, param

    def response(self) -> JSONResponse:
        kind = ERROR_TYPES.get(self.status, "invalid_request_error")
        error = {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        return JSONResponse({"error": error}, self.status, {"Retry-After": "1"} if self.status == 429 else None)


class Parameters(BaseModel):
    """The fields that change the answer. There is one model, and nothing is sampled, so the others are ignored."""

    language: Code | None = None
    languages: list[Code] = []
    prompt: str = ""
    keywords: list[str] = []
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    timestamp_granularities: list[Literal["word", "segment"]] = Field(["segment"])
    stream: bool = False

    @classmethod
    def of(cls, form: FormData) -> Parameters:
        given: dict[str, object] = {name: value for name, value in form.items() if value != ""}
        given |= {name: own for name in LISTS if (own := form.getlist(f"{name}[]") or form.getlist(name))}
        try:
            parameters = cls.model_validate(given)
        except ValidationError as error:
            name, reason = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
            reason = "Give a code, such as en" if name.startswith("language") else reason
            raise Refusal(400, f"Invalid value for {name}. {reason}.", "invalid_value", name) from None
        if parameters.stream:
            raise Refusal(400, "This server does not stream its answers.", "unsupported_value", "stream")
        return parameters

    @property
    def needs_word_times(self) -> bool:
        is_verbose = self.response_format == "verbose_json"
        return self.response_format in SUBTITLES or (is_verbose and "word" in self.timestamp_granularities)


def answer(transcript: Transcript, seconds: float, parameters: Parameters, *, term: bool) -> Response:
    """JSON also has our own keys: the term, the slots, confidences and warnings."""
    if (format := parameters.response_format) == "text":
        return PlainTextResponse(f"{transcript.text}\n")
    if format in SUBTITLES:
        return PlainTextResponse(render(transcript, "", format))
    record = transcript_record(transcript, term=term)
    records, record["usage"] = record.pop("segments"), {"type": "duration", "seconds": seconds}
    if format == "verbose_json":
        segments = [records[number] | _details(number, one) for number, one in enumerate(transcript.segments)]
        words = [word for segment in segments for word in segment.pop("words", ())]
        record |= {"task": "transcribe", "language": transcript.language or "", "duration": seconds}
        record |= {"segments": segments} | ({"words": words} if parameters.needs_word_times else {})
    return JSONResponse(record)


def _details(number: int, segment: Segment) -> dict[str, Any]:
    """Windows without speech give no segment, so a client has none to filter out by that probability."""
    written = segment.text.encode()
    measured = {"avg_logprob": segment.log_probability, "compression_ratio": len(written) / len(zlib.compress(written))}
    return {"id": number, "seek": 0, "tokens": [], "temperature": 0.0, "no_speech_prob": 0.0, **measured}
