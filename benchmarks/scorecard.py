"""Train the defaults on four kinds of data, and score each model on its own speech and on much else.

    python benchmarks/scorecard.py DATA [--form validation] [--rows accented-en] [--against CARD] [KEY=VALUE ...]

Each cell is our recognizer's figure, and then stock faster-whisper's on the same export. A + or a - after an error rate
means that it is significantly higher or lower than the base model's, or with --against than the same cell's in an
earlier card. KEY=VALUE settings go to every training. Choose settings on the validation form, never on the test form.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scorecard_sets import common_sets, form_of, training_settings
from support import held_out

from whisper_adapt.convert.exports import find_export
from whisper_adapt.core.files import write_json
from whisper_adapt.eval.counts import Counts
from whisper_adapt.eval.decoding import CorpusDecoder
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.eval.statistics import compare
from whisper_adapt.eval.stock import transcribe_stock
from whisper_adapt.eval.untranscribed import scored_texts
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.normalizers import Rules, get_normalizer
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.options import BEAM_SIZE

ROWS = "accented-en", "spelled-en", "mboshi", "coffee-orders"
RECOGNIZERS = "ours", "stock"
# Where a set's references spell numbers out, or write them as digits, the normalizer must forgive the other form.
NORMALIZERS = dict.fromkeys(("spelled-en", "coffee-orders", "apollo11"), "aviation")
ORDER_RULES = Rules(replacements={"oz": "ounce"})
SENTENCE = re.compile(r"[A-Z].*[.?!]")


def train(row, args):
    """Return the run, and the seconds of the whole command. Its cache starts empty, unless --cache names one."""
    with tempfile.TemporaryDirectory() as cache:
        settings = [*training_settings(row, args.data, args.out), f"model={args.model}", f"eval.split={args.form}"]
        command = [Path(sys.executable).with_name("whisper-adapt"), "train", *settings, *args.settings]
        environment, started = os.environ | {"WHISPER_ADAPT_CACHE": str(args.cache or cache)}, time.perf_counter()
        subprocess.run([*command, f"out={args.out / row}"], env=environment, stdout=sys.stderr, check=True)
    return RunFolder(args.out / row), time.perf_counter() - started


def own_set(row, run, args):
    """The real speech that a row's model is for."""
    if row == "coffee-orders":
        return form_of(args.data / row, args.form)
    stand_ins = Manifest.read(run.model).stand_ins
    return [replace(clip, stand_in=stand_ins.get(clip.language, "")) for clip in held_out(run.path, args.form)]


def transcribe(model, clips, name, recognizers):
    """Each recognizer's hypotheses. Stock has its defaults, but never samples."""
    ours = scored_texts(clips, CorpusDecoder.load(name, model, BEAM_SIZE).decode(clips))
    if "stock" not in recognizers:
        return {"ours": ours}
    return {"ours": ours, "stock": transcribe_stock(model, clips, beam_size=BEAM_SIZE, temperature=0)}


def count_errors(name, clips, hypotheses):
    """Each clip's errors and length: in words; in characters for Mboshi; or 1 for an order that lacks a value."""
    normalizer, metric = NORMALIZERS.get(name, "multilingual"), "cer" if name == "mboshi" else "wer"
    if name != "coffee-orders":
        return Scorer(clips, Rules()).align(hypotheses, normalizer, [metric]).counts[metric]
    normalize = get_normalizer(normalizer, "en", ORDER_RULES)
    missed = [
        any(f" {normalize(term)} " not in f" {normalize(text)} " for term in clip.columns["terms"].split("|"))
        for clip, text in zip(clips, hypotheses, strict=True)
    ]
    return Counts(np.array([(wrong, 0, 0, 1) for wrong in missed]))


