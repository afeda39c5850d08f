"""Live audio beside the same recording as a file: the WER of each, and how late the final segments come.

    OMP_NUM_THREADS=1 taskset -c 0 python benchmarks/live.py RUN [--minutes 5] [--ggml FOLDER] [--recording CORPUS]

The recording is the run's held-out clips, joined with gaps, or else the first of a corpus. It arrives in real time, on
a clock that skips the waits. A delay counts from the moment at which the audio that ends an utterance has arrived.
With --ggml, whisper.cpp decodes the same utterances, and its delay is the time that it takes for each.
"""

import argparse
import time
from bisect import bisect
from pathlib import Path

import numpy as np
import psutil
from support import held_out, join, wer

from whisper_adapt.convert.runtimes.whisper_cpp import command, fitted_options, run_whisper_cli
from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.pipeline.endpointing import Endpointer
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.vad import FRAME

TIMED_UTTERANCES = 8  # in whisper.cpp


class Speaker:
    """Iterating gives all the audio that has arrived, and moves the clock on if none has."""

    def __init__(self, audio):
        self.audio, self.skipped, self.started = audio, 0.0, None

    def now(self):
        return time.perf_counter() - self.started + self.skipped

    def __iter__(self):
        given, self.started = 0, time.perf_counter()
        while given < len(self.audio):
            self.skipped += max((given + FRAME) / SAMPLE_RATE - self.now(), 0)
            first, given = given, max(int(self.now() * SAMPLE_RATE), given + FRAME)
            yield self.audio[first:given]


def utterances_of(audio, fitted_seconds):
    """Each utterance, with the time at which it is known to have ended."""
    endpointer, found = Endpointer(fitted_seconds), []
    for end in range(FRAME, len(audio) + FRAME, FRAME):
        found += [(one, end / SAMPLE_RATE) for one in endpointer.feed(audio[end - FRAME : end])]
    return [*found, (endpointer.finish(), len(audio) / SAMPLE_RATE)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--recording", type=Path)
    parser.add_argument("--ggml", type=Path)
    parser.add_argument("--no-partials", dest="partials", action="store_false")
    args = parser.parse_args()

    if args.recording:
        clips = read_corpus(args.recording).clips[:1]
        audio = clips[0].read()
    else:
        clips = held_out(args.run, args.split)
        clips = clips[: int(np.searchsorted(np.cumsum([clip.seconds + 0.8 for clip in clips]), 60 * args.minutes))]
        audio, _ = join(clips)
    recognizer, language, said = Recognizer(args.run), clips[0].language, [" ".join(clip.text for clip in clips)]
    longest = recognizer.manifest.fitted_seconds
    utterances, speaker, texts, delays = utterances_of(audio, longest), Speaker(audio), [], {}
    origins, memory = [utterance.origin for utterance, _ in utterances], []
    for segment in recognizer.stream(speaker, language, partials=args.partials):
        if not segment.partial:
            number = bisect(origins, (segment.start + segment.end) / 2) - 1
            delays[number] = 1000 * (speaker.now() - utterances[number][1])
            texts.append(segment.text)
            memory.append(psutil.Process().memory_info().rss / 2**20)
    busy, (median, most) = 1 - speaker.skipped / speaker.now(), np.quantile([*delays.values()], [0.5, 0.9])
    print(f"{len(audio) / SAMPLE_RATE:.0f} s, {len(delays)} utterances; busy for {busy:.0%} of the time")
    print(f"Delay: median {median:.0f} ms, 90th percentile {most:.0f}, longest {max(delays.values()):.0f}")
    print("Most MB in each quarter:", *(f"{part.max():.0f}" for part in np.array_split(memory, 4)))
    from_file = recognizer.transcribe(audio, language).text
    print(f"WER: live {wer(said, [' '.join(texts)], language):.1f}, file {wer(said, [from_file], language):.1f}")

    sample = [one.audio for one, _ in utterances if one.speech and len(one.audio) <= longest * SAMPLE_RATE]
    for name, options in {"30 s windows": [], "audio_ctx": fitted_options(longest)}.items() if args.ggml else ():
        started, some = time.perf_counter(), sample[:TIMED_UTTERANCES]
        run_whisper_cli([*command(args.ggml, language), "--threads", "1", *options], some)
        print(f"whisper.cpp, {name}: {1000 * (time.perf_counter() - started) / len(some):.0f} ms an utterance")


if __name__ == "__main__":
    main()
