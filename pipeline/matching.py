"""Finding terms in text, word for word or by the similarity of their letters."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz import fuzz, process

from ..core.text import UNSPACED
from .scorers.words import plain_words
from .vocabulary import Term, slot_names, spoken_in

_WORD = regex.compile(rf"{UNSPACED}|(?:(?!{UNSPACED})\w)+")
_DIGIT = regex.compile(r"\d")
NUMBER_WORDS = 4  # that a number may have more in words than in digits
MIN_INFLECTED = 3  # letters; "as" is not the plural of "a"
# Regular endings, as singular and plural. Other plurals are given as variants.
ENDINGS = {
    "en": [("", "s"), ("s", "ses"), ("x", "xes"), ("z", "zes"), ("h", "hes"), ("y", "ies")],
    "it": [("o", "i"), ("a", "e"), ("e", "i"), ("io", "i"), ("ia", "e"), ("o", "hi"), ("a", "he")],
    "de": [("", "e"), ("", "en"), ("e", "en"), ("", "s")],
    "es": [("", "s"), ("", "es"), ("z", "ces"), ("ón", "ones")],
    "fr": [("", "s"), ("u", "ux"), ("al", "aux")],
}


class Match(NamedTuple):
    term: str
    spelling: str  # the term's own, or a variant's
    start: int  # characters into the text
    end: int
    similarity: float  # 1 for the same letters


class Mention(NamedTuple):
    term: Term
    words: range  # of the text
    is_altered: bool  # whether it is inflected, or writes a number in another way


def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(unicodedata.normalize("NFC", text).casefold()))


def inflections(word: str, language: str) -> set[str]:
    """Return the word, and what its regular singular or plural could be."""
    pairs = [pair for one, many in ENDINGS.get(language, ()) for pair in ((one, many), (many, one))]
    forms = {word.removesuffix(old) + new for old, new in pairs if word.endswith(old)}
    return {word} | {form for form in forms if min(len(form), len(word)) >= MIN_INFLECTED}


class Matcher:
    """Finds the terms that can be said in one language."""

    def __init__(self, terms: Sequence[Term], language: str) -> None:
        self.terms, self._language = spoken_in(terms, language), language
        self._spellings = [(term, spelling, words_of(spelling)) for term in self.terms for spelling in term.spellings]
        self._starting: defaultdict[str, list[int]] = defaultdict(list)
        for number, (term, _, words) in enumerate(self._spellings):
            for form in inflections(words[0], term.language or language) if words else ():
                self._starting[form].append(number)

    def find(self, text: str) -> str | None:
        """The term that the text holds, in any case and number.

        Of several, it is the one with the most words; then one that is spelled as listed; then the one said first.
        """
        return next((mention.term.text for mention in self._mentions(text)), None)

    def find_all(self, text: str) -> list[Term]:
        """Return the terms in the order in which they are said. Of those that overlap, `find`'s choice is taken."""
        kept, taken = [], set[int]()
        for mention in self._mentions(text):
            if taken.isdisjoint(mention.words):
                kept.append(mention)
                taken.update(mention.words)
        return [mention.term for mention in sorted(kept, key=lambda mention: mention.words.start)]

    def _mentions(self, text: str) -> list[Mention]:
        said = words_of(text)
        found = [*self._spelled(said), *(self._numbered(said) if self._by_digits else ())]
        return sorted(found, key=lambda one: (-len(one.words), one.is_altered, one.words.start, one.term.text))

    def _spelled(self, said: tuple[str, ...]) -> Iterator[Mention]:
        for first, word in enumerate(said):
            for term, _, words in (self._spellings[number] for number in self._starting.get(word, ())):
                run, language = said[first : first + len(words)], term.language or self._language
                pairs = zip(run, words, strict=False)
                if len(run) == len(words) and all(heard in inflections(listed, language) for heard, listed in pairs):
                    yield Mention(term, range(first, first + len(words)), run != words)

    def _numbered(self, said: tuple[str, ...]) -> Iterator[Mention]:
        """Find "twelve ounce" in "12 ounces", and the reverse. One must have digits, or "tree" would be "three"."""
        for first in range(len(said)):
            for stop in range(first + 1, min(len(said), first + self._most_words + NUMBER_WORDS) + 1):
                run = " ".join(said[first:stop])
                for term, spelling in self._by_digits.get(plain_words(run), ()):
                    if _DIGIT.search(run + spelling):
                        yield Mention(term, range(first, stop), True)

    @cached_property
    def _by_digits(self) -> dict[tuple[str, ...], list[tuple[Term, str]]]:
        """The spellings that hold a number, by their words with the number as single digits."""
        found = defaultdict(list)
        for term, spelling, _ in self._spellings:
            if any(map(str.isdecimal, words := plain_words(spelling))):
                for last in inflections(words[-1], term.language or self._language):
                    found[*words[:-1], last].append((term, spelling))
        return found

    def is_inside_another(self, term: str) -> bool:
        return term in self._inner

    def similar(self, text: str, least: float) -> list[Match]:
        """Return each spelling's best match among the text's runs of words, if it reaches `least`; best first."""
        runs = list(self._runs(text))
        if not runs or not self._spellings:
            return []
        letters = [letters for _, _, letters in runs]
        scores = process.cdist(self._letters, letters, scorer=fuzz.ratio, score_cutoff=100 * least) / 100
        matches = []
        for row in np.flatnonzero(scores.max(axis=1)):
            (term, spelling, _), best = self._spellings[row], scores[row].argmax()
            start, end, _ = runs[best]
            matches.append(Match(term.text, spelling, start, end, float(scores[row, best])))
        return sorted(matches, key=lambda match: (-match.similarity, match.start - match.end))

    def _runs(self, text: str) -> Iterator[tuple[int, int, str]]:
        words = list(_WORD.finditer(text))
        for first, start in enumerate(words):
            letters = ""
            for word in words[first : first + self._most_words + 2]:  # a word may be recognized as three
                letters += word[0].casefold()
                yield start.start(), word.end(), letters

    @cached_property
    def _letters(self) -> list[str]:
        return ["".join(words) for _, _, words in self._spellings]

    @cached_property
    def _most_words(self) -> int:
        return max((len(words) for _, _, words in self._spellings), default=0)

    @cached_property
    def _inner(self) -> set[str]:
        owners = {words: term.text for term, _, words in self._spellings}
        runs = (
            (words[a:b], outer) for words, outer in owners.items() for a, b in combinations(range(len(words) + 1), 2)
        )
        return {owners[run] for run, outer in runs if owners.get(run, outer) != outer}


class Matchers(dict[str, Matcher]):
    """A matcher for each language, made on first use."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms, self.slots = terms, slot_names(terms)

    def __missing__(self, language: str) -> Matcher:
        return self.setdefault(language, Matcher(self.terms, language))
