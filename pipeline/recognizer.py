"""Speech to text with a CTranslate2 model."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from ..core.audio import SAMPLE_RATE, Audio
from ..core.errors import UserError
from ..core.features import FULL_FRAMES, HOP, log_mel, pad_mel
from ..core.hardware import cores
from ..core.progress import note
from ..core.text import QUICK_SPEECH, cut_loops, too_fast
from ..core.window import MAX_LABEL_TOKENS, MAX_TOKENS

MAX_REPLICAS = 8
TOKENS_A_SECOND = 12  # more than speech has in most scripts; it bounds the cost of a loop

Request = tuple[Callable[[], Audio], str]  # reads the audio when its turn comes; the language


@dataclass(frozen=True)
class Transcript:
    text: str
    looped: bool = False  # whether a runaway repetition was cut from the text


class Word(NamedTuple):
    text: str
    start: float  # seconds
    end: float


class Recognizer:
    """Stock faster-whisper, made repeatable: where that samples again after a loop, this cuts the loop."""

    def __init__(self, folder: Path, beam_size: int = 5) -> None:
        self.beam_size = beam_size
        if ctranslate2.get_cuda_device_count():
            try:
                self.replicas, self.model = 2, WhisperModel(str(folder), "cuda", num_workers=2)
                self.transcribe(np.zeros(SAMPLE_RATE, np.float32), "en")  # libraries load on first use
                return
            except (RuntimeError, ValueError) as error:
                note(f"Decoding on the CPU: CTranslate2 cannot use the GPU ({error}).")
        # Replicas with few threads decode faster than one with many, and share their weights.
        self.replicas = min(cores(), MAX_REPLICAS)
        threads = cores() // self.replicas
        self.model = WhisperModel(str(folder), "cpu", cpu_threads=threads, num_workers=self.replicas)

    def transcribe(self, audio: Audio, language: str) -> Transcript:
        """The whole of the audio, however long."""
        segments, _ = self.model.transcribe(audio, self._known(language), beam_size=self.beam_size, temperature=0)
        printed = "".join(segment.text for segment in segments)
        text, seconds = cut_loops(printed), len(audio) / SAMPLE_RATE
        if too_fast(text, seconds):  # a loop that drifts, and so never quite repeats
            text = text[: round(QUICK_SPEECH * seconds)]
        return Transcript(text.strip(), text != printed)

    def time_words(self, audio: Audio, language: str, *, digits: bool = True) -> list[Word]:
        """The words in at most 30 s of audio. Without `digits`, numbers are spelled out."""
        whisper = self.model.model
        tokenizer = Tokenizer(self.model.hf_tokenizer, whisper.is_multilingual, "transcribe", self._known(language))
        states = self.model.encode(pad_mel(log_mel(audio, whisper.n_mels), FULL_FRAMES))
        prompt = self.model.get_prompt(tokenizer, [], without_timestamps=True)
        # CTranslate2 generates half of max_length.
        limit = min(2 * (len(prompt) + int(TOKENS_A_SECOND * len(audio) / SAMPLE_RATE) + 8), MAX_TOKENS)
        suppressed = [-1] if digits else [-1, *self._digit_tokens]
        (result,) = whisper.generate(
            states, [prompt], beam_size=self.beam_size, max_length=limit, suppress_tokens=suppressed
        )
        tokens = tokenizer.encode(cut_loops(tokenizer.decode(result.sequences_ids[0])))[:MAX_LABEL_TOKENS]
        if not tokens or len(audio) < SAMPLE_RATE // 5:
            return []
        (words,) = self.model.find_alignment(tokenizer, [tokens], states, len(audio) // HOP)
        return [Word(word["word"], float(word["start"]), float(word["end"])) for word in words]

    @cached_property
    def _digit_tokens(self) -> list[int]:
        vocabulary = self.model.hf_tokenizer.get_vocab(with_added_tokens=False)
        return [index for token, index in vocabulary.items() if re.search("[0-9$%]", token)]

    def _known(self, language: str) -> str:
        if language not in self.model.supported_languages:
            raise UserError(f"This model does not have the language {language!r}.")
        return language

    def transcribe_all(self, requests: Iterable[Request]) -> Iterator[Transcript]:
        """A transcript for each request, in order."""
        with ThreadPoolExecutor(self.replicas) as pool:
            yield from pool.map(lambda request: self.transcribe(request[0](), request[1]), requests)
