"""A vocabulary and a grammar from Picovoice's coffee orders, for adapting to them from text alone.

    python benchmarks/coffee.py DATA/coffee-orders coffee

Picovoice's grammar has the form of its Rhino, in which [a, b] is a choice and $type:name is a slot.
"""

import argparse
import re
from pathlib import Path

import yaml

from whisper_adapt.core.tables import write_table


def convert(grammar, out):
    context, choices = yaml.safe_load(grammar.read_text("utf-8"))["context"], {}

    def choice(match):
        return "{" + choices.setdefault(match[1], f"choice{len(choices)}") + "}"

    (expressions,) = context["expressions"].values()
    templates = [re.sub(r"\[(.*?)\]", choice, re.sub(r"\$(\w+):\w+", r"{\1}", one)) for one in expressions]
    slots = {name: options.split(", ") for options, name in choices.items()}
    out.mkdir(parents=True)
    (out / "grammar.yaml").write_text(yaml.safe_dump({"sentences": {"order": {"en": templates}}, "slots": slots}))
    rows = [{"term": term, "slot": slot} for slot, terms in context["slots"].items() for term in terms]
    write_table(out / "terms.csv", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    convert(args.corpus / "grammar.yaml", args.out)