def error_cell(name, clips, hypotheses, earlier):
    figures = []
    for recognizer in hypotheses:
        counts, mark = count_errors(name, clips, hypotheses[recognizer]), ""
        if earlier and recognizer in earlier:
            groups = Scorer(clips, Rules()).groups(range(len(clips)))
            verdict = compare(count_errors(name, clips, earlier[recognizer]), counts, groups)["verdict"]
            mark = {"worse": "+", "better": "-"}.get(verdict, "")
        figures.append(f"{100 * counts.rate:.1f}{mark}")
    return " / ".join(figures)


def punctuated(clips, hypotheses):
    """Of the references that start with a capital and end a sentence, the percentage whose hypotheses do too."""
    sentences = [text for clip, text in zip(clips, hypotheses, strict=True) if SENTENCE.fullmatch(clip.text)]
    return round(100 * sum(bool(SENTENCE.fullmatch(text)) for text in sentences) / len(sentences))


def column(model, card, sets, against):
    """One model's cells, by the table's line."""
    cells, texts = {}, card[model]["hypotheses"]
    earlier = against.get(model, {}) if against else {} if model == "base" else card["base"]
    for name, hypotheses in texts.items():
        if name == "noise alone":
            cells["Words on noise alone"] = " / ".join(str(len(" ".join(own).split())) for own in hypotheses.values())
        else:
            unit = {"mboshi": "CER", "coffee-orders": "orders missed"}.get(name, "WER")
            before = earlier.get("hypotheses", {}).get(name)
            cells[f"{name}, {unit} %"] = error_cell(name, sets[name], hypotheses, before)
    shares = (punctuated(sets["general-en"], own) for own in texts["general-en"].values())
    cells["Punctuated sentences, %"] = " / ".join(map(str, shares))
    if "seconds" in card[model]:
        cells["Seconds: training, command"] = "{:.0f}, {:.0f}".format(*card[model]["seconds"])
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=lambda name: Path(name).resolve(), help="the folder of corpora")
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--form", choices=("test", "validation"), default="test")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--model", default="tiny")
    parser.add_argument(
        "--out", type=lambda name: Path(name).resolve(), default=time.strftime("build/card-%m%d-%H%M%S")
    )
    parser.add_argument("--against", type=Path, help="an earlier card, whose base model's hypotheses are reused")
    parser.add_argument("--cache", type=Path, help="a cache to train with, which shortens the commands")
    parser.add_argument("--no-stock", action="store_true", help="score our recognizer alone, in half the time")
    args = parser.parse_intermixed_args()
    recognizers = RECOGNIZERS[:1] if args.no_stock else RECOGNIZERS

    about = {"form": args.form, "model": args.model}
    earlier = json.loads((args.against / "card.json").read_text("utf-8")) if args.against else about | {"models": {}}
    if not about.items() <= earlier.items():
        parser.error(f"{args.against} is of another form or model")
    against = earlier["models"]
    args.out.mkdir(parents=True)
    common, base = common_sets(args.data, args.form), find_export(args.model, "int8")
    sets, card = {}, {"base": {"hypotheses": {}}}
    for row in args.rows:
        run, seconds = train(row, args)
        sets[row] = own_set(row, run, args)
        hypotheses = {
            name: transcribe(run.model, clips, row, recognizers) for name, clips in {row: sets[row], **common}.items()
        }
        card[row] = {"hypotheses": hypotheses, "seconds": [run.read_results()["train"]["seconds"], seconds]}
    sets |= common
    for name, clips in sets.items():
        known = against.get("base", {}).get("hypotheses", {}).get(name)
        card["base"]["hypotheses"][name] = (
            known if known and set(recognizers) <= set(known) else transcribe(base, clips, "base", recognizers)
        )
    write_json(args.out / "card.json", about | {"models": card})

    columns = [column(model, card, sets, against) for model in card]
    lines = dict.fromkeys(line for cells in columns for line in cells)
    print(f"{args.model}, {args.form} form: {' / '.join(recognizers)}. The card is in {args.out}.\n")
    print("| |", " | ".join(card), "|\n|" + "---|" * (len(card) + 1))
    for line in lines:
        print(f"| {line} |", " | ".join(cells.get(line, "") for cells in columns), "|")


if __name__ == "__main__":
    main()
