"""What the serving benchmarks share."""

import numpy as np

from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.eval.counts import count_edits
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.normalizers import get_normalizer


def held_out(run, split):
    return read_corpus(RunFolder(run).splits, keep=lambda row: row["split"] == split).clips


def wer(references, hypotheses, language):
    """In percent, under `multilingual`."""
    normalize = get_normalizer("multilingual", language)
    return 100 * count_edits([*map(normalize, references)], [*map(normalize, hypotheses)], "wer").rate


def join(clips, seed=0):
    """One recording, with gaps of 0.1 to 1.5 s of faint noise, and where each clip lies in it."""
    rng, parts, spans, now = np.random.default_rng(seed), [], [], 0.0
    for clip in clips:
        parts += [clip.read(), rng.normal(0, 3e-4, int(rng.uniform(0.1, 1.5) * SAMPLE_RATE)).astype(np.float32)]
        spans.append((now, now + len(parts[-2]) / SAMPLE_RATE))
        now = spans[-1][1] + len(parts[-1]) / SAMPLE_RATE
    return np.concatenate(parts), spans
