"""The model families as the recognizer sees them: which languages each takes, and how it cuts and decodes audio."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from ..core.alphabet import Alphabet
from ..core.audio import Audio
from ..core.errors import UserError
from ..core.hardware import cores
from ..core.tokens import Tokens
from .backends.base import Backend, Floats
from .backends.choice import Backends
from .backends.runtime import Runtime
from .ctc.backend import CtcBackend
from .ctc.search import CtcSearch
from .manifest import ALPHABET_FILE, Manifest, is_ctc_export
from .options import DecodingOptions
from .search import Decoded, Hallucinations, Search
from .vocabulary import Term, prompt_of
from .windows import UTTERANCE_SECONDS, Window

UNDETERMINED = "und"  # the language of a CTC model that records none
MIN_CHUNK_SECONDS = 5


class WindowSearch(Protocol):
    @property
    def backend(self) -> Runtime: ...

    @property
    def options(self) -> DecodingOptions: ...

    def sketch(self, window: Window) -> Window:
        """Return the window as it will be decoded."""

    def decode(self, windows: Sequence[Window]) -> list[Decoded]:
        """Return the segments of each of some equally long windows."""


class Family(ABC):
    """An export's model. Its backends are loaded on first use."""

    @abstractmethod
    def candidates(self, codes: Sequence[str]) -> tuple[str, ...]:
        """Return the languages among which to detect, given those that are wanted. None stands for all."""

    @abstractmethod
    def fitted_seconds(self, languages: Sequence[str], options: DecodingOptions) -> float:
        """Return the length of the longest audio that gets a window of its own length."""

    @abstractmethod
    def backend(self, languages: Sequence[str], options: DecodingOptions, *, many: bool) -> Runtime:
        """Return the backend that serves these languages."""

    @abstractmethod
    def search(self, languages: Sequence[str], options: DecodingOptions, *, many: bool) -> WindowSearch: ...

    def prompt(self, terms: Sequence[Term]) -> tuple[int, ...]:
        return ()

    def detect(self, audio: Audio, options: DecodingOptions) -> tuple[str, ...]:
        """Return the audio's language, where `candidates` left that open."""
        raise NotImplementedError

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """Mark a block that decodes the same audio many times, so that work may be kept."""
        yield


class WhisperFamily(Family):
    def __init__(self, folder: Path, manifest: Manifest, device: str) -> None:
        self.tokens = Tokens(folder / "tokenizer.json", manifest.stand_ins)
        self.backends = Backends(folder, self.tokens, device)
        self._trained = set(manifest.languages)
        self._hallucinations: Hallucinations = {}

    def candidates(self, codes: Sequence[str]) -> tuple[str, ...]:
        if unknown := [code for code in codes if not self.tokens.knows(code)]:
            raise UserError(f"This model does not have the language {unknown[0]!r}.")
        return tuple(codes) if codes or self.tokens.multilingual else ("en",)

    def fitted_seconds(self, languages: Sequence[str], options: DecodingOptions) -> float:
        """Fitted windows are known to be safe only in the languages that were trained on them."""
        return options.fitted_seconds if languages and set(languages) <= self._trained else 0.0

    def backend(self, languages: Sequence[str], options: DecodingOptions, *, many: bool) -> Backend:
        fitted = self.fitted_seconds(languages, options) > 0
        # Only our own search spots terms. The other methods use it too, as their thresholds were set on its text.
        return self.backends.choose(many=many, fitted=fitted, steered=bool(options.steering or options.for_terms))

    def search(self, languages: Sequence[str], options: DecodingOptions, *, many: bool) -> Search:
        return Search(self.backend(languages, options, many=many), options, self._hallucinations)

    def prompt(self, terms: Sequence[Term]) -> tuple[int, ...]:
        return prompt_of(terms, self.tokens)

    def detect(self, audio: Audio, options: DecodingOptions) -> tuple[str, ...]:
        backend = self.backend((), options, many=True)
        return tuple(backend.detect(backend.encode_padded(audio), [()]))


class CtcFamily(Family):
    """It neither needs nor detects a language, so text is labelled with the first that is wanted or was trained on."""

    def __init__(self, folder: Path, manifest: Manifest, device: str) -> None:
        if device == "cuda":
            raise UserError("A CTC model is served on the CPU. Give the device auto or cpu.")
        self.alphabet = Alphabet.read(folder / ALPHABET_FILE)
        self._folder, self._languages = folder, manifest.languages
        self._chunk_seconds = max(manifest.fitted_seconds or UTTERANCE_SECONDS, MIN_CHUNK_SECONDS)
        self._backends: dict[bool, CtcBackend] = {}
        self._loading = threading.Lock()
        self._outputs: dict[str, Floats] | None = None

    def candidates(self, codes: Sequence[str]) -> tuple[str, ...]:
        return ([*codes, *self._languages, UNDETERMINED][0],)

    def fitted_seconds(self, languages: Sequence[str], options: DecodingOptions) -> float:
        return UTTERANCE_SECONDS  # the backend divides a window that is longer than the model knows

    def backend(self, languages: Sequence[str], options: DecodingOptions, *, many: bool) -> CtcBackend:
        with self._loading:
            if (many := many or cores() == 1) not in self._backends:
                self._backends[many] = CtcBackend(self._folder, self._chunk_seconds, many=many)
            return self._backends[many]

    def search(self, languages: Sequence[str], options: DecodingOptions, *, many: bool) -> CtcSearch:
        return CtcSearch(self.backend(languages, options, many=many), options, self.alphabet, self._outputs)

    @contextmanager
    def repeating(self) -> Iterator[None]:
        self._outputs = {}
        try:
            yield
        finally:
            self._outputs = None


def load_family(folder: Path, manifest: Manifest, device: str) -> Family:
    return (CtcFamily if is_ctc_export(folder) else WhisperFamily)(folder, manifest, device)
