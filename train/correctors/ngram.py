"""Building the n-gram model: from the user's text and the training transcripts, or from their own model."""

import shutil
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from ...core.errors import UserError
from ...core.files import atomic, file_digest
from ...pipeline.correctors.ngram_model import NgramModel, Ngrams, is_kenlm, split_words
from ...pipeline.ngrams.arpa import read_arpa
from ...pipeline.ngrams.kneser_ney import estimate_ngrams
from ...pipeline.scorers.text import read_sentences
from ...pipeline.vocabulary import Term
from ...recipes.schema import Recipe
from .base import CorrectorTrainer, TrainingData, sentences_to_learn


@lru_cache(maxsize=1)
def _read_once(file: Path, _content: str) -> Ngrams:
    """Read an ARPA file once for all the runs of a sweep."""
    return Ngrams.of(read_arpa(file))


class Trainer(CorrectorTrainer):
    weights, margins, bonuses = (0.1, 0.2, 0.4, 0.8, 1.6), (0.0,), (0.0, 2.0, 4.0, 6.0)
    validated_in_noise = False

    def __init__(self, recipe: Recipe, terms: Sequence[Term]) -> None:
        super().__init__(recipe, terms)
        settings = recipe.corrector
        self._file, self._lines = settings.ngrams, read_sentences(settings.text, terms) if settings.text else []
        self._given: Ngrams | None = None
        if self._file and not self._file.is_file():
            raise UserError(f"{self._file} is not a file.")
        if self._file and is_kenlm(self._file):
            NgramModel(self._file)
        elif self._file:
            self._given = _read_once(self._file, file_digest(self._file))

    def fit(self, data: TrainingData, file: Path) -> None:
        with atomic(file) as draft:
            if self._given:
                self._given.save(draft)
            elif self._file:
                shutil.copyfile(self._file, draft)
            else:
                sentences = map(split_words, sentences_to_learn(self._lines, data.corpus))
                Ngrams.of(estimate_ngrams(sentences)).save(draft)
