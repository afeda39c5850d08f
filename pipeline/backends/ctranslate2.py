"""Whisper on CTranslate2, on the CPU or a GPU, in windows of any length. It takes no bias and no scorers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel

from ...core.audio import Audio
from ...core.errors import UserError
from ...core.features import log_mel, pad_mel
from ...core.hardware import cpu_only
from ...core.progress import note
from ...core.tokens import Tokens
from ...core.window import HOP
from ..manifest import Manifest
from ..scorers.base import Scorer
from ..transcript import Word
from . import cuda
from .base import Backend, Hypothesis, States

GPU_REPLICAS, GPU_BATCH = 2, 32
MIN_ALIGNED_FRAMES = 20  # on fewer, CTranslate2's median filter reads out of bounds


class CTranslate2(Backend):
    def __init__(self, folder: Path, tokens: Tokens, *, many: bool, gpu: bool = False) -> None:
        super().__init__(folder, tokens, many=many)
        if gpu:
            self.device, self.replicas, self.batch_size = "cuda", GPU_REPLICAS, GPU_BATCH
            cuda.preload_cublas()
            computed = cuda.compute_type(Manifest.read(folder).quantization)
            self.model = WhisperModel(str(folder), "cuda", compute_type=computed, num_workers=GPU_REPLICAS)
            self.warm_up()
            return
        try:
            self.model = WhisperModel(str(folder), "cpu", cpu_threads=self.threads, num_workers=self.replicas)
        except (RuntimeError, ValueError) as error:
            raise self._unloadable(error) from None

    @classmethod
    def on_gpu(cls, folder: Path, tokens: Tokens, device: str) -> Self | None:
        """Load the model on a GPU, if the device is cuda, or is auto and there is one that works."""
        if device == "cpu" or (device == "auto" and (cpu_only() or not ctranslate2.get_cuda_device_count())):
            return None
        try:
            return cls(folder, tokens, many=True, gpu=True)
        except (RuntimeError, ValueError) as error:
            problem = f"CTranslate2 cannot use the GPU ({error}). {cuda.ADVICE}"
            if device == "cuda":
                raise UserError(problem) from None
            note(f"Decoding on the CPU. {problem}")
            return None

    def encode(self, audios: Sequence[Audio], frames: int, *, sketched: bool = False) -> States:
        assert not sketched
        mels = [pad_mel(log_mel(audio, self.model.model.n_mels), frames) for audio in audios]
        if self.device == "cuda" or len(mels) == 1:
            return States(self.model.encode(np.stack(mels)))
        # A CPU encodes a batch no faster, and rounds it differently, which at int8 can change a word.
        return States(ctranslate2.StorageView.from_array(np.concatenate([self.model.encode(mel) for mel in mels])))

    def align(self, states: States, audio: Audio, language: str, tokens: list[int]) -> list[Word]:
        values = states.values
        if isinstance(values, np.ndarray):  # from the other backend. Repeating a state does what its bias would
            repeats = 1 if states.counts is None else states.counts.astype(int)
            values = ctranslate2.StorageView.from_array(values.repeat(repeats, axis=1))
        frames = max(len(audio) // HOP, MIN_ALIGNED_FRAMES)
        (words,) = self.model.find_alignment(self.tokens.speaking(language), [tokens], values, frames)
        return [Word(word["word"], *(float(word[key]) for key in ("start", "end", "probability"))) for word in words]

    def _rank_languages(self, states: States) -> list[list[str]]:
        return [[token for token, _ in ranked] for ranked in self.model.model.detect_language(states.values)]

    def _search(
        self,
        states: States,
        prompts: Sequence[list[int]],
        beam_size: int,
        limit: int,
        banned: Sequence[int],
        scorers: Sequence[Scorer],
    ) -> list[Hypothesis]:
        assert not scorers
        special = self.tokens.special
        unwritten = special.sot, special.sot_prev, special.sot_lm, special.no_speech, special.transcribe
        results = self.model.model.generate(
            states.values,
            prompts,
            beam_size=beam_size,
            num_hypotheses=beam_size,
            max_length=max(2 * limit, limit + len(prompts[0]) - 1),  # CTranslate2 generates half of it at most
            # -1 is the export's own list, which leaves out the symbols that the model was trained to write.
            suppress_tokens=[-1, *unwritten, special.translate, *banned],
            suppress_blank=False,  # or it would have to write something, even on noise
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [_hypothesis(result) for result in results]


def _hypothesis(result: Any) -> Hypothesis:
    sequences, means = result.sequences_ids, result.scores
    best, *totals = (mean * len(tokens) for tokens, mean in zip(sequences, means, strict=True))
    others = tuple((tokens, total - best) for tokens, total in zip(sequences[1:], totals, strict=True))
    return Hypothesis(sequences[0], means[0], result.no_speech_prob, others)
