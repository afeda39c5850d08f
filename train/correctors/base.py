"""What the training side of a corrector method is given, and what it provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ...data_prep.clip import Clip
from ...data_prep.corpus import Corpus
from ...eval.decoding import CorpusDecoder
from ...pipeline.correctors.base import Corrector, CorrectorConfig
from ...pipeline.scorers.words import plain_words
from ...pipeline.vocabulary import Term, names
from ...recipes.schema import Recipe
from .lists import SpottedList, decode_lists
from .odds import fit_odds


class Example(NamedTuple):
    """What a language model learns from."""

    question: str
    answer: str
    head_start: float = 0.0  # log-odds that the answer has from another source, so the model learns only the rest


@dataclass(frozen=True)
class TrainingData:
    decoder: CorpusDecoder  # of the export that gets the corrector, with the noise of training
    corpus: Corpus
    terms: Sequence[Term]
    unheard: Sequence[Clip]  # which Whisper was not tuned on, and which choose no setting
    snrs: Sequence[float]  # the noise levels, in decibels, at which correctors are validated
    decodings: int  # of the unheard clips, in term mode

    @cached_property
    def lists(self) -> list[SpottedList]:
        return [*decode_lists(self.decoder, self.unheard, self.snrs, self.decodings)]

    @cached_property
    def odds(self) -> CorrectorConfig:
        """The spotter's scale and offsets."""
        return fit_odds(self.lists, names(self.terms))


class CorrectorTrainer:
    """Trains one method. This base class serves the methods that have nothing to train.

    A trainer is made before any slow work, so its constructor is the place to refuse a missing file or library.
    """

    # In rescoring and fusion, calibration tries these values. The most cautious come first, as they win ties.
    weights: Sequence[float] = (0.25, 0.5, 1.0, 2.0)
    margins: Sequence[float] = (4.0, 2.0, 1.0, 0.0)
    bonuses: Sequence[float] = (0.0,)
    validated_in_noise = True
    learns_from_validation = False
    needs_gain = True  # to be served. Otherwise, it need only do no significant harm

    def __init__(self, recipe: Recipe, terms: Sequence[Term]) -> None:
        self.recipe, self.terms = recipe, terms

    def configure(self, config: CorrectorConfig, data: TrainingData) -> CorrectorConfig:
        """Add what the manifest must store for the method."""
        return config

    def fit(self, data: TrainingData, file: Path) -> None:
        """Write the method's model to `file`, whole or not at all. A method that writes none is not tried."""


def sentences_to_learn(lines: Sequence[str], corpus: Corpus) -> list[str]:
    """Return the lines and the training transcripts. Held-out transcripts are left out, or scores would be inflated."""
    held_out = {plain_words(clip.text) for clip in corpus.clips if clip.split != "train"}
    return [line for line in lines if plain_words(line) not in held_out] + [clip.text for clip in corpus.split("train")]


def make_trainer(method: type[Corrector], recipe: Recipe, terms: Sequence[Term]) -> CorrectorTrainer:
    """A method that learns has a class `Trainer`, in the module of this package that bears its name."""
    name = f".{method.name}"
    trainer = import_module(name, __package__).Trainer if find_spec(name, __package__) else CorrectorTrainer
    return trainer(recipe, terms)
