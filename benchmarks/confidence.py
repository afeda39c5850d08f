"""How well the confidences of words tell the wrong ones from the right.

whisper-adapt transcribe MODEL CORPUS/audio --format jsonl --word-times > WORDS
python benchmarks/confidence.py CORPUS WORDS
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from sklearn.metrics import roc_auc_score

from whisper_adapt.data_prep.readers import read_corpus


def plain(words):
    return [re.sub(r"\W", "", word.lower()) for word in words]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("words", type=Path)
    args = parser.parse_args()

    said, right, sure = {clip.audio.stem: clip.text for clip in read_corpus(args.corpus).clips}, [], []
    for line in map(json.loads, args.words.read_text("utf-8").splitlines()):
        words = [word for segment in line["segments"] for word in segment["words"]]
        edits = Levenshtein.editops(plain(word["word"] for word in words), plain(said[Path(line["file"]).stem].split()))
        wrong = {edit.src_pos for edit in edits if edit.tag != "insert"}
        right += [place not in wrong for place in range(len(words))]
        sure += [word["confidence"] for word in words]
    right, lowest = np.array(right), np.argsort(sure)[: len(sure) // 10]
    print(f"{right.mean():.1%} of {len(right)} words are right, and their mean confidence is {np.mean(sure):.2f}")
    found = (~right[lowest]).sum() / (~right).sum()
    print(f"AUROC {roc_auc_score(right, sure):.2f}; the least confident tenth has {found:.0%} of the wrong ones")


if __name__ == "__main__":
    main()
