"""Choosing the backend for a job, and loading each one once."""

import threading
from functools import partial
from pathlib import Path

from ...core.hardware import cores
from ...core.tokens import Tokens
from .base import Backend
from .ctranslate2 import CTranslate2

DEVICES = ("auto", "cpu", "cuda")


class Backends:
    """An export's backends. On a CPU, a program that sends both lone clips and many holds the model twice."""

    def __init__(self, folder: Path, tokens: Tokens, device: str) -> None:
        self._folder, self._tokens, self._device = folder, tokens, device
        self._gpu: CTranslate2 | None = None
        self._ctranslate2: dict[bool, CTranslate2] = {}
        self._onnx: dict[bool, Backend] = {}
        self._loading = threading.RLock()

    def choose(self, *, many: bool, fitted: bool, steered: bool) -> Backend:
        """Only our own search takes scorers. Without them, CTranslate2 is faster on a GPU, and in `fitted` windows."""
        with self._loading:
            if not steered and (fitted or self._on_gpu()):
                return self.ctranslate2(many=many)
            if (many := many or cores() == 1) not in self._onnx:
                from .onnx_runtime import OnnxRuntime  # slow to import

                helper = partial(self.ctranslate2, many=many)
                self._onnx[many] = OnnxRuntime(self._folder, self._tokens, helper, many=many, gpu=bool(self._on_gpu()))
            return self._onnx[many]

    def ctranslate2(self, *, many: bool) -> CTranslate2:
        with self._loading:
            if not self._on_gpu() and (many := many or cores() == 1) not in self._ctranslate2:
                self._ctranslate2[many] = CTranslate2(self._folder, self._tokens, many=many)
            return self._gpu or self._ctranslate2[many]

    def _on_gpu(self) -> CTranslate2 | None:
        """The GPU is tried once."""
        self._gpu, self._device = self._gpu or CTranslate2.on_gpu(self._folder, self._tokens, self._device), "cpu"
        return self._gpu
