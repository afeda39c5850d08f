"""`prepare` on real clips joined into one recording with an untimed transcript: words in the right segment, and speed.

    python benchmarks/alignment.py CORPUS --language en [--faults]

A word is in the right segment if the segment that holds it covers the clip that the word came from; for a
segment that ends inside a clip, the word's place is estimated from its position in that clip's speech.
Words that are dropped count as wrong.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import LCSseq

from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.pipeline.vad import find_speech

SLACK = 0.25  # seconds


def join(clips, minutes, seed, faults):
    """The audio; the transcript's lines, each with the time of every word (None if unspoken); untranscribed spans."""
    rng = np.random.default_rng(seed)
    audio, lines, strays, now = [], [], [], 0.0
    for number, clip in enumerate(clips):
        if now > 60 * minutes:
            break
        words, sound = clip.text.split(), clip.read()
        if faults and 60 <= number < 68:  # a paragraph that the speaker skipped
            lines.append((words, None))
            continue
        speech = find_speech(sound) or [(0, clip.seconds)]
        start, end = now + speech[0][0], now + speech[-1][1]
        if faults and (number < 12 or 100 <= number < 108):  # an introduction and a paragraph that nobody wrote down
            strays.append((start, end))
        else:
            lines.append((words, start + (end - start) * (np.arange(len(words)) + 0.5) / len(words)))
        gap = 90 if faults and number in (40, 120) else rng.uniform(0.1, 1.5)
        audio += [sound, rng.normal(0, 3e-4, int(gap * SAMPLE_RATE)).astype(np.float32)]
        now += (len(audio[-2]) + len(audio[-1])) / SAMPLE_RATE
    return np.concatenate(audio), lines, strays


def judge(rows, lines, strays):
    """The share of spoken words in the right segment; unspoken words and untranscribed seconds that are trained on."""
    truth = [(w.lower().strip("."), None if t is None else t[n]) for words, t in lines for n, w in enumerate(words)]
    placed = [(word.lower().strip("."), row) for row in rows for word in row["text"].split()]
    right = unspoken = 0
    for a, b, size in LCSseq.editops([w for w, _ in truth], [w for w, _ in placed]).as_matching_blocks():
        for (_, when), (_, row) in zip(truth[a : a + size], placed[b : b + size], strict=True):
            right += when is not None and float(row["start"]) - SLACK <= when <= float(row["end"]) + SLACK
            unspoken += when is None and row["split"] != "test"
    trained = [(float(row["start"]), float(row["end"])) for row in rows if row["split"] != "test"]
    stray = sum(max(0, min(end, last) - max(start, first)) for start, end in strays for first, last in trained)
    return right / sum(when is not None for _, when in truth), unspoken, stray


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--language", required=True)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--reverse", action="store_true", help="take the clips from the corpus's end")
    parser.add_argument("--faults", action="store_true", help="add an introduction, skipped paragraphs and silences")
    parser.add_argument("--unpunctuated", action="store_true", help="write the transcript with no sentence ends")
    args = parser.parse_args()

    clips = read_corpus(args.corpus)[0][:: -1 if args.reverse else 1]
    audio, lines, strays = join(clips, args.minutes, args.seed, args.faults)
    sentences = (" ".join(words) for words, _ in lines)
    text = " ".join(s if args.unpunctuated or s[-1] in ".?!" else f"{s}." for s in sentences)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        soundfile.write(folder / "talk.flac", audio, SAMPLE_RATE)
        (folder / "talk.txt").write_text(text, encoding="utf-8")
        command = [Path(sys.executable).with_name("whisper-adapt"), "prepare", f"data.path={folder / 'talk.flac'}"]
        command += [f"data.language={args.language}", f"model={args.model}", f"out={folder / 'out'}"]
        command.append("data.stand_in=auto")
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - started
        with (folder / "out/metadata.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
    right, unspoken, stray = judge(rows, lines, strays)
    length = len(audio) / SAMPLE_RATE
    print(f"{length / 60:.1f} min in {seconds:.0f} s ({length / seconds:.0f}x real time), {len(rows)} segments")
    print(f"{right:.1%} of words in the right segment")
    if args.faults:
        print(f"trained on: {unspoken} unspoken words, {stray:.1f} s of untranscribed speech")


if __name__ == "__main__":
    main()
