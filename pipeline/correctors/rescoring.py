"""Rescoring: a language model's choice among Whisper's hypotheses, and its best one with a term put right."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from ..matching import Matcher, words_of
from ..transcript import Segment, Word

ALIKE = 0.6  # the least likeness of words to the term that may replace them
MAX_REPAIRS = 4
MAX_WORDS = 60  # longer text is left alone
UNLIKE_COST = 5.0  # in nats, of a repair that shares no letter with what was heard
FLOOR = 1e-9

Choose = Callable[[str, Sequence[str]], Sequence[float]]  # each answer's probability, given what was heard
Judge = Callable[[str, Sequence[str]], Sequence[float]]  # the same as logarithms, which need not add up


class Candidate(NamedTuple):
    text: str
    acoustic: float  # the log of its odds against Whisper's best
    language: float  # the log of the language model's probability


def judge_by(choose: Choose) -> Judge:
    return lambda heard, texts: [math.log(max(chance, FLOOR)) for chance in choose(heard, texts)]


def find_candidates(segment: Segment, matcher: Matcher, judge: Judge) -> list[Candidate]:
    """The segment's own text, and then all that it may become. Each differs from the others in its words."""
    text = segment.text
    if len(words_of(text)) > MAX_WORDS:
        return [Candidate(text, 0.0, 0.0)]
    repairs = [
        (text[:start] + _cased(spelling, text[start:end]) + text[end:], UNLIKE_COST * (likeness - 1))
        for _, spelling, start, end, likeness in matcher.alike(text, ALIKE)
        if not matcher.find(text[start:end])
    ]
    options: dict[tuple[str, ...], tuple[str, float]] = {}
    for option in ((text, 0.0), *segment.alternatives, *repairs[:MAX_REPAIRS]):
        options.setdefault(words_of(option[0]), option)
    scores = judge(text, [text for text, _ in options.values()])
    return [Candidate(*option, score) for option, score in zip(options.values(), scores, strict=True)]


def best_candidate(candidates: Sequence[Candidate], weight: float, margin: float, bonus: float = 0.0) -> str:
    """The first one's text, unless another's score is higher by the margin. `weight` is the language model's."""
    scores = [
        one.acoustic + weight * (one.language + bonus * len(words_of(one.text))) - (margin if place else 0)
        for place, one in enumerate(candidates)
    ]
    return candidates[scores.index(max(scores))].text


def rewritten(segment: Segment, text: str) -> Segment:
    """With other text. New words share the time of those that they replace."""
    if text == segment.text or not segment.words:
        return replace(segment, text=text)
    old, new = segment.words, text.split()
    words: list[Word] = []
    edits = SequenceMatcher(None, [word.text.strip() for word in old], new, autojunk=False).get_opcodes()
    for kind, first, last, begin, stop in edits:
        if kind == "equal":
            words += old[first:last]
        elif kind != "delete":
            start = old[first].start if first < len(old) else segment.end
            step = (old[last - 1].end - start) / (stop - begin) if last > first else 0.0
            words += [Word(f" {w}", start + n * step, start + (n + 1) * step) for n, w in enumerate(new[begin:stop])]
    return replace(segment, text=text, words=tuple(words))


def _cased(spelling: str, replaced: str) -> str:
    return spelling[0].upper() + spelling[1:] if replaced.istitle() or replaced.split()[0].istitle() else spelling
