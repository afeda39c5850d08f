"""The validation set, whose error rate chooses among epochs, runs, decoding options and correctors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ..core.audio import Audio
from ..core.files import digest
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip
from ..data_prep.corpus import Corpus, corpus_digest
from ..data_prep.splits import rank
from ..pipeline.matching import Matchers
from ..pipeline.slots import command_in
from ..pipeline.vocabulary import Term, read_terms
from ..recipes.schema import Normalize, Recipe
from .counts import Counts, leading_metric
from .decoding import CorpusDecoder, mix_with_noise
from .results import contrast
from .schema import Contrast, Metric
from .scoring import Scorer
from .statistics import Groups


@dataclass(frozen=True)
class ValidationSet:
    clips: list[Clip]
    normalizer: str
    rules: Normalize
    terms: Sequence[Term] = ()  # if there are any, a clip is right or wrong by its term or its slots alone
    noise: Noise = Noise()  # noqa: RUF009 (frozen)
    snr: float | None = None
    capped: bool = False  # whether a clip has at most as many errors as words, so that one loop decides nothing

    @classmethod
    def of(cls, recipe: Recipe, validation: Sequence[Clip]) -> Self:
        ranked = sorted(validation, key=lambda clip: (not clip.text, rank(clip)))
        return cls(ranked[: recipe.train.validation_clips], recipe.eval.normalizer, recipe.normalize)

    @classmethod
    def for_training(cls, recipe: Recipe, corpus: Corpus) -> Self:
        """Where terms are named, the words around them do not matter, and only loud noise tells models apart."""
        plain = cls.of(recipe, corpus.split("validation"))
        if not recipe.corrector.names_terms:
            return plain
        noise, snr = Noise.load(recipe.augment.noise), min(recipe.eval.snr, default=None)
        return replace(plain, terms=read_terms(recipe.vocabulary), noise=noise, snr=snr)

    @cached_property
    def metric(self) -> Metric | Literal["term error"]:
        return "term error" if self.terms else leading_metric([clip.text for clip in self.clips])

    @property
    def fingerprint(self) -> str:
        """A hash that is equal for runs whose validation error rates can be compared."""
        conditions = self.terms, self.noise.fingerprint, self.snr
        return digest(corpus_digest(self.clips), self.normalizer, self.rules.model_dump(), conditions)

    def read(self, clip: Clip) -> Audio:
        return mix_with_noise(clip, self.noise, self.snr)

    def counts(self, hypotheses: Sequence[str]) -> Counts:
        """Return each clip's errors. A wrong term counts as one substitution in a reference of one."""
        if self.metric == "term error":
            matchers, pairs = Matchers(self.terms), zip(self.clips, hypotheses, strict=True)
            read = command_in if matchers.slots else lambda text, matcher: matcher.find(text)
            wrong = (read(c.text, matchers[c.language]) != read(text, matchers[c.language]) for c, text in pairs)
            return Counts(np.array([(one, 0, 0, 1) for one in wrong]))
        scorer = Scorer(self.clips, self.rules.rules())
        return scorer.align(hypotheses, self.normalizer, [self.metric]).counts[self.metric]

    def error_rate(self, hypotheses: Sequence[str]) -> float:
        counts = self.counts(hypotheses)
        return (
            float(np.minimum(counts.errors, counts.lengths).sum() / counts.lengths.sum())
            if self.capped
            else counts.rate
        )

    def groups(self) -> Groups:
        return Scorer(self.clips, self.rules.rules()).groups(range(len(self.clips)))

    def contrast(self, first: Sequence[str], second: Sequence[str]) -> Contrast:
        return contrast(Scorer(self.clips, self.rules.rules()), {"first": first, "second": second}, self.normalizer)

    def decode(self, decoder: CorpusDecoder) -> list[str]:
        return [transcript.text for transcript in replace(decoder, noise=self.noise).decode(self.clips, self.snr)]
