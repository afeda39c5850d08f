"""Plain matching: a term counts only where it stands in the text word for word."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..transcript import Segment, Transcript
from .base import Corrector, TermRule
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


class TextCorrector(Corrector):
    """A method that improves the text, and leaves it to plain matching to name the terms in it."""

    @cached_property
    def name_terms(self) -> Plain:
        return Plain(Path(), self.matchers.terms, self.config)
