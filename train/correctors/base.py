"""What the training side of a corrector method is given, and what it provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ...data_prep.clip import Clip
from ...data_prep.corpus import Corpus
from ...data_prep.synth.script import Words
from ...eval.decoding import CorpusDecoder
from ...pipeline.correctors.base import Corrector
from ...pipeline.scorers.words import plain_words
from ...pipeline.vocabulary import Term
from ...recipes.schema import Recipe


@dataclass(frozen=True)
class TrainingData:
    decoder: CorpusDecoder  # of the export that gets the corrector, with the noise of training
    untuned: Path  # the base model's export
    corpus: Corpus
    validation: Sequence[Clip]  # the validation clips that may be learnt from; the rest choose the settings
    snrs: Sequence[float]  # the noise levels, in decibels, at which correctors are validated
    words: Words


class CorrectorTrainer:
    """Trains one method. This base class serves the methods that have nothing to train.

    A trainer is made before any slow work, so its constructor is the place to refuse a missing file or library.
    """

    # In rescoring and fusion, calibration tries these values. The most cautious come first, as they win ties.
    weights: Sequence[float] = (0.25, 0.5, 1.0, 2.0)
    margins: Sequence[float] = (4.0, 2.0, 1.0, 0.0)
    bonuses: Sequence[float] = (0.0,)
    instruction = ""  # a prompt that the manifest stores for the method
    validated_in_noise = True
    learns_from_validation = False

    def __init__(self, recipe: Recipe, terms: Sequence[Term]) -> None:
        self.recipe, self.terms = recipe, terms

    def fit(self, data: TrainingData, file: Path) -> None:
        """Write the method's model to `file`, whole or not at all. A method that writes none is not tried."""


def sentences_to_learn(lines: Sequence[str], corpus: Corpus) -> list[str]:
    """Return the lines and the training transcripts. Held-out transcripts are left out, or scores would be inflated."""
    held_out = {plain_words(clip.text) for clip in corpus.clips if clip.split != "train"}
    return [line for line in lines if plain_words(line) not in held_out] + [clip.text for clip in corpus.split("train")]


def make_trainer(method: type[Corrector], recipe: Recipe, terms: Sequence[Term]) -> CorrectorTrainer:
    """A method with a model has a class `Trainer`, in the module of this package that bears its name."""
    trainer = import_module(f".{method.name}", __package__).Trainer if method.file else CorrectorTrainer
    return trainer(recipe, terms)
