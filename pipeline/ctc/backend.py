"""A CTC model's network on ONNX Runtime: samples in, log-probabilities out."""

from pathlib import Path

import numpy as np

from ...core.alphabet import FRAME_SAMPLES, FRAME_SECONDS
from ...core.audio import Audio
from ...core.window import SAMPLE_RATE
from ..backends.base import Floats
from ..backends.runtime import Runtime
from ..manifest import CTC_MODEL_FILE

CONTEXT_FRAMES = 50  # on each side of a chunk, which the network is given and whose output is dropped


class CtcBackend(Runtime):
    """It runs on the CPU, a window at a time, as padding would change what the network writes."""

    def __init__(self, folder: Path, chunk_seconds: float, *, many: bool) -> None:
        import onnxruntime  # slow to import

        super().__init__(folder / CTC_MODEL_FILE, many=many)
        self.batch_size, self._chunk = 1, round(chunk_seconds / FRAME_SECONDS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        try:
            self._session = onnxruntime.InferenceSession(folder / CTC_MODEL_FILE, options, ["CPUExecutionProvider"])
        except Exception as error:  # the library's errors have no common class
            raise self._unloadable(error) from None

    def log_probabilities(self, audio: Audio) -> Floats:
        """Return (frames, symbols). Audio that is longer than a chunk is run in overlapping ones."""
        frames = len(audio) // FRAME_SAMPLES
        parts, done = [], 0
        while True:
            first = max(0, min(done - CONTEXT_FRAMES, frames - self._chunk))
            is_last = first + self._chunk >= frames
            samples = audio[first * FRAME_SAMPLES : None if is_last else (first + self._chunk) * FRAME_SAMPLES]
            ((found,),) = self._session.run(None, {"audio": samples[None]})
            parts.append(found[done - first : None if is_last else self._chunk - CONTEXT_FRAMES])
            if is_last:
                return np.concatenate(parts)
            done += len(parts[-1])

    def warm_up(self) -> None:
        self.log_probabilities(np.zeros(SAMPLE_RATE // 4, np.float32))
