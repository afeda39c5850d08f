"""A corpus and a vocabulary from Asterisk's Italian prompts, for checking term mode on a real person.

    apt-get download asterisk-core-sounds-it asterisk-core-sounds-it-g722
    for package in asterisk-core-sounds-it*.deb; do dpkg -x "$package" unpacked; done
    python benchmarks/asterisk.py unpacked asterisk

The prompts are spoken by Carlo Flora, under CC BY 3.0. Three in ten go to validation, and the rest to test.
"""

import argparse
import gzip
import re
from pathlib import Path

import av
import numpy as np
import soundfile

from whisper_adapt.core.tables import write_table
from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.data_prep.splits import position
from whisper_adapt.pipeline.matching import Matcher
from whisper_adapt.pipeline.vocabulary import Term

TERMS = "conferenza messaggio cancelletto chiamata volume password operatore interno asterisco cartella"
MAX_SECONDS = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("unpacked", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    matchers = [Matcher([Term(term)], "it") for term in TERMS.split()]
    sounds = args.unpacked / "usr/share/asterisk/sounds/it_IT_m_Carlo"
    listing = args.unpacked / "usr/share/doc/asterisk-core-sounds-it/core-sounds-it.txt.gz"
    args.out.mkdir()
    rows = []
    for name, text in re.findall(r"(?m)^([\w/-]+): *(.+?)\s*$", gzip.decompress(listing.read_bytes()).decode()):
        several = sum(bool(matcher.find(text)) for matcher in matchers) > 1
        if several or len(text.split()) < 2 or re.search(r"[\[(<]", text) or not (sounds / f"{name}.g722").is_file():
            continue
        with av.open(sounds / f"{name}.g722", format="g722") as container:
            audio = np.concatenate([frame.to_ndarray()[0] for frame in container.decode()])
        if len(audio) <= MAX_SECONDS * SAMPLE_RATE:
            soundfile.write(args.out / (file := f"{len(rows)}.flac"), audio, SAMPLE_RATE)
            split = "validation" if position(name) < 0.3 else "test"
            rows.append({"file_name": file, "text": text, "language": "it", "split": split})
    write_table(args.out / "metadata.csv", rows)
    (args.out / "terms.txt").write_text("\n".join(TERMS.split()), encoding="utf-8")


if __name__ == "__main__":
    main()
