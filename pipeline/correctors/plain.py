"""Plain matching: a term counts only where it stands in the text word for word."""

from dataclasses import replace

from ..transcript import Segment, Transcript
from .base import TermRule
from .terms import NO_CHOICE, Choice, TermCorrector


class Plain(TermCorrector):
    name = "none"

    @classmethod
    def is_available(cls, *_: object) -> bool:
        return True

    def __call__(self, transcript: Transcript) -> Transcript:
        named = super().__call__(transcript) if self.matchers.terms else transcript
        return named if self.config.mode == "term" else replace(named, confidence=None)

    def choose(self, transcript: Transcript, rule: TermRule) -> tuple[Choice, list[Choice]]:
        def find(part: Transcript | Segment) -> Choice:
            return Choice(term, 1.0) if (term := self.matchers[part.language or ""].find(part.text)) else NO_CHOICE

        return find(transcript), [find(segment) for segment in transcript.segments]
