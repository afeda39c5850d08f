"""Whether the cues of long English recordings fit a screen, and start with their speech.

    whisper-adapt transcribe tiny CORPUS/audio --language en --format srt --out SUBTITLES
    python benchmarks/subtitles.py CORPUS SUBTITLES [--seconds 60]

A word's true time is that of wav2vec 2.0's forced alignment of the reference, in the first seconds of each recording.
"""

import argparse
import re
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import pysubs2

from whisper_adapt.convert.exports import find_export
from whisper_adapt.data_prep.align.forced import align_by_force
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.pipeline.recognizer import Recognizer


def plain(word):
    return re.sub(r"\W", "", word.lower())


def start_errors(cues, true_words):
    """For each cue whose first word is right, its start less that word's."""
    words = [
        (plain(word), cue.start / 1000 if not n else None)
        for cue in cues
        for n, word in enumerate(cue.plaintext.split())
    ]
    matcher = SequenceMatcher(None, [word for word, _ in words], [plain(one.text) for one in true_words], False)
    pairs = ((a + n, b + n) for a, b, size in matcher.get_matching_blocks() for n in range(size))
    return [words[ours][1] - true_words[true].start for ours, true in pairs if words[ours][1] is not None]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("subtitles", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()

    aligner = Recognizer(find_export("facebook/wav2vec2-base-960h", "int8"))
    backend, every, errors = aligner.family.backend((), aligner.options, many=False), [], []
    for clip in read_corpus(args.corpus).clips:
        every += (cues := pysubs2.load(args.subtitles / f"{clip.audio.stem}.srt"))
        true_words = align_by_force(replace(clip, end=args.seconds), backend, aligner.family.alphabet).words
        errors += start_errors([cue for cue in cues if cue.start < 1000 * args.seconds], true_words)
    lines = [cue.plaintext.splitlines() for cue in every]
    fits = [
        len(own) <= 2 and max(map(len, own)) <= 42 and cue.duration <= 7000
        for cue, own in zip(every, lines, strict=True)
    ]
    marked = np.mean([own[-1].rstrip("\"'")[-1] in ".?!,;:" for own in lines])
    print(f"{sum(fits)} of {len(every)} cues fit, and {marked:.0%} end at a punctuation mark")
    median, most = np.quantile(np.abs(errors), [0.5, 0.9])
    print(f"{len(errors)} starts are off by {median:.2f} s at the median, and {most:.2f} at the 90th percentile")
    print(f"Their median is {np.median(errors):+.2f} s")


if __name__ == "__main__":
    main()
