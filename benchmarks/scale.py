"""Peak memory of `train` at 1, 10 and 100 hours, and the time of `check` on 100,000 rows.

    python benchmarks/scale.py CORPUS --language en

Rows are different stretches of a few 16-bit WAV files that are joined from the corpus, so that each is really
read. The batch size is fixed, as the default grows with the corpus. Training is stopped --seconds after its first
progress line.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import soundfile

from whisper_adapt.core.tables import write_table
from whisper_adapt.core.window import SAMPLE_RATE
from whisper_adapt.data_prep.readers import read_corpus

COMMAND = str(Path(sys.executable).with_name("whisper-adapt"))
ROW_SECONDS = 3.6  # a thousand rows an hour
FILES = 20


def write_rows(folder, clips, hours):
    texts, rng = cycle(clip.text for clip in clips), np.random.default_rng(0)
    length = soundfile.info(folder / "0.wav").duration
    rows = (
        {"file": f"{row % FILES}.wav", "start": f"{start:.4f}", "end": f"{start + ROW_SECONDS:.4f}", "text": text}
        | {"speaker": f"s{row // 20}"}
        for row, (start, text) in enumerate(zip(rng.uniform(0, length - 4, 1000 * hours), texts, strict=False))
    )
    write_table(table := folder / f"{hours}h.csv", rows)
    return table


def peak_while_training(settings, seconds):
    """The most memory that the process holds, in MB, until it has trained for a while."""
    process = subprocess.Popen([COMMAND, "train", *settings], stderr=subprocess.PIPE, text=True)
    assert any(line.startswith("Training [") for line in process.stderr), "training did not start"
    peak, until = 0, time.monotonic() + seconds
    while time.monotonic() < until:
        peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.1)
    status = Path(f"/proc/{process.pid}/status")
    if status.exists():  # Linux also knows the peak before training
        peak = 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    process.kill()
    return peak / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--language", required=True)
    parser.add_argument("--seconds", type=float, default=5)
    args = parser.parse_args()
    clips = read_corpus(args.corpus)[0][:200]
    sounds, language = [clip.read() for clip in clips], f"data.language={args.language}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(FILES):
            soundfile.write(folder / f"{number}.wav", np.concatenate(sounds[number:] + sounds[:number]), SAMPLE_RATE)
        tables = {hours: write_rows(folder, clips, hours) for hours in (1, 10, 100)}
        started = time.perf_counter()
        subprocess.run([COMMAND, "check", f"data.path={tables[100]}", language], capture_output=True)
        print(f"check, 100,000 rows: {time.perf_counter() - started:.0f} s", flush=True)
        for hours, table in tables.items():
            settings = [
                f"data.path={table}",
                language,
                "data.skip_broken=true",
                "model=tiny",
                "train.style=corpus",  # or the whole corpus would be read before training starts
                "train.batch_size=16",
                f"out={folder / str(hours)}",
            ]
            print(f"train, {hours} h: {peak_while_training(settings, args.seconds):.0f} MB", flush=True)


if __name__ == "__main__":
    main()
