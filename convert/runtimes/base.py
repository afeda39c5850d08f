"""The interface of a runtime that we export for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from ...core.audio import Audio
from ...core.features import Mel
from ...pipeline.manifest import Manifest
from ..checkpoints import Checkpoint


class ForeignRuntime(ABC):
    name: ClassVar[str]
    format: ClassVar[str]  # in --format
    quantizations: ClassVar[tuple[str, ...]]  # the first is the default, and the last the finest
    files: ClassVar[tuple[str, ...]]
    installation: ClassVar[str]  # what to do so that an export can be checked

    @abstractmethod
    def write(self, model: Any, like: Checkpoint, folder: Path, manifest: Manifest) -> None:
        """Write a merged model into a folder that exists."""

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def transcribe(self, folder: Path, audios: Sequence[Audio], language: str) -> list[str]:
        """Decode clips of up to 30 s greedily. `language` is a code that Whisper has."""

    @abstractmethod
    def features(self, audio: Audio, bins: int, manifest: Manifest) -> Mel:
        """Return the window that the model gets for a clip there."""

    @abstractmethod
    def usage(self, folder: Path, manifest: Manifest) -> str:
        """Return how to run the export, in Markdown."""
