"""The GGUF corrector's training examples: the spotter's doubts in term mode, and else the domain's sentences."""

from collections.abc import Iterator, Sequence

from ...data_prep.clip import Clip
from ...pipeline.correctors.base import CorrectorConfig
from ...pipeline.correctors.gguf import as_spoken
from ...pipeline.correctors.rescoring import MAX_WORDS
from ...pipeline.correctors.spotter import calibrated_odds
from ...pipeline.correctors.verification import NO, YES, questions_about
from ...pipeline.matching import words_of
from .base import Example
from .lists import SpottedList


def term_examples(lists: Sequence[SpottedList], config: CorrectorConfig) -> Iterator[Example]:
    """Yield the questions that serving would ask. The spotter's odds give its own answer a head start."""
    for segment, said in lists:
        odds = calibrated_odds(segment, config)
        for term, question in questions_about(segment.text, odds).items():
            yield Example(question, YES, odds[term]) if term in said else Example(question, NO, -odds[term])


def sentence_examples(training: Sequence[Clip]) -> Iterator[Example]:
    texts = (text for clip in training for _, _, text in clip.timed_text())
    return (Example("", as_spoken(text)) for text in texts if 0 < len(words_of(text)) <= MAX_WORDS)
