"""The encoder's graph, on true and sketched windows."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from onnxruntime import InferenceSession

from ...core.audio import Audio
from ...core.cache import cache_folder
from ...core.errors import UserError
from ...core.features import log_mel, pad_mel
from ...core.files import file_digest
from ...core.hardware import cores
from ...core.window import FULL_FRAMES
from .base import Floats, States
from .model_file import map_weights
from .padding import WIDEST_CACHED, CachedPadding, Sketch, calibration_clips, sampled_sketch
from .whisper_graphs import attention_bias, dimensions, layer_names, load_encoder

PADDING_VERSION = 1  # of the way that padding is cached; part of its file's name


class Encoder:
    """`remember` gives the decoder's keys and values of some states."""

    def __init__(self, file: Path, threads: int, remember: Callable[[States], list[Floats]]) -> None:
        weights = map_weights(file)
        self._file, self._remember, self._session = file, remember, load_encoder(weights, threads)
        self._bins, (self._width, heads) = weights["encoder/conv1/weight"].shape[1], dimensions(weights, "encoder")
        empty = np.empty((1, heads, 0, self._width // heads), np.float32)
        self._no_past = [empty] * 2 * len(layer_names(weights, "encoder"))
        self._padding: CachedPadding | None = None
        self._calibrating = threading.Lock()

    def __call__(self, audios: Sequence[Audio], frames: int, sketched: bool) -> States:
        sketch = self._sketch(frames // 2) if sketched else None
        encoded = [self._run(self._session, frames, sketch, audio)[0] for audio in audios]
        if sketch and sketch.states is not None:
            encoded = [np.vstack([states, sketch.states]) for states in encoded]
        return States(np.stack(encoded), sketch.decoder_counts if sketch else None)

    def _run(self, session: InferenceSession, frames: int, sketch: Sketch | None, audio: Audio) -> list[Floats]:
        feed = {
            "mel": pad_mel(log_mel(audio, self._bins), frames)[None],
            "positions": sketch.positions if sketch else np.arange(frames // 2),
            "bias": attention_bias(sketch.encoder_counts if sketch else np.ones(frames // 2, np.float32)),
        }
        past = (sketch and sketch.past) or self._no_past
        return list(session.run(None, feed | {f"past{number}": one for number, one in enumerate(past)}))

    def _sketch(self, exact: int) -> Sketch:
        if self._width > WIDEST_CACHED:
            return sampled_sketch(exact)
        with self._calibrating:
            self._padding = self._padding or self._cached_padding()
        return self._padding.sketch(exact)

    def _cached_padding(self) -> CachedPadding:
        """A device whose cache cannot be used computes the padding at each start."""
        name = f"{file_digest(self._file)}-padding{PADDING_VERSION}.npz"
        with suppress(UserError, OSError, ValueError, EOFError, BadZipFile):
            return CachedPadding.read(cache_folder("models") / name)
        padding = self._calibrate()
        with suppress(UserError):
            padding.write(cache_folder("models", writable=True) / name)
        return padding

    def _calibrate(self) -> CachedPadding:
        """Average the padding over the true windows of a few clips."""
        session, clips = load_encoder(map_weights(self._file), 1, with_cache=True), calibration_clips()
        with ThreadPoolExecutor(cores()) as pool:
            windows = pool.map(partial(self._run, session, FULL_FRAMES, None), clips)
            states, *cache = (np.mean(outputs, axis=0) for outputs in zip(*windows, strict=True))
        return CachedPadding.of(states, cache, self._remember(States(states[None])))
