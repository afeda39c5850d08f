"""Aviation's written forms (4,500 ft, 27L, HB-XJK, M.78), as words."""

import re

import regex

from ..core.numbers import BREAK
from .multilingual import fold
from .rules import WORDS

_LISTS = WORDS["aviation"]
_SIDES = {"l": "left", "r": "right", "c": "center"}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_KEPT_WHOLE = frozenset(_LISTS["words_beside_digits"])
_BEFORE_SUFFIXES = frozenset(_LISTS["before_letter_suffixes"])

_ANNOTATION = re.compile(r"\[[^\[\]]*\]|<[^<>\s][^<>]*>")
_AGREEMENT = re.compile(r"\b(?:uh-huh|mm-?hmm?|mhmm)\b")  # a yes, not two fillers
_REGISTRATION = re.compile(
    rf"(?<![\w-])(?!(?:{'|'.join(_LISTS['not_registrations'])})\b)"
    rf"(?:(?:{'|'.join(_LISTS['registration_4'])})-[a-z]{{4}}|(?:{'|'.join(_LISTS['registration_3'])})-[a-z]{{3}})"
    r"(?![\w'-])"
)
_HAS_DIGIT = re.compile(r"\d")
_GROUPED = r"(?<![\d.,])[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?!\d|{0}\d)"
_THOUSANDS = {
    "en": re.compile(_GROUPED.format("[,']")),
    # In German, 121.500 is still a frequency, and 4,500 ft is still English.
    "de": re.compile(
        r"(?!1[0-3]\d\.(?!000)\d{3}(?!\d|\.\d))"
        + _GROUPED.format("[.']")
        + r"|(?<![\d.,])\d\d?,\d00(?= ?(?:ft|feet)\b)"
    ),
}
_LIST = re.compile(r"(?<![\d,])\d+(?:,\d+){2,}")
_MINUS = re.compile(r"(?<![^\s(:/])[-–](?=\d)")
_MACH = re.compile(r"(?<!\w)m ?(?=0?\.\d)")
_LONE_UNIT = re.compile(r"(?:(?<=\d0)|(?<=\d\d )|(?<=\d[.,]\d )|(?<=\d[.,]\d))([mt])(?![\w'-])")
_POINT = re.compile(r"(?<=\d)[.,](?=\d)|(?<![^\s(])\.(?=\d)|(?<=mach)\.(?=\d)")
_FRACTION = re.compile(r"(?<![\d/])(\d)/(\d)(?![\d/])")
_ORDINAL = re.compile(r"(?<!\w)(\d+)(?:st|nd|rd|th)\b")
_RUNWAY = re.compile(r"(?:(?<!\w)([a-z]+) ?)?(?<![\d.,])((?:0[1-9]|[12]\d|3[0-6]) ?|[1-9])([lrc])(?![\w'])")
_TOKEN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:(?<!\d)'\p{L}[\p{L}\p{M}]*)*|[%°+&$€£]|[,.;:!?]")
_RUNS = re.compile(r"\d+|\D+")
_PUNCTUATION = frozenset(",.;:!?")


def read_notation(text: str, language: str) -> list[str]:
    """Lower-case words, runs of digits and symbols, with a BREAK for each punctuation mark."""
    text = _ANNOTATION.sub(" ", fold(text.replace("º", "°"), language))
    if "-" in text or "hm" in text:
        text = _REGISTRATION.sub(lambda mark: " ".join(mark[0].replace("-", "")), _AGREEMENT.sub("mhm", text))
    if not _HAS_DIGIT.search(text):
        return [BREAK if token in _PUNCTUATION else token for token in _TOKEN.findall(text)]
    words: list[str] = []
    for token in _TOKEN.findall(_read_figures(text, language)):
        if token in _PUNCTUATION:
            words.append(BREAK)
        elif token.isalpha() or not _HAS_DIGIT.search(token):
            words.append(token)
        else:
            # A few letters against digits are spelled (A320, DLH4AB); a word is not (gate12).
            for run in _RUNS.findall(token):
                spelled = len(run) <= 3 and run.isalpha() and run not in _KEPT_WHOLE
                words += list(run) if spelled else [run]
    return words


def _read_figures(text: str, language: str) -> str:
    text = _THOUSANDS.get(language, _THOUSANDS["en"]).sub(lambda number: re.sub(r"\D", "", number[0]), text)
    text = _LIST.sub(lambda numbers: numbers[0].replace(",", ", "), text)
    text = _MACH.sub("mach ", _MINUS.sub("minus ", text))
    # A lone m or t is a unit only after a figure that no callsign would have: 4M is four mike.
    text = _LONE_UNIT.sub(lambda unit: " meters" if unit[1] == "m" else " tons", text)
    text = _RUNWAY.sub(_runway, text)
    text = _FRACTION.sub(r"\1 over \2", _POINT.sub(" point ", text))
    return _ORDINAL.sub(_ordinal, text)


def _runway(found: re.Match[str]) -> str:
    before, number, side = found[1] or "", found[2].strip(), _SIDES[found[3]]
    named = before in ("runway", "rwy", "piste", "bahn", "ils")
    in_callsign = before in _BEFORE_SUFFIXES or (before and found[0][len(before)] != " ")
    return f"{before} {number} {side}" if named or (len(number) == 2 and not in_callsign) else found[0]


def _ordinal(found: re.Match[str]) -> str:
    small = len(found[1]) <= 2 and 1 <= int(found[1]) <= len(_ORDINALS)
    return _ORDINALS[int(found[1]) - 1] if small else f"{found[1]} th"
