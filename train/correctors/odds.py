"""Calibrating the spotter, whose odds are too high for some terms and too low for others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from ...pipeline.correctors.base import NO_CORRECTION, CorrectorConfig
from ...pipeline.correctors.spotter import calibrated_odds
from .lists import SpottedList

# The priors' standard deviations. A term's is tight, as its few clips are decoded many times.
TERM_SPREAD, SHARED_SPREAD, SCALE_SPREAD = 0.5, 3.0, 0.3
LEAST_SCALE = 0.2


def fit_odds(lists: Sequence[SpottedList], terms: Sequence[str]) -> CorrectorConfig:
    """Return the scale of the log-odds and each term's offset, by logistic regression.

    Whisper babbles some words in any noise, and all but never writes others.
    """
    numbers = {term: number for number, term in enumerate(terms)}
    spotted = ((calibrated_odds(segment, NO_CORRECTION), said) for segment, said in lists)
    if not (found := [(numbers[term], odds, term in said) for own, said in spotted for term, odds in own.items()]):
        return NO_CORRECTION
    owners, odds, is_said = map(np.array, zip(*found, strict=True))
    prior = np.array([*[0.0] * len(terms), 0.0, 1.0])  # each term's offset, the shared one, and the scale
    spreads = np.array([*[TERM_SPREAD] * len(terms), SHARED_SPREAD, SCALE_SPREAD])

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits, strayed = weights[-1] * odds + weights[-2] + weights[owners], (weights - prior) / spreads
        errors = expit(logits) - is_said
        gradient = np.append(np.bincount(owners, errors, len(terms)), [errors.sum(), errors @ odds])
        return (np.logaddexp(0, logits) - is_said * logits).sum() + strayed @ strayed / 2, gradient + strayed / spreads

    bounds = [*[(None, None)] * (len(terms) + 1), (LEAST_SCALE, None)]
    *own, shared, scale = minimize(loss, prior, method="L-BFGS-B", jac=True, bounds=bounds).x.tolist()
    offsets = {term: round(offset + shared, 2) for term, offset in zip(terms, own, strict=True)}
    return CorrectorConfig(scale=round(scale, 2), offsets=offsets)
