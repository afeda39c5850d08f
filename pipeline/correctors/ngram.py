"""N-best rescoring with an n-gram model of words."""

from collections.abc import Sequence
from pathlib import Path

from .ngram_model import NgramModel
from .rescoring import Rescorer


class NgramRescorer(Rescorer):
    name, modes, file = "ngram", ("ngram",), "ngrams.bin"

    def load(self, file: Path, device: str) -> None:
        self._model = NgramModel(file)

    def log_probabilities(self, hypothesis: str, texts: Sequence[str]) -> list[float]:
        return [self._model(text) for text in texts]
