"""Our default training beside the usual recipe: clips a second, peak memory, and WER in stock faster-whisper.

    python benchmarks/training.py CORPUS --language en

The usual recipe is slow, so its adapter is kept in --keep and reused; only its speed is measured again,
on --steps steps, straight after ours.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from whisper_adapt.commands.export import export
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.core.hardware import cores
from whisper_adapt.core.tables import write_table
from whisper_adapt.core.window import SAMPLE_RATE, WINDOW_SECONDS
from whisper_adapt.data_prep.capitals import lower_capitals
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.data_prep.splits import assign_splits
from whisper_adapt.eval.report.tables import percent, with_interval
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.eval.statistics import compare
from whisper_adapt.eval.stock import transcribe_stock
from whisper_adapt.experiment.corpus import CorpusLoader
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.normalizers import Rules
from whisper_adapt.recipes.loader import load_recipe

# The usual recipe never trains on timestamps, so it is also scored without them. No loop is cut here.
DECODINGS = {
    "stock defaults": {},
    "greedy, no timestamps": {"beam_size": 1, "temperature": 0, "without_timestamps": True},
}

# `train`, which ends where the export would start.
TRAIN_ONLY = (
    "import sys; from whisper_adapt.commands.train import train; from whisper_adapt.experiment import run; "
    "run.export_models = lambda *_: sys.exit(); train(*sys.argv[1:])"
)


def write_joined(corpus, folder):
    """Each split's clips, joined into segments of nearly 30 s."""
    folder.mkdir()
    segments = [[]]
    for clip in sorted(lower_capitals(assign_splits(read_corpus(corpus).clips))[0], key=lambda clip: clip.split):
        last = segments[-1]
        if last and (clip.split != last[0].split or sum(c.seconds for c in (*last, clip)) > WINDOW_SECONDS):
            segments.append([])
        segments[-1].append(clip)
    rows = []
    for number, clips in enumerate(segments):
        name, text = f"{number}.flac", " ".join(clip.text for clip in clips)
        soundfile.write(folder / name, np.concatenate([clip.read() for clip in clips]), SAMPLE_RATE)
        rows.append({"file_name": name, "text": text, "split": clips[0].split})
    write_table(folder / "metadata.csv", rows)
    return folder


def run(*command):
    """In a process of its own, so that neither side inherits the other's allocator settings."""
    return subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--language", required=True)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--batch", type=int, default=8, help="the usual recipe's, where its own does not fit in memory")
    parser.add_argument("--joined", action="store_true", help="join the clips into segments of nearly 30 s")
    parser.add_argument("--speed-only", action="store_true", help="train both sides, but score neither")
    parser.add_argument("--keep", type=Path, default=Path("runs/usual"))
    parser.add_argument("--out", type=Path, help="where to keep our run")
    args = parser.parse_args()

    checkpoint = find_checkpoint(args.model)
    with tempfile.TemporaryDirectory() as scratch:
        corpus = write_joined(args.corpus, Path(scratch) / "joined") if args.joined else args.corpus
        settings = [f"data.path={corpus}", f"data.language={args.language}", f"model={args.model}"]
        ours = args.out or Path(scratch) / "ours"
        command = ["-c", TRAIN_ONLY] if args.speed_only else [Path(__file__).parents[1] / "train/lora.py"]
        run(sys.executable, *command, *settings, f"train.epochs={args.epochs}", f"out={ours}")
        trained = json.loads(RunFolder(ours).training.read_text(encoding="utf-8"))["train"]

        usual = [sys.executable, Path(__file__).with_name("usual_recipe.py"), corpus, "--model", checkpoint.name]
        usual += ["--language", args.language, "--precision", trained["precision"], "--threads", trained["threads"]]
        usual += ["--batch", args.batch]
        theirs = json.loads(run(*usual, "--steps", args.steps).splitlines()[-1])
        print(f"{trained['audio_seconds'] / trained['clips']:.1f} s a clip, {trained['precision']}, {cores()} threads")
        for key in ("clips_per_second", "peak_memory_mb"):
            ratio = trained[key] / theirs[key]
            print(f"{key}: usual {theirs[key]:.2f}, ours {trained[key]:.2f} ({ratio:.2f}x)", flush=True)
        if args.speed_only:
            return

        kept = args.keep / f"{args.corpus.name}{'-joined' * args.joined}-{Path(args.model).name}-{args.epochs}"
        if not (kept / "adapter").is_dir():
            run(*usual, "--epochs", args.epochs, "--adapter", kept / "adapter")
        if not (kept / "model").is_dir():
            export(kept / "adapter", out=kept / "model", base=checkpoint.name)
        loader = CorpusLoader(load_recipe(settings))
        clips = [clip for clip in loader.cut(loader.usable()).clips if clip.split == "test"]
        scorer = Scorer(clips, Rules())
        for name, options in DECODINGS.items():
            heard = kept / f"{name}.json"
            if not heard.is_file():
                heard.write_text(json.dumps(transcribe_stock(kept / "model", clips, **options)), encoding="utf-8")
            systems = json.loads(heard.read_text(encoding="utf-8")), transcribe_stock(ours / "model", clips, **options)
            first, second = (scorer.align(texts, "multilingual", ["wer"]).counts["wer"] for texts in systems)
            change = compare(first, second, scorer.groups(range(len(clips))))
            print(
                f"WER, {name}: usual {percent(first.rate)}, ours {percent(second.rate)}, "
                f"change {with_interval(change['difference'], change['interval'], '+')}"
            )


if __name__ == "__main__":
    main()
