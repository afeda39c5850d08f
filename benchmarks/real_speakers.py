"""Corpora of real speakers, and the texts from which a model is adapted to them without hearing them.

    python benchmarks/real_speakers.py DATA real [--sets coffee wake-words]

Each folder has a metadata.csv with a validation and a test split, as scorecard_sets.py cuts them.

    coffee        Picovoice's orders, with terms.csv and grammar.yaml
    wake-words    Picovoice's six terms, with terms.txt, and ordinary English for false alarms
    apollo11      the air-to-ground radio
    air-traffic   British radio, model-labelled by whisper-large-v3-turbo
"""

import argparse
import re
from dataclasses import replace
from pathlib import Path

import yaml
from scorecard_sets import form_of

from whisper_adapt.convert.exports import find_export
from whisper_adapt.core.tables import write_table
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.pipeline.recognizer import Recognizer

FORMS = "validation", "test"


def both_forms(corpus):
    return [replace(clip, split=form) for form in FORMS for clip in form_of(corpus, form)]


def coffee(data, out):
    """Picovoice's grammar has the form of its Rhino, in which [a, b] is a choice and $type:name is a slot."""
    context, choices = yaml.safe_load((data / "coffee-orders/grammar.yaml").read_text("utf-8"))["context"], {}

    def choice(match):
        return "{" + choices.setdefault(match[1], f"choice{len(choices)}") + "}"

    (expressions,) = context["expressions"].values()
    templates = [re.sub(r"\[(.*?)\]", choice, re.sub(r"\$(\w+):\w+", r"{\1}", one)) for one in expressions]
    slots = {name: options.split(", ") for options, name in choices.items()}
    (out / "grammar.yaml").write_text(yaml.safe_dump({"sentences": {"order": {"en": templates}}, "slots": slots}))
    rows = [{"term": term, "slot": slot} for slot, terms in context["slots"].items() for term in terms]
    write_table(out / "terms.csv", rows)
    return both_forms(data / "coffee-orders")


def wake_words(data, out):
    clips = both_forms(data / "wake-words")
    (out / "terms.txt").write_text("\n".join(sorted({clip.text for clip in clips})), "utf-8")
    return clips + both_forms(data / "general-en")


def apollo11(data, _):
    return [clip for clip in both_forms(data / "apollo11") if clip.columns["kind"] == "air-to-ground"]


def air_traffic(data, _):
    clips = [clip for clip in read_corpus(data / "radio-untranscribed").clips if clip.speaker == "atc-uk"]
    labels = Recognizer(find_export("turbo", "int8")).transcribe_all([clip.audio for clip in clips], "en")
    return [replace(clips[row], text=label.text, split=FORMS[row % 2]) for row, label in enumerate(labels)]


SETS = {"coffee": coffee, "wake-words": wake_words, "apollo11": apollo11, "air-traffic": air_traffic}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=[*SETS])
    args = parser.parse_args()
    for name in args.sets:
        (out := args.out / name).mkdir(parents=True)
        rows = [
            {"file_name": str(clip.audio.resolve()), "text": clip.text, "language": "en", "split": clip.split}
            for clip in SETS[name](args.data, out)
        ]
        write_table(out / "metadata.csv", rows)


if __name__ == "__main__":
    main()
