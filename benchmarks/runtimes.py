"""One tuned model in stock faster-whisper, whisper.cpp and sherpa-onnx, on its run's held-out clips.

    python benchmarks/runtimes.py RUN GGML_FOLDER SHERPA_FOLDER [--clips 240] [--rows stock sherpa-onnx]

whisper.cpp runs the command lines that `export` prints. All have a beam of 5, but `greedy` and sherpa-onnx.
Each WER is followed by its difference from the first row's, with a 95% interval. The times include loading the model.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from support import held_out

from whisper_adapt.convert.runtimes import SherpaOnnx
from whisper_adapt.convert.runtimes.whisper_cpp import command, fitted_options, run_whisper_cli
from whisper_adapt.core.hardware import cores
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.eval.statistics import compare
from whisper_adapt.eval.stock import transcribe_stock
from whisper_adapt.normalizers import Rules
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.recognizer import Recognizer

ROWS = "stock", "ours", "greedy", "whisper.cpp", "audio_ctx", "sherpa-onnx"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("run", "ggml", "sherpa"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--clips", type=int, default=1000, help="at most, of those that fit a fitted window")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    args = parser.parse_args()

    manifest = Manifest.read(args.ggml)
    clips = [clip for clip in held_out(args.run, args.split) if clip.seconds <= manifest.fitted_seconds]
    clips = [clips[index] for index in np.random.default_rng(0).permutation(len(clips))[: args.clips]]
    audios, language = [clip.read() for clip in clips], manifest.whisper_language
    plain = [*command(args.ggml, language), "--threads", str(cores())]

    def ours(beam_size):
        return [one.text for one in Recognizer(args.run, beam_size).transcribe_all(audios, clips[0].language)]

    systems = {
        "stock": lambda: transcribe_stock(args.run / "model", clips, beam_size=5, temperature=0),
        "ours": lambda: ours(5),
        "greedy": lambda: ours(1),
        "whisper.cpp": lambda: run_whisper_cli(plain, audios),
        "audio_ctx": lambda: run_whisper_cli([*plain, *fitted_options(manifest.fitted_seconds)], audios),
        "sherpa-onnx": lambda: SherpaOnnx().transcribe(args.sherpa, audios, language),
    }
    print(f"{len(clips)} clips of {np.mean([clip.seconds for clip in clips]):.1f} s, {cores()} core(s)")
    scorer, first = Scorer(clips, Rules()), None
    for row in args.rows:
        started, texts = time.perf_counter(), systems[row]()
        milliseconds = 1000 * (time.perf_counter() - started) / len(clips)
        counts = scorer.align(texts, "multilingual", ["wer"]).counts["wer"]
        change = compare(first := first or counts, counts, scorer.groups(range(len(clips))))
        low, high = (100 * bound for bound in change["interval"] or (0, 0))
        difference = f"{100 * change['difference']:+.1f}, {low:+.1f} to {high:+.1f}"
        print(f"{row}: WER {100 * counts.rate:.1f} ({difference}), {milliseconds:.0f} ms a clip", flush=True)


if __name__ == "__main__":
    main()
