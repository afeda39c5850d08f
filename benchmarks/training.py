"""Our default training beside the usual recipe: clips a second, and WER in stock faster-whisper.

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

from whisper_adapt.commands.loading import Loader
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.export import export
from whisper_adapt.core.hardware import cores
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.eval.statistics import compare
from whisper_adapt.eval.stock import transcribe_stock
from whisper_adapt.eval.tables import percent, with_interval
from whisper_adapt.normalizers import Rules
from whisper_adapt.recipes.loader import load_recipe

# The usual recipe never trains on timestamps, so it is also scored without them. No loop is cut here.
DECODINGS = {
    "stock defaults": {},
    "greedy, no timestamps": {"beam_size": 1, "temperature": 0, "without_timestamps": True},
}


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
    parser.add_argument("--keep", type=Path, default=Path("runs/usual"))
    parser.add_argument("--out", type=Path, help="where to keep our run")
    args = parser.parse_args()

    checkpoint = find_checkpoint(args.model)
    settings = [f"data.path={args.corpus}", f"data.language={args.language}", f"model={args.model}"]
    with tempfile.TemporaryDirectory() as scratch:
        ours = args.out or Path(scratch) / "ours"
        command = Path(sys.executable).with_name("whisper-adapt")
        run(command, "train", *settings, f"train.epochs={args.epochs}", f"out={ours}")
        trained = json.loads((ours / "results.json").read_text(encoding="utf-8"))["train"]

        usual = [sys.executable, Path(__file__).with_name("usual_recipe.py"), args.corpus, "--model", checkpoint.name]
        usual += ["--language", args.language, "--precision", trained["precision"], "--threads", trained["threads"]]
        speed = json.loads(run(*usual, "--steps", args.steps).splitlines()[-1])["clips_per_second"]
        ratio = trained["clips_per_second"] / speed
        print(f"{trained['audio_seconds'] / trained['clips']:.1f} s a clip, {trained['precision']}, {cores()} threads")
        print(f"clips/s: usual {speed:.2f}, ours {trained['clips_per_second']:.2f} ({ratio:.1f}x)", flush=True)

        kept = args.keep / f"{args.corpus.name}-{Path(args.model).name}-{args.epochs}"
        if not (kept / "adapter").is_dir():
            run(*usual, "--epochs", args.epochs, "--adapter", kept / "adapter")
        if not (kept / "model").is_dir():
            export(checkpoint, kept / "adapter", kept / "model", "int8")
        loader = Loader(load_recipe(settings))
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
                f"change {with_interval(change.difference, change.interval, '+')}"
            )


if __name__ == "__main__":
    main()
