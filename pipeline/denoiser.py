"""DeepFilterNet3 (Schröter et al., 2023), run from the ONNX archive of its official release."""

import configparser
import tarfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..core.audio import Audio
from ..core.errors import UserError
from ..core.files import file_digest

# The model's settings at 48 kHz. Frames of the same duration at 16 kHz give the lowest third of its bins.
SETTINGS = {"sr": "48000", "fft_size": "960", "hop_size": "480", "nb_erb": "32", "nb_df": "96", "df_lookahead": "2"}
HOP, BINS, MODEL_BINS, BIN_HERTZ = 160, 161, 481, 50
BANDS, FILTERED_BINS, TAPS, LOOKAHEAD = 32, 96, 5, 2
MEMORY = 0.99  # of the running means that features are normalized by
BLOCK_FRAMES, WARM_UP_FRAMES = 2000, 200  # longer audio goes through the network in blocks, to bound memory
WINDOW = np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(2 * HOP) + 0.5) / (2 * HOP)) ** 2).astype(np.float32)


class Denoiser:
    """Noise is lowered by at most `limit` decibels. Threads may share one."""

    def __init__(self, archive: Path, limit: float) -> None:
        import onnxruntime  # slow to import, and most exports have no denoiser

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        try:
            with tarfile.open(archive) as packed:
                files = {Path(one.name).name: file.read() for one in packed if (file := packed.extractfile(one))}
            (config := configparser.ConfigParser()).read_string(files["config.ini"].decode())
            if not SETTINGS.items() <= dict(config["df"]).items():
                raise KeyError("other settings")
        except KeyError, OSError, EOFError, tarfile.TarError:
            raise UserError(f"{archive} is not DeepFilterNet3_onnx.tar.gz from DeepFilterNet's release.") from None
        load = partial(onnxruntime.InferenceSession, sess_options=options, providers=["CPUExecutionProvider"])
        self._encoder, self._masker, self._filterer = (load(files[f"{n}.onnx"]) for n in ("enc", "erb_dec", "df_dec"))
        self._kept = np.float32(10 ** (-limit / 20))  # of the noisy signal
        self._widths, self.fingerprint = _band_widths(), (file_digest(archive), limit)

    def __call__(self, audio: Audio) -> Audio:
        padded = np.pad(audio, (HOP, -len(audio) % HOP + (1 + LOOKAHEAD) * HOP))
        noisy = (np.fft.rfft(sliding_window_view(padded, 2 * HOP)[::HOP] * WINDOW) / (2 * HOP)).astype(np.complex64)
        mask, taps = self._predict(noisy)
        low = np.pad(noisy[:, :FILTERED_BINS], ((TAPS - 1 - LOOKAHEAD, 0), (0, 0)))
        around = sliding_window_view(low, TAPS, axis=0)
        noisy = noisy[:-LOOKAHEAD]
        clean = noisy * np.repeat(mask, self._widths, axis=1)[:, :BINS]
        clean[:, :FILTERED_BINS] = (around * taps).sum(axis=-1)
        frames = np.fft.irfft(clean + self._kept * (noisy - clean)) * (2 * HOP * WINDOW)
        joined: Audio = (frames[:-1, HOP:] + frames[1:, :HOP]).ravel()[: len(audio)].astype(np.float32)
        return joined

    def _predict(self, noisy: NDArray[np.complex64]) -> tuple[NDArray[np.float32], NDArray[np.complex64]]:
        """For each frame but the last few: a gain for each band, and a filter over frames for each low bin."""
        power = np.pad(abs(noisy) ** 2, ((0, 0), (0, MODEL_BINS - BINS)))
        bands = 10 * np.log10(np.add.reduceat(power, np.cumsum(self._widths) - self._widths, 1) / self._widths + 1e-10)
        bands = ((bands - _running_mean(bands, np.linspace(-60, -90, BANDS))) / 40)[None, None, LOOKAHEAD:]
        low = noisy[:, :FILTERED_BINS]
        low = (low / np.sqrt(_running_mean(abs(low), np.linspace(1e-3, 1e-4, FILTERED_BINS)) + 1e-20))[LOOKAHEAD:]
        features = {"feat_erb": bands, "feat_spec": np.stack([low.real, low.imag])[None]}
        masks, filters = [], []
        for first in range(0, len(low), BLOCK_FRAMES):
            begin = max(0, first - WARM_UP_FRAMES)
            frames = slice(begin, first + BLOCK_FRAMES)
            block = {name: part[:, :, frames].astype(np.float32) for name, part in features.items()}
            states = _run(self._encoder, block)
            masks.append(_run(self._masker, states)["m"].reshape(-1, BANDS)[first - begin :])
            filters.append(_run(self._filterer, states)["coefs"].reshape(-1, FILTERED_BINS, 2 * TAPS)[first - begin :])
        return np.concatenate(masks), np.concatenate(filters).view(np.complex64)


def _run(session: Any, values: dict[str, Any]) -> dict[str, Any]:
    outputs = session.run(None, {given.name: values[given.name] for given in session.get_inputs()})
    return {output.name: value for output, value in zip(session.get_outputs(), outputs, strict=True)}


def _running_mean(frames: NDArray[Any], mean: NDArray[Any]) -> NDArray[Any]:
    means: NDArray[Any] = (1 - MEMORY) * frames
    for frame in means:
        frame += MEMORY * mean
        mean = frame
    return means


def _band_widths() -> NDArray[np.intp]:
    """The bins in each band: even steps on the ERB scale, of at least two bins."""
    corner = 24.7 * 9.265
    ends = np.rint((np.geomspace(1, 1 + (MODEL_BINS - 1) * BIN_HERTZ / corner, BANDS + 1) - 1) * corner / BIN_HERTZ)
    for band in range(1, BANDS + 1):
        ends[band] = max(ends[band], ends[band - 1] + 2)
    ends[-1] = MODEL_BINS
    return np.diff(ends).astype(np.intp)
