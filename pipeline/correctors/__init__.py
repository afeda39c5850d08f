"""Correctors: the stage after the recognizer, which names a transcript's term or repairs its text."""

from collections.abc import Sequence
from pathlib import Path

from ...core.errors import UserError
from ..vocabulary import Term
from .base import Corrector, CorrectorConfig
from .fuzzy import Fuzzy
from .gguf import GgufRescorer, GgufTerms
from .ngram import NgramRescorer
from .plain import Plain
from .spotter import Spotter
from .text import TextFusion

# The registry, with the cheapest method first. One that has a `file` is trained by train/correctors/NAME.py.
METHODS: tuple[type[Corrector], ...] = (Plain, Fuzzy, Spotter, GgufTerms, GgufRescorer, NgramRescorer, TextFusion)
METHOD_NAMES = tuple(dict.fromkeys(method.name for method in METHODS))


def available_methods(folder: Path, terms: Sequence[Term], config: CorrectorConfig) -> dict[str, type[Corrector]]:
    """Return the methods that an export can use with these terms, by name."""
    return {method.name: method for method in METHODS if method.is_available(folder, terms, config)}


def load_corrector(name: str, folder: Path, terms: Sequence[Term], config: CorrectorConfig, device: str) -> Corrector:
    if name not in (methods := available_methods(folder, terms, config)):
        raise UserError(
            f"This model has no {name} corrector for this vocabulary, only: {', '.join(methods)}. "
            "`whisper-adapt corrector` makes one. One that validation rejected stays in its run's private folder."
        )
    return methods[name](folder, terms, config, device)
