"""The domain's text in the beam search. It corrects a transcript while that is decoded."""

from pathlib import Path

from ..scorers.text import DomainText
from ..transcript import Transcript
from .plain import TextCorrector


class TextFusion(TextCorrector):
    name, modes, file = "text", ("ngram", "command"), "text.arpa"

    def load(self, file: Path, device: str) -> None:
        config = self.config
        self.steering = DomainText.read(file, config.text_weight, config.text_bonus, is_learnt=config.text_is_learnt)

    def __call__(self, transcript: Transcript) -> Transcript:
        return self.name_terms(transcript)
