"""Building the model of `corrector.text` that takes part in the beam search."""

from pathlib import Path

from ...pipeline.ngrams.arpa import write_arpa
from ...pipeline.scorers.text import estimate_model, read_sentences
from .base import CorrectorTrainer, TrainingData, sentences_to_learn


class Trainer(CorrectorTrainer):
    weights = 0.25, 0.5, 1.0
    validated_in_noise = False

    def fit(self, data: TrainingData, file: Path) -> None:
        if text := self.recipe.corrector.text:
            write_arpa(estimate_model(sentences_to_learn(read_sentences(text), data.corpus)), file)
