"""`score` on many synthetic pairs beside jiwer with Whisper's English normalizer, and `normalize`'s start-up."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from whisper_adapt.core.tables import write_table
from whisper_adapt.pipeline.grammar import Phrases
from whisper_adapt.recipes.loader import load_recipe

COMMAND = str(Path(sys.executable).with_name("whisper-adapt"))
WRITTEN = ["FL350", "27L", "118.7", "4,500 ft", "QNH 1013", "D-AIBC", "uh", "the", "to", "sled"]


def seconds(*arguments):
    started = time.perf_counter()
    subprocess.run([COMMAND, *arguments], input=b"FL350\n", stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100_000)
    rng, phrases = random.Random(0), Phrases.load(load_recipe(["recipe=cockpit"]).synth.phrases)
    rows = [
        {
            "reference": sentence.text,
            "hypothesis": " ".join(rng.choice(WRITTEN) if rng.random() < 0.2 else w for w in sentence.text.split()),
            "language": sentence.language,
        }
        for sentence in islice(phrases.draw(rng), parser.parse_args().pairs)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        write_table(table := Path(scratch) / "pairs.csv", rows)
        ours = seconds("score", str(table), "--normalizer", "aviation", "--json")

    started, english = time.perf_counter(), EnglishTextNormalizer()
    sides = [[english(row[side]) for row in rows] for side in ("reference", "hypothesis")]
    jiwer.wer(*sides), jiwer.cer(*sides)
    peer = time.perf_counter() - started
    print(f"{len(rows)} pairs: score {ours:.1f} s; jiwer with `english` {peer:.1f} s ({peer / ours:.1f}x)")
    print(f"normalize, median of 9: {sorted(seconds('normalize', 'aviation') for _ in range(9))[4]:.2f} s")


if __name__ == "__main__":
    main()
