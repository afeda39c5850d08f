"""How far the denoiser and the corrector are believed, from validation clips in several conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..data_prep.clip import Clip
from ..eval.terms import false_alarms, macro_scores
from ..pipeline.corrector import Corrector, surest
from ..pipeline.facts import Correction, TermRule
from ..pipeline.repair import best_candidate
from ..pipeline.transcript import Transcript
from .yardstick import Yardstick

THRESHOLDS = np.arange(0.2, 0.96, 0.05).round(2).tolist()
USUAL_THRESHOLD = 0.5  # wins ties
WEIGHTS, MARGINS = (0.25, 0.5, 1.0, 2.0), (4.0, 2.0, 1.0, 0.0)  # the most cautious first, which win ties


@dataclass(frozen=True)
class Trial:
    """The yardstick's clips, heard in each condition in turn. The first is clean."""

    yardstick: Yardstick
    heard: Sequence[Transcript]

    @property
    def clips(self) -> list[Clip]:
        return self.yardstick.clips * (len(self.heard) // len(self.yardstick.clips))

    def error_rate(self, texts: Sequence[str]) -> float:
        return replace(self.yardstick, clips=self.clips).error_rate(texts)

    def is_improved_by(self, texts: Sequence[str]) -> bool:
        """Surely better over all the conditions, and no worse on clean audio."""
        before, clean = [one.text for one in self.heard], slice(len(self.yardstick.clips))
        verdict: str = replace(self.yardstick, clips=self.clips).contrast(before, texts)["verdict"]
        harm: float = self.yardstick.contrast(before[clean], texts[clean])["difference"]
        return verdict == "better" and harm <= 0


def calibrate_terms(trial: Trial, corrector: Corrector, allowed: float) -> tuple[TermRule, tuple[float, float]]:
    """The rule with the best F1 within the allowed false alarms, or else with the fewest; and its merit, to compare."""
    said = [corrector.matchers[clip.language].find(clip.text) for clip in trial.clips]
    merits = {}
    for n_best in (False, True):
        choices = [surest([corrector.choice(part, n_best=n_best) for part in one.segments]) for one in trial.heard]
        for threshold in sorted(THRESHOLDS, key=lambda threshold: abs(threshold - USUAL_THRESHOLD)):
            answers = [term if confidence >= threshold else None for term, confidence in choices]
            excess = max(0.0, (false_alarms(said, answers)["rate"] or 0.0) - allowed)
            merits[TermRule(threshold, n_best)] = -excess, macro_scores(said, answers)["f1"] or 0.0
    return max(merits.items(), key=lambda item: item[1])


def calibrate_repairs(trial: Trial, corrector: Corrector) -> tuple[Correction, bool]:
    """The best weight and margin, and whether they help."""
    candidates = [[corrector.candidates(part) for part in one.segments] for one in trial.heard]
    texts = {
        setting: [" ".join(best_candidate(part, *setting) for part in parts) for parts in candidates]
        for setting in product(WEIGHTS, MARGINS)
    }
    weight, margin = best = min(texts, key=lambda setting: trial.error_rate(texts[setting]))
    return replace(corrector.settings, weight=weight, margin=margin), trial.is_improved_by(texts[best])
