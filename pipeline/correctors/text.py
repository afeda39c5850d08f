"""The domain's text in the beam search. It corrects a transcript while that is decoded."""

from pathlib import Path

from ..scorers.text import DomainText
from ..transcript import Transcript
from .base import Corrector
from .plain import Plain


class TextFusion(Corrector):
    name, modes, file = "text", ("ngram",), "text.arpa"

    def load(self, file: Path, device: str) -> None:
        self.steering = DomainText.read(file, self.config.text_weight)
        self._name_terms = Plain(Path(), self.matchers.terms, self.config)

    def __call__(self, transcript: Transcript) -> Transcript:
        return self._name_terms(transcript)
