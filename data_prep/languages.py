"""Giving every clip a language code."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from faster_whisper.tokenizer import _LANGUAGE_CODES

from ..core.detection import detect_languages, guess_languages
from ..core.errors import UserError
from ..core.languages import language_code
from ..core.progress import note
from ..normalizers import ALL_LANGUAGES
from .clip import Clip
from .problems import Problem

WHISPER_LANGUAGES: tuple[str, ...] = _LANGUAGE_CODES
AUTO = "auto"  # stand-in
MAX_CHARACTERS = 20_000  # of a long transcript
SURVEY_ROWS = 400
MIN_ROW_CONFIDENCE = 0.3  # the detector's confidence, among all its languages, from which a row counts in a survey
MIN_CONFIDENT_SHARE = 0.15  # the share of rows that must be that sure
CORPUS_SHARE = 0.1  # the share of sure rows that makes a language one of the corpus's


class LanguageUnclear(UserError):
    """Some rows name no language, and their text does not show one."""


def whisper_language(name: str, stand_ins: Mapping[str, str] | None = None) -> str:
    """Return a language's code, and refuse the language unless Whisper has it or it has a stand-in."""
    code = language_code(name)
    if code not in WHISPER_LANGUAGES and not stand_in_of(code, stand_ins or {}):
        advice = "Name a related one whose token stands in for it, as in data.stand_in=yo, or give data.stand_in=auto."
        raise UserError(f"Whisper has no language {name!r}. {advice}")
    return code


def stand_in_of(language: str, stand_ins: Mapping[str, str]) -> str:
    """Return what `data.stand_in` gives a language: one of Whisper's codes, `auto`, or nothing."""
    named = {key if key == ALL_LANGUAGES else language_code(key): value for key, value in stand_ins.items()}
    if (token := named.get(language, named.get(ALL_LANGUAGES, "")).lower()) in ("", AUTO):
        return token
    if (code := language_code(token)) not in WHISPER_LANGUAGES:
        raise UserError(f"data.stand_in: Whisper has no language {token!r} either.")
    return code


def assign_languages(
    clips: Sequence[Clip], candidates: Sequence[str], stand_ins: Mapping[str, str] | None = None
) -> tuple[list[Clip], list[Problem]]:
    """Check the languages that rows name, and give the other rows the candidate that their text is in."""
    candidates = list(dict.fromkeys(whisper_language(name, stand_ins) for name in candidates))
    codes, problems = {}, []
    for clip in clips:
        try:
            codes[clip.language] = clip.language and whisper_language(clip.language, stand_ins)
        except UserError as error:
            problems.append(Problem(clip.origin, "unknown language", str(error), broken=True))
    clips = [clip for clip in clips if clip.language in codes]

    unnamed = [clip.text[:MAX_CHARACTERS] for clip in clips if not clip.language]
    if unnamed and not candidates:
        candidates = _survey(unnamed, sorted(set(codes.values()) - {""}))
        note(f"The transcripts read as {', '.join(candidates)}. If that is wrong, set data.language.")
    found = detect_languages(unnamed, candidates)
    # Text with no letters takes the commonest language.
    usual = max(candidates, key=Counter(found).__getitem__, default="")
    guesses = iter(found)
    named = [replace(clip, language=codes[clip.language] or next(guesses) or usual) for clip in clips]
    return named, problems


def _survey(texts: Sequence[str], named: Sequence[str]) -> list[str]:
    """Return the languages that a sample of the corpus is clearly in."""
    sample = list(texts[:: max(1, len(texts) // SURVEY_ROWS)])
    confident = Counter(code for code, probability in guess_languages(sample) if probability >= MIN_ROW_CONFIDENCE)
    found = [code for code, rows in confident.most_common() if rows >= CORPUS_SHARE * confident.total()]
    if confident.total() < MIN_CONFIDENT_SHARE * len(sample) or not found or not set(found) <= set(WHISPER_LANGUAGES):
        advice = "Say which: data.language=de, or data.language=de,en for several."
        raise LanguageUnclear(f"{len(texts)} rows name no language, and their text does not settle it. {advice}")
    return list(dict.fromkeys([*found, *named]))
