"""WER under any of our normalizers, as an `evaluate.Metric` for other people's trainers."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from ..normalizers import Rules, get_normalizer
from ..normalizers.rules import NO_RULES
from .counts import count_edits, normalize_all


class NormalizedWER(evaluate.Metric):  # type: ignore[misc]
    """`NormalizedWER("aviation").compute(predictions=..., references=...)` is the corpus WER. It needs no network."""

    def __init__(
        self, normalizer: str = "multilingual", language: str = "en", rules: Rules = NO_RULES, **options: Any
    ) -> None:
        get_normalizer(normalizer, language, rules)  # a wrong name fails now, not after the first epoch
        self.normalizer, self.language, self.rules = normalizer, language, rules
        # In memory, so that transcripts are not left in evaluate's cache. Several processes need the files.
        super().__init__(**{"keep_in_memory": options.get("num_process", 1) == 1, **options})

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        features = datasets.Features({"predictions": text, "references": text})
        return evaluate.MetricInfo("Word error rate after normalizing both sides.", "", features)

    def _compute(self, predictions: Sequence[str], references: Sequence[str]) -> float:
        languages = [self.language] * len(references)
        sides = (normalize_all(side, languages, self.normalizer, self.rules) for side in (references, predictions))
        return count_edits(next(sides), next(sides), "wer").rate
