"""The measure by which epochs, runs and prompts are chosen: one error rate on the validation clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from ..core.files import digest
from ..data_prep.clip import Clip
from ..data_prep.corpus import corpus_digest
from ..data_prep.noise import Noise
from ..data_prep.splits import position
from ..eval.counts import Metric, leading_metric
from ..eval.results import contrast
from ..eval.scoring import Record, Scorer
from ..recipes.schema import Normalize, Recipe
from .decoding import Decoder


@dataclass(frozen=True)
class Yardstick:
    clips: list[Clip]
    normalizer: str
    rules: Normalize

    @classmethod
    def of(cls, recipe: Recipe, validation: Sequence[Clip]) -> Self:
        ranked = sorted(validation, key=lambda clip: (not clip.text, position(f"{clip.recording}@{clip.start:.3f}")))
        return cls(ranked[: recipe.train.validation_clips], recipe.eval.normalizer, recipe.normalize)

    @cached_property
    def metric(self) -> Metric:
        return leading_metric([clip.text for clip in self.clips])

    @property
    def fingerprint(self) -> str:
        """Equal for runs whose rates can be compared."""
        return digest(corpus_digest(self.clips), self.normalizer, self.rules.model_dump())

    def error_rate(self, hypotheses: Sequence[str]) -> float:
        scorer = Scorer(self.clips, self.rules.rules())
        return scorer.align(hypotheses, self.normalizer, [self.metric]).counts[self.metric].rate

    def contrast(self, first: Sequence[str], second: Sequence[str]) -> Record:
        return contrast(Scorer(self.clips, self.rules.rules()), {"first": first, "second": second}, self.normalizer)

    def hear(self, name: str, model: Path, beam_size: int) -> list[str]:
        """The hypotheses of a CTranslate2 folder."""
        heard = Decoder(name, model, beam_size, Noise(), cached=name == "base").clips(self.clips)
        return [transcript.text for transcript in heard]
