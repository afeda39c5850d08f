"""Exports of Whisper for other people's runtimes."""

from .base import ForeignRuntime
from .sherpa_onnx import SherpaOnnx
from .whisper_cpp import WhisperCpp

RUNTIMES: dict[str, ForeignRuntime] = {runtime.format: runtime for runtime in (WhisperCpp(), SherpaOnnx())}
