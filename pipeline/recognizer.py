"""Speech to text with a CTranslate2 model."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel

from ..core.audio import SAMPLE_RATE, Audio
from ..core.hardware import cores
from ..core.progress import note
from ..core.text import cut_loops

MAX_REPLICAS = 8

Request = tuple[Callable[[], Audio], str]  # reads the audio when its turn comes; the language


@dataclass(frozen=True)
class Transcript:
    text: str
    looped: bool = False  # whether a runaway repetition was cut from the text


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
        segments, _ = self.model.transcribe(audio, language=language, beam_size=self.beam_size, temperature=0)
        printed = "".join(segment.text for segment in segments)
        text = cut_loops(printed)
        return Transcript(text.strip(), text != printed)

    def transcribe_all(self, requests: Iterable[Request]) -> Iterator[Transcript]:
        """A transcript for each request, in order."""
        with ThreadPoolExecutor(self.replicas) as pool:
            yield from pool.map(lambda request: self.transcribe(request[0](), request[1]), requests)
