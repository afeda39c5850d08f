"""Aligning a long recording with its transcript, by the word times of Whisper or of a CTC model."""

import re
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path

from ...core.audio import Audio
from ...core.errors import UserError
from ...core.files import digest, file_digest
from ...core.hypothesis_cache import HypothesisCache
from ...core.progress import note
from ...core.window import FULL_FRAMES, SAMPLE_RATE
from ...pipeline.correctors.plain import Plain
from ...pipeline.families import CtcFamily
from ...pipeline.loops import runs_away, without_loops
from ...pipeline.manifest import weights_file
from ...pipeline.recognizer import Recognizer
from ...pipeline.search import token_limit
from ...pipeline.transcript import Word
from ..clip import Clip, stand_ins_of
from ..corpus import audio_digest
from ..speakers import speakers_of
from .forced import align_by_force
from .recognition import VERSION, Recognition, TimeWords, recognize, recognize_again
from .segmenting import Segmented, segment

TOLERATED_DROP = 0.005  # the share of words that may stay unplaced without a second pass
FAILED_DROP = 0.3  # the share from which the other model is tried
DIGITS_A_WORD = 0.002  # with fewer numerals than this, a transcript spells its numbers out


class Aligner:
    """`find_whisper` and `find_ctc` return exports. Each is called only when its model is needed."""

    def __init__(
        self,
        find_whisper: Callable[[], Path],
        find_ctc: Callable[[], Path],
        count_tokens: Callable[[str], int],
        *,
        prefers_ctc: bool = False,
    ) -> None:
        self._find_whisper, self._find_ctc, self._count_tokens = cache(find_whisper), cache(find_ctc), count_tokens
        self._timer = cache(lambda: WordTimer(Recognizer(self._find_whisper())))
        self._ctc = cache(lambda: Recognizer(self._find_ctc(), corrector=Plain.name, denoise=False))
        self._prefers_ctc = prefers_ctc

    def __call__(self, clip: Clip) -> Segmented:
        """Cut the recording into segments. If one model leaves much of it unplaced, the other is tried."""
        ways = [self._by_whisper, self._by_force][:: -1 if clip.stand_in or self._prefers_ctc else 1]
        first = ways[0](clip)
        # Whisper knows English well enough that the fault then lies with the transcript.
        if first.dropped <= FAILED_DROP * first.words or (clip.language == "en" and not self._prefers_ctc):
            return first
        try:
            return min(first, ways[1](clip), key=lambda result: result.dropped)
        except UserError as error:
            note(f"A second model could not be tried on {clip.audio.name}: {error}")
            return first

    def _by_force(self, clip: Clip) -> Segmented:
        def work() -> Recognition:
            recognizer = self._ctc()
            if not isinstance(family := recognizer.family, CtcFamily):
                raise UserError("data.aligner must be a CTC model, such as a wav2vec 2.0 that was tuned to spell.")
            return align_by_force(clip, family.backend((), recognizer.options, many=True), family.alphabet)

        return segment(clip, _cached(clip, self._find_ctc(), work, clip.text), self._count_tokens)

    def _by_whisper(self, clip: Clip) -> Segmented:
        """Where words stay unplaced, the speech around them is decoded again."""
        recognition = self._recognized(clip, partial(recognize, clip))
        first = segment(clip, recognition, self._count_tokens)
        if first.dropped <= TOLERATED_DROP * first.words:
            return first
        placed = [one.aligned for one in first.segments]
        second_pass = partial(recognize_again, clip, recognition, placed)
        again = self._recognized(clip, second_pass, [(one.start, one.end) for one in placed])
        return min(first, segment(clip, again, self._count_tokens), key=lambda result: result.dropped)

    def _recognized(self, clip: Clip, recognize: Callable[[TimeWords, int], Recognition], *key: object) -> Recognition:
        digits = len(re.findall(r"\d+", clip.text)) > DIGITS_A_WORD * len(clip.text.split())

        def work() -> Recognition:
            timer = self._timer()
            timer.tokens.add_stand_ins(stand_ins_of([clip]))
            return recognize(partial(timer.time_words, language=clip.language, digits=digits), timer.backend.replicas)

        return _cached(clip, self._find_whisper(), work, clip.stand_in, digits, *key)


def _cached(clip: Clip, model: Path, work: Callable[[], Recognition], *key: object) -> Recognition:
    name = digest(VERSION, file_digest(weights_file(model)), audio_digest(clip), clip.language, *key)
    with HypothesisCache() as stored:
        if (found := stored.get(name)) is None:
            stored.put(name, found := vars(work()), file_digest(clip.audio), speakers_of(clip))
    return Recognition([tuple(span) for span in found["speech"]], [Word(*word) for word in found["words"]])


class WordTimer:
    """Decodes greedily in 30 s windows, without timestamps, as a model may use those to skip ahead."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer, self.tokens = recognizer, recognizer.whisper.tokens
        self.backend = recognizer.whisper.backends.ctranslate2(many=True)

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
