"""How far the denoiser and the corrector are believed, from validation clips in several conditions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ...data_prep.clip import Clip
from ...eval.decoding import CorpusDecoder
from ...eval.terms import macro_scores
from ...eval.validation import ValidationSet
from ...pipeline.correctors import Corrector, surest
from ...pipeline.correctors.rescoring import best_candidate
from ...pipeline.manifest import CorrectorConfig, TermRule
from ...pipeline.transcript import Transcript

# None is under a half, as validation has too few sentences without a term to show that a lower one is safe.
THRESHOLDS = np.arange(0.5, 0.96, 0.05).round(2).tolist()
SPOTTER_SHARE = 0.55  # not left to validation: synthetic voices would ask for more than is good for real ones
WEIGHTS, MARGINS = (0.25, 0.5, 1.0, 2.0), (4.0, 2.0, 1.0, 0.0)  # the most cautious first, which win ties
NGRAM_WEIGHTS, NGRAM_BONUSES = (0.1, 0.2, 0.4, 0.8, 1.6), (0.0, 2.0, 4.0, 6.0)


@dataclass(frozen=True)
class Trial:
    """The yardstick's clips, heard in each condition in turn. The first is clean."""

    yardstick: ValidationSet
    heard: Sequence[Transcript]
    snrs: Sequence[float | None] = (None,)  # of each turn

    @property
    def clips(self) -> list[Clip]:
        return self.yardstick.clips * len(self.snrs)

    def extended(self, decoder: CorpusDecoder, turns: Sequence[tuple[float | None, int]]) -> "Trial":
        """With more turns, each an SNR and the number of a stretch of noise."""
        heard = [one for snr, draw in turns for one in decoder.clips(self.yardstick.clips, snr, draw=draw)]
        return Trial(self.yardstick, [*self.heard, *heard], [*self.snrs, *(snr for snr, _ in turns)])

    def error_rate(self, texts: Sequence[str]) -> float:
        return replace(self.yardstick, clips=self.clips).error_rate(texts)

    def is_improved_by(self, texts: Sequence[str]) -> bool:
        """Surely better over all the conditions, and no worse on clean audio."""
        before, clean = [one.text for one in self.heard], slice(len(self.yardstick.clips))
        verdict: str = replace(self.yardstick, clips=self.clips).contrast(before, texts)["verdict"]
        harm: float = self.yardstick.contrast(before[clean], texts[clean])["difference"]
        return verdict == "better" and harm <= 0


def calibrate_terms(trial: Trial, corrector: Corrector, allowed: float) -> tuple[TermRule, tuple[int, float]]:
    """The rule with the best F1 within the allowed false alarms, or else with the fewest; and its merit, to compare."""
    clips = trial.clips
    said = [corrector.matchers[clip.language].find(clip.text) for clip in clips]
    # The limit holds in each language and condition, or the clean clips would pay for the loud ones.
    cells = [(clip.language, snr) for snr in trial.snrs for clip in trial.yardstick.clips]
    without_term = Counter(cell for cell, term in zip(cells, said, strict=True) if term is None)
    limits = Counter({cell: round(allowed * count) for cell, count in without_term.items()})

    def merit(answers: Sequence[str | None]) -> tuple[int, float]:
        alarms = Counter(cell for cell, a, b in zip(cells, said, answers, strict=True) if b and not a)
        return -(alarms - limits).total(), macro_scores(said, answers)["f1"] or 0.0

    if corrector.method == "none":
        return TermRule(), merit([corrector(one).term for one in trial.heard])
    merits = {}
    for n_best in (False, True):
        rule = TermRule(n_best=n_best, spotter=SPOTTER_SHARE if corrector.method == "spotter" else 0.0)
        choices = [surest([corrector.choice(part, rule) for part in one.segments]) for one in trial.heard]
        for threshold in THRESHOLDS:
            answers = [term if confidence >= threshold else None for term, confidence in choices]
            merits[replace(rule, threshold=threshold)] = merit(answers)
    return max(merits.items(), key=lambda item: item[1])


def calibrate_repairs(trial: Trial, corrector: Corrector) -> tuple[CorrectorConfig, bool]:
    """The best weights, and whether they help."""
    grid = (NGRAM_WEIGHTS, (0.0,), NGRAM_BONUSES) if corrector.method == "ngram" else (WEIGHTS, MARGINS, (0.0,))
    candidates = [[corrector.candidates(part) for part in one.segments] for one in trial.heard]
    texts = {
        setting: [" ".join(best_candidate(part, *setting) for part in parts) for parts in candidates]
        for setting in product(*grid)
    }
    weight, margin, bonus = best = min(texts, key=lambda setting: trial.error_rate(texts[setting]))
    return replace(corrector.settings, weight=weight, margin=margin, bonus=bonus), trial.is_improved_by(texts[best])
