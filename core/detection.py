"""Language identification for text."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import regex
from lingua import Language, LanguageDetectorBuilder

from .errors import UserError
from .languages import ALIASES
from .text import UNSPACED

DETECTABLE = {ALIASES.get(code := known.iso_code_639_1.name.lower(), code): known for known in Language.all()}
CODES = {known: code for code, known in DETECTABLE.items()}
WORD = regex.compile(rf"{UNSPACED}{{1,3}}|(?:(?!{UNSPACED})[\p{{L}}\p{{M}}]){{2,}}")


def detect_languages(texts: Sequence[str], candidates: Sequence[str]) -> list[str | None]:
    """Return each text's main language among the candidates, or None where the text gives no clue.

    Each word has one vote, so that a lone "tschüss" does not make an English call German. Spelled letters have none.
    """
    if len(candidates) == 1 or not texts:
        return [candidates[0] for _ in texts]
    if unknown := [code for code in candidates if code not in DETECTABLE]:
        raise UserError(f"Text in {', '.join(unknown)} cannot be told from other text. Add a language column.")
    detector = LanguageDetectorBuilder.from_languages(*(DETECTABLE[code] for code in candidates)).build()
    odds = cache(detector.compute_language_confidence_values)
    found = []
    for text in texts:
        votes: defaultdict[str, float] = defaultdict(float)
        for word in WORD.findall(text.lower()):
            for guess in odds(word):
                votes[CODES[guess.language]] += guess.value
        found.append(max(votes, key=votes.__getitem__) if any(votes.values()) else None)
    return found


def confidently_in(language: str, words: Sequence[str], rivals: Sequence[str]) -> list[str]:
    """Return the words that are likelier in the language than in all of its rivals together."""
    detector = LanguageDetectorBuilder.from_languages(*{DETECTABLE[code] for code in (language, *rivals)}).build()
    odds = detector.compute_language_confidence_in_parallel(list(words), DETECTABLE[language])
    detector.unload_language_models()
    return [word for word, probability in zip(words, odds, strict=True) if probability > 0.5]


def guess_languages(texts: Sequence[str]) -> list[tuple[str, float]]:
    """Return each text's likeliest language among all detectable ones, with its probability."""
    # Latin and Esperanto attract short text in other languages.
    detector = LanguageDetectorBuilder.from_all_languages_without(Language.LATIN, Language.ESPERANTO).build()
    best = [values[0] for values in detector.compute_language_confidence_values_in_parallel(list(texts))]
    detector.unload_language_models()
    return [(CODES[guess.language], guess.value) for guess in best]
