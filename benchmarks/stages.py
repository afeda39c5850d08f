"""The seconds that each stage of one `train` takes, with an empty cache.

python benchmarks/stages.py recipe=cockpit model=tiny
"""

import os
import sys
import tempfile
import time
from collections import Counter
from pkgutil import resolve_name

STAGES = {
    "synthesis": "experiment.corpus:CorpusLoader.synthesize",
    "reading and checking": "experiment.corpus:CorpusLoader.usable",
    "aligning": "experiment.corpus:CorpusLoader.cut",
    "importing torch, and the trial step": "experiment.job:_check_device",
    "choosing and synthesizing replay": "experiment.run:choose_replay",
    "the teacher's labels": "experiment.run:_label",
    "training and validation": "experiment.run:train_weights",
    "export and its check": "experiment.run:export_models",
    "decoding": "eval.decoding:CorpusDecoder._decode",
    "corrector": "train.correctors.selection:CorrectorSelection.add_to",
    "scores": "experiment.run:score_models",
    "reports": "experiment.run_folder:RunFolder.finish",
}
seconds, running = Counter(), ["the rest"]


def clock(name, place):
    """Charge a function's time to a stage, less that of the stages within it."""
    module, _, path = place.partition(":")
    *owners, attribute = path.split(".")
    owner = resolve_name(f"whisper_adapt.{module}:{'.'.join(owners)}")
    function = getattr(owner, attribute)

    def clocked(*arguments, **options):
        own = f"{name}: {arguments[0].name}" if name == "decoding" else name
        running.append(own)
        started = time.perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            running.pop()
            seconds[own] += (taken := time.perf_counter() - started)
            seconds[running[-1]] -= taken

    setattr(owner, attribute, clocked)


def main():
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WHISPER_ADAPT_CACHE"] = scratch
        for name, place in STAGES.items():
            clock(name, place)
        resolve_name("whisper_adapt.commands.train:train")(f"out={scratch}/run", *sys.argv[1:])
    seconds["the rest"] += time.perf_counter() - started
    for name, own in [*seconds.most_common(), ("all", seconds.total())]:
        print(f"{own:7.1f} s  {name}")


if __name__ == "__main__":
    main()
