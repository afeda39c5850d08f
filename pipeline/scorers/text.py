"""Shallow fusion with an n-gram model of the domain's sentences, which yields where the speech is something else.

Speech is taken to move in and out of the domain. Inside, its words follow the n-gram model, and outside, Whisper's own
language model. A word gains the log of how much likelier that mixture makes it than Whisper's model does alone.
"""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Self

from ...core.errors import UserError
from ...core.files import digest, file_digest
from ...core.tokens import Tokens
from ..ngrams.arpa import read_arpa
from ..ngrams.kneser_ney import estimate_ngrams
from ..ngrams.lookahead import Context, Lookahead
from ..ngrams.tables import END, NgramTables
from ..vocabulary import Term
from .base import Scorer, Symbols
from .open_vocabulary import OpenVocabularyScorer
from .words import CACHE_SIZE, WordScorer, plain_words

ORDERS = (4, 1_000_000), (3, 3_000_000)  # each with the most words that get it. A longer text gets bigrams
FIRST_BELIEF, SWITCH = 0.5, 0.02  # the chances that speech starts in the domain, and that a word crosses its border
# Whisper's surprisal at a word, in nats: its rarity, less what context explains, and at most the second of these.
CONTEXT_NATS, MAX_SURPRISAL = 3.0, 9.0
DIGIT_SURPRISAL, END_SURPRISAL = 3.0, 1.0
REACH = 7.0  # nats. Few tokens gain more, and each nat more makes scoring take half as long again

Memory = tuple[Context, float]  # with the belief that the next word is in the domain


def is_grammar(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml")


def read_sentences(file: Path, terms: Sequence[Term] = ()) -> list[str]:
    """Read a file's lines, or draw sentences from a grammar, in which the terms fill their slots."""
    from ...core.tables import read_lines  # slow to import, as is the grammar

    if is_grammar(file):
        from ..grammar import Phrases

        return Phrases.load(file).sample(terms)
    lines = read_lines(file)
    if not any(map(plain_words, lines)):
        raise UserError(f"{file} has no words. Write a sentence on each line.")
    return lines


def estimate_model(sentences: Iterable[str], *, for_ctc: bool = False) -> NgramTables:
    """A CTC model has no language model of its own, and gets n-grams that are one word longer."""
    plain = [*map(plain_words, sentences)]
    if not (words := sum(map(len, plain))):
        raise UserError("The text has no words. Give sentences of the domain.")
    return estimate_ngrams(plain, next((order for order, most in ORDERS if words <= most), 2) + for_ctc)


@dataclass(frozen=True)
class DomainText:
    model: Lookahead
    source: str  # a hash of the text or of its model
    weight: float = 1.0
    # A model that was tuned on the text has learnt it, and would add words to gain from it again. So it only loses.
    is_learnt: bool = False
    bonus: float = 0.0  # nats for each word, in a CTC model's search
    _scorers: dict[Symbols, Scorer] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(cls, text: str | os.PathLike[str] | Sequence[str], terms: Sequence[Term] = ()) -> Self:
        """`text` is a list of sentences, a file with one on each line, or a grammar."""
        if isinstance(text, str | os.PathLike):
            text = read_sentences(Path(text).expanduser(), terms)
        sentences = list(text)
        return cls(Lookahead(estimate_model(sentences)), digest(sentences))

    @classmethod
    def read(cls, arpa: Path, weight: float, bonus: float, *, is_learnt: bool) -> Self:
        """Read what `estimate_model` gave."""
        return cls(Lookahead(read_arpa(arpa)), file_digest(arpa), weight, is_learnt, bonus)

    @property
    def fingerprint(self) -> str:
        return digest("text", self.source, self.weight, self.is_learnt, self.bonus)

    def scorer(self, tokens: Symbols, language: str) -> Scorer:
        if tokens not in self._scorers:
            self._scorers[tokens] = (
                TextScorer(self.model, tokens, self.weight, 0 if self.is_learnt else math.inf)
                if isinstance(tokens, Tokens)
                else OpenVocabularyScorer(self.model, tokens, self.weight, self.bonus)
            )
        return self._scorers[tokens]


class TextScorer(WordScorer):
    def __init__(self, model: Lookahead, tokens: Tokens, weight: float, most: float) -> None:
        super().__init__(tokens, (model.start, FIRST_BELIEF), weight, REACH)
        self._model, self._most = model, most
        self._ratio = lru_cache(CACHE_SIZE)(self._ratio)  # type: ignore[method-assign]

    def read(self, memory: Memory, word: str) -> tuple[float, Memory]:
        (context, belief), model = memory, self._model
        ratio, starts_anew = self._ratio(context, word, True)
        gain, inside = self._gain(ratio, belief), belief * ratio / _mixed(ratio, belief)
        belief = round(SWITCH + (1 - 2 * SWITCH) * inside, 3)  # rounded, so that memories recur
        return gain, (model.after(model.start if starts_anew else context, word), belief)

    def foresee(self, memory: Memory, letters: str) -> float:
        context, belief = memory
        return self._gain(self._ratio(context, letters, False)[0], belief) if letters else 0.0

    def finish(self, memory: Memory) -> float:
        context, belief = memory
        return self._gain(self._model.probability(context, END, whole=True) * math.exp(END_SURPRISAL), belief)

    def _gain(self, ratio: float, belief: float) -> float:
        return min(math.log(_mixed(ratio, belief)), self._most)

    def _ratio(self, context: Context, letters: str, whole: bool) -> tuple[float, bool]:
        """Return how much likelier the domain makes a word than Whisper does, and whether it starts a new sentence."""
        probability, starts_anew = self._model.continuation(context, letters, whole=whole)
        if not probability:
            return 0.0, False
        surprisal = DIGIT_SURPRISAL if letters.isdecimal() else min(self.rarity(letters) - CONTEXT_NATS, MAX_SURPRISAL)
        return probability * math.exp(surprisal), starts_anew


def _mixed(ratio: float, belief: float) -> float:
    return belief * ratio + 1 - belief
