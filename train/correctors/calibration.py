"""Setting a corrector's thresholds and weights, on the validation clips at several noise levels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from ...eval.decoding import CorpusDecoder
from ...eval.statistics import Groups
from ...eval.terms import Terms, has_higher_f1, macro_scores
from ...eval.validation import ValidationSet
from ...pipeline.correctors.base import CorrectorConfig, TermRule
from ...pipeline.correctors.rescoring import Rescorer, best_candidate
from ...pipeline.correctors.terms import TermCorrector
from ...pipeline.scorers.text import DomainText
from ...pipeline.transcript import Transcript
from .base import CorrectorTrainer

# None is under 0.5, as validation has too few sentences without a term to show that a lower one is safe.
THRESHOLDS = expit(np.arange(0, 4.7, 0.15)).round(3).tolist()  # in even steps of log-odds, up to 0.99
# Real speech without a term gets higher odds than synthetic speech does: by about this much, in Italian and English.
REAL_SPEECH_MARGIN = 1.0


class Merit(NamedTuple):
    """How good a term rule is. Of two, the greater is the better."""

    compliance: int  # minus the number of false alarms beyond those that are allowed
    f1: float


@dataclass(frozen=True)
class DecodedValidation:
    """The validation clips' transcripts in several conditions, one condition after another. The first is clean."""

    validation: ValidationSet
    transcripts: Sequence[Transcript] = ()
    snrs: Sequence[float | None] = ()  # of each condition

    @property
    def repeated(self) -> ValidationSet:
        """The validation set with a clip for each transcript."""
        return replace(self.validation, clips=self.validation.clips * len(self.snrs))

    def extended(self, decoder: CorpusDecoder, snrs: Sequence[float | None], draw: int = 0) -> Self:
        """Return a copy with more conditions. `draw` selects the stretch of noise."""
        more = [one for snr in snrs for one in decoder.decode(self.validation.clips, snr, draw=draw)]
        return replace(self, transcripts=[*self.transcripts, *more], snrs=[*self.snrs, *snrs])

    def is_improved_by(self, texts: Sequence[str]) -> bool:
        """Whether the texts are significantly better over all conditions, and no worse on clean audio."""
        before, clean = [one.text for one in self.transcripts], slice(len(self.validation.clips))
        harm = self.validation.contrast(before[clean], texts[clean])["difference"]
        return self.repeated.contrast(before, texts)["verdict"] == "better" and harm <= 0

    def is_harmed_by(self, texts: Sequence[str]) -> bool:
        return self.repeated.contrast([one.text for one in self.transcripts], texts)["verdict"] == "worse"


class CalibratedTerms(NamedTuple):
    rule: TermRule
    merit: Merit
    said: Terms
    answers: Terms

    def beats(self, rival: Self, groups: Groups) -> bool:
        """Whether it keeps the limit on false alarms better, or else has a significantly higher F1."""
        if self.merit.compliance != rival.merit.compliance:
            return self.merit > rival.merit
        return has_higher_f1(self.said, self.answers, rival.answers, groups)


def calibrate_terms(decoded: DecodedValidation, corrector: TermCorrector, allowed: float) -> CalibratedTerms:
    """Return the rule with the best F1 within the allowed share of false alarms, or else with the fewest."""
    said = [corrector.matchers[clip.language].find(clip.text) for clip in decoded.repeated.clips]
    # The limit holds in each language and condition, or the clean clips would pay for the noisy ones.
    cells = [(clip.language, snr) for snr in decoded.snrs for clip in decoded.validation.clips]
    without_term = Counter(cell for cell, term in zip(cells, said, strict=True) if term is None)
    limits = Counter({cell: round(allowed * count) for cell, count in without_term.items()})
    is_synthetic = all(clip.is_synthetic for clip in decoded.validation.clips)
    margin, tried = REAL_SPEECH_MARGIN if is_synthetic and corrector.reads_scores else 0.0, []
    for rule in [TermRule()] if corrector.reads_scores else [TermRule(n_best=False), TermRule(n_best=True)]:
        choices = [corrector.choose(transcript, rule)[0] for transcript in decoded.transcripts]
        for threshold in THRESHOLDS:
            answers = [term if confidence >= threshold else None for term, confidence in choices]
            least, rows = expit(logit(threshold) - margin), zip(cells, said, choices, strict=True)
            alarms = Counter(cell for cell, term, given in rows if given.confidence >= least and not term)
            merit = Merit(-(alarms - limits).total(), macro_scores(said, answers)["f1"] or 0.0)
            tried.append(CalibratedTerms(replace(rule, threshold=threshold), merit, said, answers))
    return max(tried, key=lambda one: one.merit)


def calibrate_rescoring(
    decoded: DecodedValidation, rescorer: Rescorer, trainer: CorrectorTrainer
) -> tuple[CorrectorConfig, list[str]]:
    """Return the weights with the lowest error rate on the trainer's grid, and the texts that they give."""
    candidates = [[rescorer.candidates(segment) for segment in one.segments] for one in decoded.transcripts]
    tried = []
    for weight, margin, bonus in product(trainer.weights, trainer.margins, trainer.bonuses):
        config = replace(rescorer.config, weight=weight, margin=margin, bonus=bonus)
        tried.append((config, [" ".join(best_candidate(part, config) for part in parts) for parts in candidates]))
    return min(tried, key=lambda pair: decoded.repeated.error_rate(pair[1]))


def calibrate_fusion(
    decoded: DecodedValidation, decoder: CorpusDecoder, text: DomainText, trainer: CorrectorTrainer
) -> tuple[DomainText, list[str]]:
    """Return the text with the weight and bonus of the lowest error rate, and what it gives. Each needs a decoding."""
    tried = []
    for weight, bonus in product(trainer.weights, trainer.bonuses):
        steered = decoder.steered(weighted := replace(text, weight=weight, bonus=bonus))
        again = DecodedValidation(decoded.validation).extended(steered, decoded.snrs)
        tried.append((weighted, [transcript.text for transcript in again.transcripts]))
    return min(tried, key=lambda pair: decoded.repeated.error_rate(pair[1]))
