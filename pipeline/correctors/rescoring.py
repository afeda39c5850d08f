"""N-best rescoring: a language model chooses among Whisper's hypotheses, and variants of the best that hold a term."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from ..matching import words_of
from ..transcript import Segment, Transcript, Word
from .base import CorrectorConfig
from .plain import TextCorrector

MIN_SIMILARITY = 0.6  # that words must have to the term that replaces them
MAX_REPAIRS = 4  # variants of the best hypothesis
MAX_WORDS = 60  # a longer segment is left as it is
REPAIR_COST = 5.0  # nats, for a term that shares no letter with the words that it replaces


class Candidate(NamedTuple):
    text: str
    acoustic: float  # Whisper's log-odds against its best hypothesis
    language: float  # the language model's log-probability


class Rescorer(TextCorrector):
    """Replaces each segment's text by its best candidate."""

    def __call__(self, transcript: Transcript) -> Transcript:
        text, place, segments = transcript.text, 0, []
        for segment in transcript.segments:
            better = best_candidate(self.candidates(segment), self.config)
            place = text.index(segment.text, place)
            text, place = text[:place] + better + text[place + len(segment.text) :], place + len(better)
            segments.append(rewritten(segment, better))
        return self.name_terms(replace(transcript, text=text, segments=tuple(segments)))

    @abstractmethod
    def log_probabilities(self, hypothesis: str, texts: Sequence[str]) -> list[float]:
        """Score the texts that may replace Whisper's best hypothesis. The scores need not be normalized."""

    def candidates(self, segment: Segment) -> list[Candidate]:
        """Return the segment's own text first, and then each text with other words that it may become."""
        text, matcher = segment.text, self.matchers[segment.language]
        if len(words_of(text)) > MAX_WORDS:
            return [Candidate(text, 0.0, 0.0)]
        repairs = [
            (text[:start] + _cased(spelling, text[start:end]) + text[end:], REPAIR_COST * (similarity - 1))
            for _, spelling, start, end, similarity in matcher.similar(text, MIN_SIMILARITY)
            if not matcher.find(text[start:end])
        ]
        options: dict[tuple[str, ...], tuple[str, float]] = {}
        for option in ((text, 0.0), *segment.alternatives, *repairs[:MAX_REPAIRS]):
            options.setdefault(words_of(option[0]), option)
        scores = self.log_probabilities(text, [text for text, _ in options.values()])
        return [Candidate(*option, score) for option, score in zip(options.values(), scores, strict=True)]


def best_candidate(candidates: Sequence[Candidate], config: CorrectorConfig) -> str:
    """Return the first candidate's text, unless another's combined score leads by the margin."""
    scores = [c.acoustic + config.weight * (c.language + config.bonus * len(words_of(c.text))) for c in candidates]
    scores[1:] = [score - config.margin for score in scores[1:]]
    return candidates[scores.index(max(scores))].text


def rewritten(segment: Segment, text: str) -> Segment:
    """Return the segment with another text. New words share the time, and the doubt, of those that they replace."""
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
            sure = min((word.confidence for word in old[first:last] if word.confidence is not None), default=None)
            for place, word in enumerate(new[begin:stop]):
                words.append(Word(f" {word}", start + place * step, start + (place + 1) * step, sure))
    return replace(segment, text=text, words=tuple(words))


def _cased(spelling: str, replaced: str) -> str:
    return spelling[0].upper() + spelling[1:] if replaced.istitle() or replaced.split()[0].istitle() else spelling
