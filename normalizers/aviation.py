"""The normalizer for cockpit and radio speech in English and German.

Where a written form is ambiguous it takes one reading, and at worst counts a false error. It does not
merge two spoken forms in order to agree with both.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from whisper_normalizer.english import EnglishSpellingNormalizer

from ..core.numbers import BREAK, to_digits
from .notation import read_notation
from .rules import SHIPPED_FILLERS, WORDS, Pair, Rewriter, Rules

_LISTS = WORDS["aviation"]
_DIGITS = "0123456789"
_CONTRACTIONS = {"n't": "not", "'re": "are", "'ll": "will", "'ve": "have"}
# Abbreviations are known by their letters, never by their case.
_CONSONANT = "[bcdfghj-np-tv-xz]"
_UNPRONOUNCEABLE = re.compile(
    rf"""{_CONSONANT}{{2,6}}
    | (?![bcfgkps]l|[bcdfgkptw]r|[cgkpstw]h|s[ckmnptw]|[dtz]w|[gk]n|p[fs]){_CONSONANT}{{2}}[aeiou]  # CSA, not "the"
    | [aeiou](?!(.)\1|.[hs]|[hlrw].|[cfkmnpsx]t|m[bp]|n[cdgk]|s[kp]){_CONSONANT}{{2}}               # IFR, not "and"
    | e[dt][dfhlmnrstvw][b-df-hk-np-tvw]|eg[bcklnp][bcdfhklnpstw]|l[fks][a-z]{{2}}|low[gikw]       # airports: EDDM
    """,
    re.VERBOSE,
)
_UNITS = "meile|seemeile|minute|sekunde|tonne|knoten|fuss|meter|grad|kilometer|prozent|komma"
# Rules on the finished tokens that depend on the digits around them: a quick clue, the pattern, its replacement.
_BY_CONTEXT = [
    *((f"{word} ", re.compile(rf"\b{word}(?= \d)"), "point") for word in ("decimal", "dezimal")),
    *((f" {word} ", re.compile(rf"(?<=\d ){word}(?= \d)"), "point") for word in ("komma", "comma", "punkt", "dot")),
    ("double ", re.compile(r"\bdouble ([a-z\d])\b(?!')"), r"\1 \1"),
    ("triple ", re.compile(r"\btriple ([a-z\d])\b(?!')"), r"\1 \1 \1"),
    ("level 0", re.compile(r"(?<=\bflight level )(?:0 )+(?=\d)"), ""),
    ("mach 0", re.compile(r"(?<=\bmach )0 (?=point \d)"), ""),
    # 118.700 is said "one one eight decimal seven".
    ("point", re.compile(r"(?<=1 [0-3] \d point \d)(?: 0 0| 0)(?! \d)|(?<=1 [0-3] \d point \d \d) 0(?! \d)"), ""),
]
# The same, before words are rewritten. After round hundreds "kilo" is a weight, and elsewhere the letter.
_BEFORE_WORDS = [
    ("ein", re.compile(rf"\beine?[nmr]? (?=(?:{_UNITS})\b)"), "1 "),
    ("0 0 kilo", re.compile(r"(?<=0 0 )kilo\b"), "kilograms"),
]


def _substitute(text: str, rules: list[tuple[str, re.Pattern[str], str]]) -> str:
    for clue, pattern, replacement in rules:
        if clue in text:
            text = pattern.sub(replacement, text)
    return text


def _pairs(table: Mapping[str, list[str]]) -> list[Pair]:
    return [(form.split(), same.split()) for same, forms in table.items() for form in forms]


class Aviation:
    def __init__(self, language: str, rules: Rules) -> None:
        self.language = language
        homographs = _LISTS["homographs"].get(language, [])
        self._spelled = frozenset(_LISTS["spelled"]) - frozenset(homographs)
        self._fillers = frozenset(SHIPPED_FILLERS.filler_words(language))
        self._spellings = _american_spellings() if language == "en" else {}
        self._own = Rewriter(rules.pairs(language, self._words))
        contractions = _pairs(_LISTS["contractions"]) if language == "en" else []
        self._expand = Rewriter(contractions)
        self._same = Rewriter([*Rules(WORDS["compounds"]).pairs(language, str.split), *_pairs(_LISTS["same"])])
        self._units = Rewriter(
            ([digit, *form], [digit, *same]) for form, same in _pairs(_LISTS["same_after_number"]) for digit in _DIGITS
        )
        self._letters = Rewriter(_pairs(WORDS["alphabet"]))
        self._homographs = Rewriter((list(word), [word]) for word in homographs if len(word) > 2)
        self._word = lru_cache(maxsize=2**16)(self._uncached_word)
        self._spell = lru_cache(maxsize=2**16)(self._uncached_spell)

    def __call__(self, text: str) -> str:
        words = self._own(read_notation(text, self.language))
        text = " ".join(to_digits([part for word in self._expand(words) for part in self._word(word)]))
        # One rewrite can set up another ("fl" "0", "cat india"), so they run until nothing changes.
        while (rewritten := self._rewrite(text)) != text:
            text = rewritten
        return text

    def _rewrite(self, text: str) -> str:
        words = self._letters(self._units(self._same(_substitute(text, _BEFORE_WORDS).split())))
        words = self._homographs([letter for word in words for letter in self._spell(word)])
        return _substitute(" ".join(words), _BY_CONTEXT)

    def _words(self, text: str) -> list[str]:
        return [word for word in read_notation(text, self.language) if word != BREAK]

    def _uncached_word(self, word: str) -> tuple[str, ...]:
        if word in self._fillers:
            return ()
        if word == "&":
            return ("und" if self.language == "de" else "and",)
        for ending, full in _CONTRACTIONS.items() if self.language == "en" else ():
            if word.endswith(ending) and word != ending:
                stems = self._expand([word.removesuffix(ending)])
                return *(part for stem in stems for part in self._word(stem)), full
        return (self._spellings.get(word, word),)

    def _uncached_spell(self, word: str) -> tuple[str, ...]:
        unpronounceable = _UNPRONOUNCEABLE.fullmatch(word) and word not in _LISTS["not_spelled"]
        return tuple(word) if word in self._spelled or unpronounceable else (word,)


def _american_spellings() -> dict[str, str]:
    """Whisper's table, less the entries that are no respelling of one word."""
    table: dict[str, str] = EnglishSpellingNormalizer().mapping
    return {old: new for old, new in table.items() if new.isalpha() and new not in table and new != "hmm"}
