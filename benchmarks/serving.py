"""Our recognizer beside stock faster-whisper at its best settings, on one export, beam size and set of files.

    python benchmarks/serving.py RUN [--clips 200] [--minutes 5]

Each of stock's settings is timed on a few clips, and the fastest then runs on all. Reading the files is timed, and
loading the model is not. Stock never samples again, which could only slow it.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from stock import Stock
from support import held_out, join, wer
from threadpoolctl import threadpool_limits

from whisper_adapt.core.hardware import cores
from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.pipeline.options import BEAM_SIZE
from whisper_adapt.pipeline.recognizer import Recognizer


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def layouts():
    """The ways in which stock can share out the cores: workers, and threads for each."""
    return sorted({(cores(), 1), (max(1, cores() // 2), min(2, cores())), (1, cores())})


def clip_settings(sample):
    """Each layout, without batches and with the sample in one batch for each core."""
    return [(*layout, batch) for layout, batch in product(layouts(), (0, sample // cores()))]


def one_blas_thread():
    """The BLAS threads of stock's features would spin against its model's."""
    return threadpool_limits(1, "blas")


def fastest(stock, sample, settings):
    with one_blas_thread():
        return min(settings, key=lambda setting: timed(stock, sample, *setting)[0]) if settings[1:] else settings[0]


def race(title, unit, amount, references, language, ours, stock, settings, sample, whole):
    """Find stock's best setting on the sample, then time both sides on the whole."""
    best = fastest(stock, sample, settings)
    with one_blas_thread():
        stock_seconds, stock_texts = timed(stock, whole, *best)
    our_seconds, our_texts = timed(ours, whole)
    print(
        f"{title}: stock {amount / stock_seconds:.2f} (workers, threads, batch: {best}), "
        f"ours {amount / our_seconds:.2f} {unit}, {stock_seconds / our_seconds:.1f}x; "
        f"WER {wer(references, stock_texts, language):.1f} and {wer(references, our_texts, language):.1f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--beam-size", type=int, default=BEAM_SIZE)
    parser.add_argument("--clips", type=int, default=1000, help="at most, of 2 to 6 s")
    parser.add_argument("--alone", type=int, default=40, help="of those, to decode one at a time")
    parser.add_argument("--sample", type=int, default=16, help="of those, on which stock's settings are tried")
    parser.add_argument("--minutes", type=float, default=5, help="of joined clips")
    args = parser.parse_args()

    every = held_out(args.run, args.split)
    clips = [clip for clip in every if 2 <= clip.seconds <= 6]
    clips = [clips[index] for index in np.random.default_rng(0).permutation(len(clips))[: args.clips]]
    files, texts, language = [str(clip.audio) for clip in clips], [clip.text for clip in clips], clips[0].language
    print(f"{len(clips)} clips of {np.mean([clip.seconds for clip in clips]):.1f} s, {cores()} cores")
    recognizer, stock = Recognizer(args.run, args.beam_size), Stock(args.run / "model", language, args.beam_size)
    for layout in {*layouts(), *((1, threads) for _, threads in layouts())}:
        stock.warm_up(*layout)
    for many in (False, True):
        recognizer.family.backend([language], recognizer.options, many=many).warm_up()

    def in_bulk(files):
        return [transcript.text for transcript in recognizer.transcribe_all(files, language)]

    def one_by_one(files):
        return [recognizer.transcribe(file, language).text for file in files]

    settings = clip_settings(args.sample)
    race("many", "clips/s", len(files), texts, language, in_bulk, stock.clips, settings, files[: args.sample], files)
    few, settings = files[: args.alone], [(1, threads, 0) for _, threads in layouts()]
    race("alone", "clips/s", len(few), texts[: len(few)], language, one_by_one, stock.clips, settings, few[:4], few)

    joined = every[: int(np.searchsorted(np.cumsum([clip.seconds + 0.8 for clip in every]), 60 * args.minutes))]
    audio, _ = join(joined)
    with tempfile.TemporaryDirectory() as scratch:
        soundfile.write(file := f"{scratch}/long.flac", audio, SAMPLE_RATE)
        amount, reference = len(audio) / SAMPLE_RATE, [" ".join(clip.text for clip in joined)]
        settings, ours = [(1, cores(), batch) for batch in (4, 16)], lambda name: in_bulk([name])
        race("long", "x real time", amount, reference, language, ours, stock.long, settings, file, file)


if __name__ == "__main__":
    main()
