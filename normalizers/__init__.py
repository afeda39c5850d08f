"""Text in, text out: normalizers by name. Imports no torch."""

from collections.abc import Callable
from typing import Literal, get_args

from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishNumberNormalizer, EnglishTextNormalizer

from ..core.errors import UserError, suggest
from ..core.languages import language_code
from .aviation import Aviation
from .multilingual import Multilingual
from .proposed import Proposed
from .rules import ALL_LANGUAGES, NO_RULES, Rules

__all__ = ["ALL_LANGUAGES", "NAMES", "Normalizer", "NormalizerName", "Rules", "get_normalizer"]

Normalizer = Callable[[str], str]
NormalizerName = Literal[
    "none", "basic", "number", "english", "proposed1", "proposed2", "proposed3", "multilingual", "aviation"
]
NAMES: tuple[str, ...] = get_args(NormalizerName)


def get_normalizer(name: str, language: str = "en", rules: Rules = NO_RULES) -> Normalizer:
    """The normalizer for text in one language. `rules` extend all but `none` and Whisper's own three."""
    code = language_code(language)
    makers: dict[str, Callable[[], Normalizer]] = {
        "none": lambda: str,
        "basic": BasicTextNormalizer,
        "number": EnglishNumberNormalizer,
        "english": EnglishTextNormalizer,
        "proposed1": lambda: Proposed(code, rules).alone,
        "proposed2": lambda: Proposed(code, rules).before_english,
        "proposed3": lambda: Proposed(code, rules).after_english,
        "multilingual": lambda: Multilingual(code, rules),
        "aviation": lambda: Aviation(code, rules),
    }
    if name not in makers:
        raise UserError(f"There is no normalizer {name!r}.{suggest(name, NAMES)} There are: {', '.join(NAMES)}.")
    return makers[name]()
