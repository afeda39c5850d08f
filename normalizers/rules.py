"""Word lists, shipped and the user's, and the rewriting of phrases by them."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.languages import language_code

ALL_LANGUAGES = "all"
WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))

Splitter = Callable[[str], list[str]]
Pair = tuple[Sequence[str], Sequence[str]]  # some words, and what they become


@dataclass(frozen=True)
class Rules:
    """What a user adds to a normalizer."""

    compounds: Sequence[str] = ()  # each written apart, as "fuel flow"
    fillers: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by language, or under "all"
    replacements: Mapping[str, str] = field(default_factory=dict)

    def filler_words(self, language: str) -> list[str]:
        lists = (words for key, words in self.fillers.items() if key == ALL_LANGUAGES or language_code(key) == language)
        return [word for words in lists for word in words]

    def pairs(self, language: str, split: Splitter) -> list[Pair]:
        """The rules as rewrites of words, which `split` finds as it does in the text."""
        return [
            *((words := split(compound), ["".join(words)]) for compound in self.compounds),
            *((split(filler), []) for filler in self.filler_words(language)),
            *((split(old), split(new)) for old, new in self.replacements.items()),
        ]


NO_RULES = Rules()
SHIPPED_FILLERS = Rules(fillers=WORDS["fillers"])


class Rewriter:
    """Replaces phrases in one pass, the longest first. Of two rules for a phrase, the later holds."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._by_first: dict[str, list[tuple[list[str], Sequence[str]]]] = {}
        phrases = {tuple(old): new for old, new in pairs if old}
        for old in sorted(phrases, key=len, reverse=True):
            self._by_first.setdefault(old[0], []).append((list(old), phrases[old]))

    def __call__(self, words: list[str]) -> list[str]:
        if self._by_first.keys().isdisjoint(words):
            return words
        result: list[str] = []
        index = 0
        while index < len(words):
            for old, new in self._by_first.get(words[index], ()):
                if words[index : index + len(old)] == old:
                    result += new
                    index += len(old)
                    break
            else:
                result.append(words[index])
                index += 1
        return result
