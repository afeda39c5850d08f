"""Word lists, shipped and the user's, and the rewriting of phrases by them."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
        self._tree: dict[str | None, Any] = {}  # a word -> the tree of what may follow; None -> the replacement
        for old, new in pairs:
            branch = self._tree
            for word in old:
                branch = branch.setdefault(word, {})
            branch[None] = new

    def __call__(self, words: list[str]) -> list[str]:
        tree = self._tree
        if tree.keys().isdisjoint(words):
            return words
        result: list[str] = []
        copied, count = 0, len(words)
        for first, word in enumerate(words):
            branch, end, found = tree.get(word) if first >= copied else None, first + 1, None
            while branch:
                found = (end, branch[None]) if None in branch else found
                branch, end = branch.get(words[end]) if end < count else None, end + 1
            if found:
                result += words[copied:first]
                result += found[1]
                copied = found[0]
        return result + words[copied:]
