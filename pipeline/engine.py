"""A CTranslate2 Whisper on the CPU or a GPU, run on windows of any length."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from numpy.typing import NDArray

from ..core.audio import Audio
from ..core.errors import UserError
from ..core.features import log_mel, pad_mel
from ..core.hardware import cores, cpu_only
from ..core.progress import note
from ..core.tokens import Tokens
from ..core.window import FRAME_STEP, HOP, MAX_TOKENS, SAMPLE_RATE
from . import cuda
from .manifest import Manifest
from .transcript import Word

DEVICES = ("auto", "cpu", "cuda")
MAX_REPLICAS, MAX_THREADS, GPU_REPLICAS = 16, 8, 2
BYTES_A_THREAD = 2**25  # of weights; with less, threads mostly wait for each other
MIN_ALIGNED_FRAMES = 20  # on fewer, CTranslate2's median filter reads out of bounds
BATCH = {"cpu": 8, "cuda": 32}  # windows

States = Any  # the encoder's output, on the device


class Hypothesis(NamedTuple):
    tokens: list[int]
    log_probability: float  # the mean over the tokens
    no_speech: float  # the probability
    others: tuple[tuple[list[int], float], ...] = ()  # the rest of the N-best list, with log-odds against this


class Engine:
    """With `many`, it runs a replica on each core for throughput. Without, it runs one for the lowest latency."""

    def __init__(self, folder: Path, tokens: Tokens, device: str, *, many: bool) -> None:
        self.tokens = tokens
        special = tokens.special
        # -1 is the export's own list, which leaves out the symbols that the model was trained to write.
        self._suppressed = [-1, special.sot, special.sot_prev, special.sot_lm, special.no_speech]
        self._suppressed += [special.transcribe, special.translate]
        if device == "cuda" or (device == "auto" and not cpu_only() and ctranslate2.get_cuda_device_count()):
            try:
                self.device, self.replicas, self.batch_size = "cuda", GPU_REPLICAS, BATCH["cuda"]
                cuda.preload_cublas()
                computed = cuda.compute_type(Manifest.read(folder).quantization)
                self.model = WhisperModel(str(folder), "cuda", compute_type=computed, num_workers=GPU_REPLICAS)
                self.warm_up()  # libraries load on first use
                return
            except (RuntimeError, ValueError) as error:
                problem = f"CTranslate2 cannot use the GPU ({error}). {cuda.ADVICE}"
                if device == "cuda":
                    raise UserError(problem) from None
                note(f"Decoding on the CPU. {problem}")
        # Replicas with few threads decode more a second than one with many, and share their weights.
        self.device, self.replicas = "cpu", min(cores(), MAX_REPLICAS) if many else 1
        self.batch_size = BATCH["cpu"]
        worthwhile = (folder / "model.bin").stat().st_size // BYTES_A_THREAD
        threads = max(1, min(cores() // self.replicas, MAX_THREADS, worthwhile))
        try:
            self.model = WhisperModel(str(folder), "cpu", cpu_threads=threads, num_workers=self.replicas)
        except (RuntimeError, ValueError) as error:
            raise UserError(f"{folder} does not load ({error}). Copy or export the model again.") from None

    def warm_up(self) -> None:
        """Decode a moment of silence, which loads the libraries and shows whether the device works."""
        states = self.encode([np.zeros(SAMPLE_RATE // 4, np.float32)], FRAME_STEP)
        self.generate(states, [self.tokens.prefix("en", timed=False)], 1, 2)

    def encode(self, audios: Sequence[Audio], frames: int) -> States:
        mels = [pad_mel(log_mel(audio, self.model.model.n_mels), frames) for audio in audios]
        if self.device == "cuda" or len(mels) == 1:
            return self.model.encode(np.stack(mels))
        # A CPU encodes a batch no faster, and rounds it differently, which at int8 can change a word.
        return ctranslate2.StorageView.from_array(np.concatenate([self.model.encode(mel) for mel in mels]))

    def as_array(self, states: States) -> NDArray[np.float32]:
        return np.array(states.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu))

    def detect(self, states: States, candidates: Sequence[Sequence[str]]) -> list[str]:
        """Return each window's likeliest language among its candidates, or among all if it has none."""
        if all(len(languages) == 1 for languages in candidates):
            return [languages[0] for languages in candidates]
        rankings = ([token[2:-2] for token, _ in ranked] for ranked in self.model.model.detect_language(states))
        owners = {token: language for language, token in self.tokens.stand_ins.items()}
        found = []
        for ranking, languages in zip(rankings, candidates, strict=True):
            names = {self.tokens.token_of(language): language for language in languages} or owners
            found.append(next(names.get(code, code) for code in ranking if code in names or not languages))
        return found

    def generate(
        self, states: States, prompts: Sequence[list[int]], beam_size: int, limit: int, banned: Sequence[int] = ()
    ) -> list[Hypothesis]:
        """Run a beam search for at most `limit` tokens after each prompt. Nothing is sampled."""
        length = len(prompts[0])
        limit = min(limit, MAX_TOKENS - length)
        results = self.model.model.generate(
            states,
            prompts,
            beam_size=beam_size,
            num_hypotheses=beam_size,
            max_length=max(2 * limit, limit + length - 1),  # CTranslate2 generates half of it at most
            suppress_tokens=[*self._suppressed, *banned],
            suppress_blank=False,  # or it would have to write something, even on noise
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [_hypothesis(result) for result in results]

    def align(self, states: States, audio: Audio, language: str, tokens: list[int]) -> list[Word]:
        """Return the timed words of one window, from the decoder's cross-attention."""
        frames = max(len(audio) // HOP, MIN_ALIGNED_FRAMES)
        (words,) = self.model.find_alignment(self.tokens.speaking(language), [tokens], states, frames)
        return [Word(word["word"], float(word["start"]), float(word["end"])) for word in words]


def _hypothesis(result: Any) -> Hypothesis:
    sequences, means = result.sequences_ids, result.scores
    best, *totals = (mean * len(tokens) for tokens, mean in zip(sequences, means, strict=True))
    others = tuple((tokens, total - best) for tokens, total in zip(sequences[1:], totals, strict=True))
    return Hypothesis(sequences[0], means[0], result.no_speech_prob, others)
