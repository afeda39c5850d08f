"""CTC runs as a phone would serve them: in sherpa-onnx on one core. Size, time for 5 s of speech, and CER.

python benchmarks/phone.py RUN...

Each run is scored on its own test clips, and timed on the first 5 s of those joined.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import sherpa_onnx
from safetensors.numpy import load_file

from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.normalizers import Rules
from whisper_adapt.pipeline.manifest import CTC_FILES

SECONDS, REPEATS = 5, 21


def transcribe(recognizer, audio):
    """Return the text, and the seconds that it took."""
    started, stream = time.perf_counter(), recognizer.create_stream()
    stream.accept_waveform(SAMPLE_RATE, audio)
    recognizer.decode_stream(stream)
    return stream.result.text, time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path, nargs="+")
    for run in map(RunFolder, parser.parse_args().runs):
        files = [run.model / name for name in CTC_FILES]
        recognizer = sherpa_onnx.OfflineRecognizer.from_omnilingual_asr_ctc(*map(str, files), num_threads=1)
        clips = [clip for clip in read_corpus(run.splits).clips if clip.split == "test"]
        sounds = [clip.read() for clip in clips]
        texts = [transcribe(recognizer, sound)[0] for sound in sounds]
        scorer, timed = Scorer(clips, Rules()), np.concatenate(sounds)[: SECONDS * SAMPLE_RATE]
        seconds = statistics.median(transcribe(recognizer, timed)[1] for _ in range(REPEATS))
        parameters = sum(weight.size for weight in load_file(run.merged / "model.safetensors").values())
        print(
            f"{run.path}: {parameters / 1e6:.1f}M parameters, {files[0].stat().st_size / 1e6:.1f} MB, "
            f"{1000 * seconds:.0f} ms for {SECONDS} s, "
            f"CER {scorer.align(texts, 'multilingual').counts['cer'].rate:.1%}"
        )


if __name__ == "__main__":
    main()
