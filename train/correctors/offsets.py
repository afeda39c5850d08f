"""Calibrating the spotter, whose odds are too high for some terms and too low for others."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ...pipeline.correctors.spotter import calibrated_odds
from .lists import SpottedList

SPREAD = 1.5  # the prior's standard deviation: of each term's offset about the shared one, and of that about zero


def fit_offsets(lists: Sequence[SpottedList], terms: Sequence[str]) -> dict[str, float]:
    """Return what to add to each term's log-odds, by logistic regression. Whisper babbles some words in any noise."""
    numbers = {term: number for number, term in enumerate(terms)}
    found = [(numbers[t], odds, t in said) for one, said in lists for t, odds in calibrated_odds(one, {}).items()]
    if not found:
        return {}
    owners, odds, is_said = map(np.array, zip(*found, strict=True))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = odds + weights[owners] + weights[-1]
        errors = expit(logits) - is_said
        gradient = np.append(np.bincount(owners, errors, len(numbers)), errors.sum()) + weights / SPREAD**2
        return (np.logaddexp(0, logits) - is_said * logits).sum() + weights @ weights / SPREAD**2 / 2, gradient

    *own, shared = minimize(loss, np.zeros(len(numbers) + 1), method="L-BFGS-B", jac=True).x.tolist()
    return {term: round(offset + shared, 2) for term, offset in zip(numbers, own, strict=True)}
