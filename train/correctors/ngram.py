"""Building the n-gram model: from the user's text and the training transcripts, or from their own model."""

import shutil
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from ...core.errors import UserError
from ...core.files import atomic, file_digest
from ...core.tables import read_lines
from ...pipeline.correctors.ngram_model import NgramModel, Ngrams, is_kenlm, split_words
from ...pipeline.ngrams.arpa import read_arpa
from ...pipeline.ngrams.kneser_ney import estimate_ngrams
from ...pipeline.vocabulary import Term
from ...recipes.schema import Recipe
from .base import CorrectorTrainer, TrainingData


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
        self._file, self._lines = settings.ngrams, read_lines(settings.text) if settings.text else []
        self._given: Ngrams | None = None
        if settings.text and not any(map(split_words, self._lines)):
            raise UserError(f"{settings.text} has no words. Write a sentence on each line.")
        if self._file and not self._file.is_file():
            raise UserError(f"{self._file} is not a file.")
        if self._file and is_kenlm(self._file):
            NgramModel(self._file)
        elif self._file:
            self._given = _read_once(self._file, file_digest(self._file))

    def fit(self, data: TrainingData, file: Path) -> None:
        """Write the model. Lines that are held-out transcripts are left out, or the scores would be inflated."""
        with atomic(file) as draft:
            if self._given:
                self._given.save(draft)
            elif self._file:
                shutil.copyfile(self._file, draft)
            else:
                held_out = {tuple(split_words(clip.text)) for clip in data.corpus.clips if clip.split != "train"}
                text = (words for words in map(split_words, self._lines) if tuple(words) not in held_out)
                spoken = (split_words(clip.text) for clip in data.corpus.split("train"))
                Ngrams.of(estimate_ngrams(chain(text, spoken))).save(draft)
