"""What a voice radio does to speech: it compresses, clips, filters and codes it, and its squelch opens and shuts."""

import io

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, lfilter, sosfilt

from ...core.audio import Audio, resample
from ...core.window import SAMPLE_RATE

CODEC_RATE, CODECS = 8000, ("GSM610", "G721_32", "ULAW", "PCM_U8")
LOW_EDGE, HIGH_EDGE = (200, 500), (2400, 3800)  # hertz
RELEASE = 0.08  # seconds in which the automatic gain follows the level
CLIPPED_PERCENT, SQUELCH_SECONDS = 12, (0.02, 0.25)
COMPRESSED, CLIPPED, CODED, SQUELCHED = 0.5, 0.7, 0.6, 0.5  # the chance of each


def transmit(audio: Audio, rng: np.random.Generator) -> Audio:
    """Return the audio as it is received, with the same timing and peak."""
    if not (peak := float(abs(audio).max(initial=0))):
        return audio
    signal = audio / peak
    if rng.random() < COMPRESSED:
        signal = _compressed(signal, rng.uniform(0.2, 0.7))
    if rng.random() < CLIPPED:
        limit = np.percentile(abs(signal), 100 - rng.uniform(0, CLIPPED_PERCENT)) or 1.0
        signal = signal.clip(-limit, limit)
    if rng.random() < SQUELCHED:
        signal = _squelched(signal, rng)
    band = rng.uniform(*LOW_EDGE), rng.uniform(*HIGH_EDGE)
    signal = sosfilt(butter(rng.integers(2, 7), band, "bandpass", fs=SAMPLE_RATE, output="sos"), signal)
    signal = (signal / abs(signal).max()).astype(np.float32)
    return (_coded(signal, str(rng.choice(CODECS))) if rng.random() < CODED else signal) * np.float32(peak)


def _compressed(signal: Audio, strength: float) -> Audio:
    """An automatic gain lifts the soft sounds, and the noise between words."""
    kept = np.exp(-1 / (RELEASE * SAMPLE_RATE))
    level = np.sqrt(lfilter([1 - kept], [1, -kept], np.square(signal)))
    lifted: Audio = signal * np.maximum(level, 0.05 * level.max()) ** -strength
    return lifted


def _squelched(signal: Audio, rng: np.random.Generator) -> Audio:
    """The key clicks at the start, and the receiver hisses at the end until its squelch shuts."""
    tail = min(int(rng.uniform(*SQUELCH_SECONDS) * SAMPLE_RATE), len(signal) // 10)
    bursts = np.zeros_like(signal)
    bursts[: tail // 8] = bursts[len(signal) - tail :] = signal.std() * 10 ** rng.uniform(-0.5, 0.3)
    return signal + bursts * rng.standard_normal(len(signal), np.float32)


def _coded(signal: Audio, codec: str) -> Audio:
    file = io.BytesIO()
    narrow = soxr.resample(0.9 * signal, SAMPLE_RATE, CODEC_RATE).clip(-1, 1)
    soundfile.write(file, narrow, CODEC_RATE, codec, format="WAV")
    file.seek(0)
    decoded, _ = soundfile.read(file, len(narrow), dtype="float32")
    return np.resize(resample(decoded, CODEC_RATE), len(signal))
