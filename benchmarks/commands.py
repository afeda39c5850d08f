"""The wall time of the commands that do not train, on a small and a large input, and whether they import torch.

    python benchmarks/commands.py RUN SMALL_CORPUS LARGE_CORPUS --language en

Each runs in a new process with an empty cache. A command is its Python function, after the start that --help shows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from whisper_adapt.core.audio import find_media
from whisper_adapt.core.tables import write_table
from whisper_adapt.data_prep.readers import read_corpus

PROGRAM = """
import atexit, sys
atexit.register(lambda: print("torch" in sys.modules, file=sys.stderr))
from whisper_adapt.commands.cli import main
main()
"""


def timed(label, *arguments, text=""):
    with tempfile.TemporaryDirectory() as scratch:
        command, started = [sys.executable, "-c", PROGRAM, *map(str, arguments)], time.perf_counter()
        environment = os.environ | {"WHISPER_ADAPT_CACHE": scratch}
        done = subprocess.run(command, input=text, capture_output=True, text=True, cwd=scratch, env=environment)
    assert done.returncode == 0, done.stderr
    torch = ", with torch" * (done.stderr.splitlines()[-1] == "True")
    print(f"{time.perf_counter() - started:6.2f} s  {arguments[0]} {label}{torch}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("corpora", type=Path, nargs=2)
    parser.add_argument("--language", required=True, help="of rows that name none")
    args = parser.parse_args()
    run = args.run.resolve()

    timed("", "--help")
    timed("", "cache")
    timed("", "fetch", "model=tiny")
    timed("", "export", run, "--out", "out")
    timed("one clip", "transcribe", run, find_media(args.corpora[0].resolve())[0])
    for corpus, copies in zip(map(Path.resolve, args.corpora), (1, 100), strict=True):
        clips, settings = read_corpus(corpus)[0], (f"data.path={corpus}", f"data.language={args.language}")
        size = f"{len(clips)} clips, {sum(clip.seconds for clip in clips) / 60:.0f} min"
        timed(size, "check", *settings)
        timed(size, "prepare", *settings, "out=out")
        timed(size, "transcribe", run, corpus)
        texts = [f"{clip.text} {copy}" for copy in range(copies) for clip in clips]
        timed(f"{len(texts)} lines", "normalize", "aviation", text="\n".join(texts))
        with tempfile.TemporaryDirectory() as scratch:
            pairs = ({"reference": text, "hypothesis": text[3:]} for text in texts)
            write_table(table := Path(scratch) / "pairs.csv", pairs)
            timed(f"{len(texts)} pairs", "score", table)


if __name__ == "__main__":
    main()
