"""`whisper-adapt transcribe SIZE` beside stock faster-whisper at its best settings, each as a whole command.

    python benchmarks/untuned.py DATA [--model small] [--clips 100] [--sets general-en apollo11]

Both run the same int8 files with the same beam size, once the model has been downloaded, converted and used. Each of
stock's settings is timed on a few clips, and the fastest then runs on all. It never samples again.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import soundfile
from scorecard import count_errors
from scorecard_sets import form_of
from serving import clip_settings, fastest, layouts, timed
from stock import Stock

from whisper_adapt.convert.exports import find_export
from whisper_adapt.core.hardware import cores
from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.eval.statistics import compare
from whisper_adapt.normalizers import Rules
from whisper_adapt.pipeline.options import BEAM_SIZE

SETS = {  # the corpora with their languages, and the shortest and longest clip in seconds
    "general-en": ({"general-en": "en"}, 2, 6),
    "accented-en": ({"accented-en": "en"}, 2, 6),
    "common-voice": ({f"common-voice/{code}": code for code in ("de", "it", "vi")}, 2, 6),
    "apollo11": ({"apollo11": "en"}, 0, 30),
    "ten-seconds": ({"general-en": "en", "accented-en": "en"}, 8, 12),
}


def draw_clips(name, args):
    corpora, shortest, longest = SETS[name]
    clips = [clip for corpus, code in corpora.items() for clip in form_of(args.data / corpus, args.form, code)]
    clips = [clip for clip in clips if shortest <= clip.seconds <= longest]
    return sorted(random.Random(0).sample(clips, min(len(clips), args.clips)), key=lambda clip: clip.language)


def write_files(clips, folder):
    files = [f"{folder}/{number}.flac" for number in range(len(clips))]
    for file, clip in zip(files, clips, strict=True):
        soundfile.write(file, clip.read(), SAMPLE_RATE)
    return files


def best_setting(export, files):
    stock = Stock(export, "en", BEAM_SIZE)
    for layout in layouts():
        stock.warm_up(*layout)
    return fastest(stock.clips, files, clip_settings(len(files)))


def run_ours(model, language, files):
    command = [Path(sys.executable).with_name("whisper-adapt"), "transcribe", model, *files, "--language", language]
    printed = subprocess.run([*command, "--format", "jsonl"], capture_output=True, check=True).stdout
    return [json.loads(line)["text"] for line in printed.splitlines()]


def run_stock(export, setting, language, files):
    command = [sys.executable, Path(__file__).with_name("stock.py"), export, language, *map(str, (BEAM_SIZE, *setting))]
    return json.loads(subprocess.check_output([*command, *files], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}))


def race(name, clips, files, model, export, setting):
    """Each language of a set takes a command of its own."""
    seconds, texts = [0.0, 0.0], [[], []]
    for language, group in groupby(zip(clips, files, strict=True), lambda pair: pair[0].language):
        own = [file for _, file in group]
        runs = timed(run_stock, export, setting, language, own), timed(run_ours, model, language, own)
        for side, (took, written) in enumerate(runs):
            seconds[side] += took
            texts[side] += written
    counts = [count_errors(name, clips, own) for own in texts]
    found = compare(*counts, Scorer(clips, Rules()).groups(range(len(clips))))
    interval = " to ".join(f"{100 * bound:+.1f}" for bound in found["interval"] or ()) or "no interval"
    print(
        f"{name}, {len(clips)} clips of {sum(clip.seconds for clip in clips) / len(clips):.1f} s: "
        f"stock {seconds[0]:.1f} s, ours {seconds[1]:.1f} s, {seconds[0] / seconds[1]:.1f}x; "
        f"WER {100 * counts[0].rate:.1f} and {100 * counts[1].rate:.1f} ({interval})",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--form", choices=["validation", "test"], default="test")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=[*SETS])
    parser.add_argument("--clips", type=int, default=1000, help="at most, of a set")
    parser.add_argument("--sample", type=int, default=16, help="clips on which stock's settings are tried")
    args = parser.parse_args()
    export, setting = find_export(args.model, "int8"), None
    for name in args.sets:
        with tempfile.TemporaryDirectory() as scratch:
            files = write_files(clips := draw_clips(name, args), scratch)
            if setting is None:
                run_ours(args.model, "en", files[:1])
                setting = best_setting(export, files[: args.sample])
                print(f"{args.model}, {cores()} cores; stock's workers, threads and batch: {setting}")
            race(name, clips, files, args.model, export, setting)


if __name__ == "__main__":
    main()
