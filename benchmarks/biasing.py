"""Terms that are boosted in the beam search and then matched word for word: the method that term mode does without.

    python benchmarks/biasing.py RUN CORPUS [--snr -5] [--weights 1 2]

It scores the corpus's test split in the run's `eval.noise`, on the mixtures that `evaluate` gives the other methods.
"""

import argparse
from pathlib import Path

from whisper_adapt.data_prep.augment.noise import Noise
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.eval.decoding import CorpusDecoder
from whisper_adapt.eval.terms import false_alarms, macro_scores
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.pipeline.matching import Matchers
from whisper_adapt.pipeline.scorers.terms import TermList


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--snr", type=float, default=-5)
    parser.add_argument("--weights", type=float, nargs="+", default=[1, 2])
    args = parser.parse_args()

    settings = RunFolder(args.run).read_recipe().eval
    decoder = CorpusDecoder.load("boosted", args.run, settings.beam_size, Noise.load(settings.noise))
    clips = [clip for clip in read_corpus(args.corpus).clips if clip.split == "test"]
    matchers = Matchers(decoder.recognizer.vocabulary)
    said = [matchers[clip.language].find(clip.text) for clip in clips]
    for weight in args.weights:
        transcripts = decoder.steered(TermList(matchers.terms, weight)).decode(clips, args.snr)
        answers = [matchers[clip.language].find(one.text) for clip, one in zip(clips, transcripts, strict=True)]
        alarms, f1 = false_alarms(said, answers), macro_scores(said, answers)["f1"]
        print(f"weight {weight:g}: F1 {100 * f1:.1f}, {alarms['count']} of {alarms['of']} false alarms", flush=True)


if __name__ == "__main__":
    main()
