"""Aligning a long recording with its transcript, by the word times of a Whisper model."""

import re
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path

from ...core.audio import Audio
from ...core.files import digest, file_digest
from ...core.hypothesis_cache import HypothesisCache
from ...core.window import FULL_FRAMES, SAMPLE_RATE
from ...pipeline.loops import runs_away, without_loops
from ...pipeline.recognizer import Recognizer
from ...pipeline.search import token_limit
from ...pipeline.transcript import Word
from ..clip import Clip, stand_ins_of
from ..corpus import audio_digest
from ..speakers import speakers_of
from .recognition import VERSION, Recognition, TimeWords, recognize, recognize_again
from .segmenting import Segmented, segment

TOLERATED_DROP = 0.005  # the share of words that may stay unplaced without a second pass
DIGITS_A_WORD = 0.002  # with fewer numerals than this, a transcript spells its numbers out


class Aligner:
    """`find_model` returns a CTranslate2 folder. It is called only when a recording is aligned."""

    def __init__(self, find_model: Callable[[], Path], count_tokens: Callable[[str], int]) -> None:
        self._find_model, self._count_tokens = find_model, count_tokens
        self._load = cache(lambda: WordTimer(Recognizer(find_model())))

    def __call__(self, clip: Clip) -> Segmented:
        """Cut the recording into segments. Where words stay unplaced, the speech around them is decoded again."""
        recognition = self._cached(clip, partial(recognize, clip))
        first = segment(clip, recognition, self._count_tokens)
        if first.dropped <= TOLERATED_DROP * first.words:
            return first
        placed = [one.aligned for one in first.segments]
        second_pass = partial(recognize_again, clip, recognition, placed)
        again = self._cached(clip, second_pass, [(one.start, one.end) for one in placed])
        return min(first, segment(clip, again, self._count_tokens), key=lambda result: result.dropped)

    def _cached(self, clip: Clip, work: Callable[[TimeWords, int], Recognition], *key: object) -> Recognition:
        digits = len(re.findall(r"\d+", clip.text)) > DIGITS_A_WORD * len(clip.text.split())
        model = file_digest(self._find_model() / "model.bin")
        name = digest(VERSION, model, audio_digest(clip), clip.language, clip.stand_in, digits, *key)
        with HypothesisCache() as stored:
            if (found := stored.get(name)) is None:
                timer = self._load()
                timer.tokens.add_stand_ins(stand_ins_of([clip]))
                time_words = partial(timer.time_words, language=clip.language, digits=digits)
                found = vars(work(time_words, timer.backend.replicas))
                stored.put(name, found, file_digest(clip.audio), speakers_of(clip))
        return Recognition([tuple(span) for span in found["speech"]], [Word(*word) for word in found["words"]])


class WordTimer:
    """Decodes greedily in 30 s windows, without timestamps, as a model may use those to skip ahead."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer, self.tokens = recognizer, recognizer.tokens
        self.backend = recognizer.backends.ctranslate2(many=True)

    def time_words(self, audio: Audio, language: str, *, digits: bool = True) -> list[Word]:
        """Return the timed words of at most 30 s of audio. Without `digits`, numbers are spelled out."""
        if len(audio) < SAMPLE_RATE // 5:
            return []
        (language,) = self.recognizer.candidates(language)
        states, limit = self.backend.encode([audio], FULL_FRAMES), token_limit(len(audio) / SAMPLE_RATE)
        prompt = self.tokens.prefix(language, timed=False)
        (best,) = self.backend.generate(states, [prompt], 1, limit, [] if digits else self._digit_tokens)
        text, seconds = self.tokens.decode(best.tokens), len(audio) / SAMPLE_RATE
        is_loop = runs_away(text, seconds, ended=len(best.tokens) < limit)
        tokens = self.tokens.encode(without_loops(text, seconds) if is_loop else text)
        return self.backend.align(states, audio, language, tokens) if tokens else []

    @cached_property
    def _digit_tokens(self) -> list[int]:
        vocabulary = self.tokens.tokenizer.get_vocab(with_added_tokens=False)
        return [index for token, index in vocabulary.items() if re.search("[0-9$%]", token)]
