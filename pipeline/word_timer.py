"""Words with their times, for aligning a transcript with its recording."""

import re
from functools import cached_property

from ..core.audio import Audio
from ..core.window import FULL_FRAMES, SAMPLE_RATE
from .loops import runs_away, without_loops
from .recognizer import Recognizer
from .search import token_limit
from .transcript import Word


class WordTimer:
    """Hears in full windows, greedily, and without the timestamps with which a model may skip ahead."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer, self.engine, self.tokens = recognizer, recognizer.engine(many=True), recognizer.tokens

    def time_words(self, audio: Audio, language: str, *, digits: bool = True) -> list[Word]:
        """The words in at most 30 s of audio. Without `digits`, numbers are spelled out."""
        if len(audio) < SAMPLE_RATE // 5:
            return []
        (language,) = self.recognizer.candidates(language)
        states, limit = self.engine.encode([audio], FULL_FRAMES), token_limit(len(audio) / SAMPLE_RATE)
        prompt = self.tokens.prefix(language, timed=False)
        (best,) = self.engine.generate(states, [prompt], 1, limit, [] if digits else self._digit_tokens)
        text, seconds = self.tokens.decode(best.tokens), len(audio) / SAMPLE_RATE
        is_loop = runs_away(text, seconds, ended=len(best.tokens) < limit)
        tokens = self.tokens.encode(without_loops(text, seconds) if is_loop else text)
        return self.engine.align(states, audio, language, tokens) if tokens else []

    @cached_property
    def _digit_tokens(self) -> list[int]:
        vocabulary = self.tokens.tokenizer.get_vocab(with_added_tokens=False)
        return [index for token, index in vocabulary.items() if re.search("[0-9$%]", token)]
