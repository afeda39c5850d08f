"""Building the model of the domain's sentences that takes part in the beam search."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...eval.schema import TUNED
from ...pipeline.correctors.base import CorrectorConfig
from ...pipeline.manifest import is_ctc_export
from ...pipeline.ngrams.arpa import write_arpa
from ...pipeline.scorers.text import estimate_model, is_grammar, read_sentences
from ...pipeline.vocabulary import Term
from ...recipes.schema import Recipe
from .base import CorrectorTrainer, TrainingData, sentences_to_learn

CTC_WEIGHTS, CTC_BONUSES = (0.25, 0.5, 0.75, 1.0), (0.0, 2.0, 4.0)


class Trainer(CorrectorTrainer):
    """It learns from `corrector.text`. Commands need none, as they have the grammar that they are synthesized from.

    A CTC model gains even from the transcripts that it was trained on, as it has not learnt their words.
    """

    validated_in_noise = False

    def __init__(self, recipe: Recipe, terms: Sequence[Term]) -> None:
        super().__init__(recipe, terms)
        is_commands = recipe.corrector.mode == "command"
        # Synthetic voices are too easy to show what a grammar gains for real ones.
        self.needs_gain = not is_commands
        self.weights = (1.0,) if is_commands else (0.25, 0.5, 1.0)
        self._text = recipe.corrector.text or (recipe.synth.phrases if is_commands else None)

    def configure(self, config: CorrectorConfig, data: TrainingData) -> CorrectorConfig:
        if is_ctc_export(data.decoder.recognizer.folder):
            self.weights, self.bonuses = CTC_WEIGHTS, CTC_BONUSES
        return replace(config, text_is_learnt=data.decoder.name == TUNED and config.mode == "command")

    def fit(self, data: TrainingData, file: Path) -> None:
        for_ctc = is_ctc_export(data.decoder.recognizer.folder)
        if self._text or for_ctc:
            lines = read_sentences(self._text, self.terms) if self._text else []
            # A grammar is used whole, or a command that happens to be held out would be disfavoured in the field.
            lines = lines if self._text and is_grammar(self._text) else sentences_to_learn(lines, data.corpus)
            write_arpa(estimate_model(lines, for_ctc=for_ctc), file)
