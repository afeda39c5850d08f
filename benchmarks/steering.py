"""What text and terms in the beam search gain and cost, with an untuned model.

    pip install wordfreq
    python benchmarks/steering.py DATA [--model tiny] [--form validation]

The text is 800 orders from the coffee grammar. A list of terms holds the rare words of three minutes of an audiobook,
filled up with other rare words. A word is rare if it is not among the 5,000 commonest, and an
inserted word is an error on the list if it is on the list.
"""

import argparse
import random
from collections import Counter
from dataclasses import replace
from itertools import combinations, groupby, product
from pathlib import Path

import jiwer
import wordfreq
from scorecard import count_errors
from scorecard_sets import draw_orders, form_of, utterances_of
from serving import timed

from whisper_adapt.convert.exports import find_export
from whisper_adapt.core.window import FULL_FRAMES, PRINTABLE_TOKENS
from whisper_adapt.data_prep.augment.noise import Noise
from whisper_adapt.eval.decoding import mix_with_noise
from whisper_adapt.normalizers import get_normalizer
from whisper_adapt.pipeline.options import BEAM_SIZE
from whisper_adapt.pipeline.recognizer import Recognizer

COMMON_WORDS, KNOWN_WORDS = 5000, 100_000
PASSAGE_SECONDS = 180
PARTS = "text", "terms", "search"
NORMALIZE = get_normalizer("multilingual", "en")


def passages(chapter):
    """The chapter in stretches of whole utterances."""
    for _, group in groupby(utterances_of(chapter), lambda row: float(row["end"]) // PASSAGE_SECONDS):
        cues = list(group)
        text = " ".join(cue["text"] for cue in cues)
        yield replace(chapter, start=float(cues[0]["start"]), end=float(cues[-1]["end"]), text=text)


def rare_words(text, count):
    """The text's rare words, and others up to `count`."""
    ranked = wordfreq.top_n_list("en", KNOWN_WORDS)
    common = {word for listed in ranked[:COMMON_WORDS] for word in NORMALIZE(listed).split()}
    said = {word for word in NORMALIZE(text).split() if word.isalpha()} - common
    others = [word for word in ranked[COMMON_WORDS:] if word.isascii() and word.isalpha() and word not in said]
    return sorted([*said, *random.Random(text).sample(others, count - len(said))])


def count_by_list(reference, hypothesis, terms):
    """The words and errors, each by whether the word is listed."""
    found, listed = jiwer.process_words(NORMALIZE(reference), NORMALIZE(hypothesis)), set(terms)
    (said,), (written,), (edits,) = found.references, found.hypotheses, found.alignments
    counts = Counter(("words", word in listed) for word in said)
    for edit in (edit for edit in edits if edit.type != "equal"):
        wrong = said[edit.ref_start_idx : edit.ref_end_idx] or written[edit.hyp_start_idx : edit.hyp_end_idx]
        counts.update(("errors", word in listed) for word in wrong)
    return counts


def decode(recognizer, audios):
    """The seconds and the texts, once the model is loaded."""
    recognizer.family.backend(["en"], recognizer.options, many=True).warm_up()
    return timed(lambda: [transcript.text for transcript in recognizer.transcribe_all(audios, "en")])


def try_text(model, args):
    orders = draw_orders(args.data / "coffee-orders/grammar.yaml")
    noise = Noise.load(args.data / "noise" / ("test" if args.form == "test" else "train"))
    for name, snr in [*(("coffee-orders", snr) for snr in args.snr), ("general-en", None)]:
        clips = form_of(args.data / name, args.form, "en")
        audios = [mix_with_noise(clip, noise, snr) for clip in clips]
        (plain, before), (steered, after) = (decode(Recognizer(model, text=text), audios) for text in (None, orders))
        rates = " to ".join(f"{100 * count_errors(name, clips, texts).rate:.1f}" for texts in (before, after))
        condition = "WER" if snr is None else f"orders with a wrong slot at {snr:g} dB"
        print(f"{name}, {len(clips)} clips: {condition} from {rates}%; {steered / plain:.2f}x the time", flush=True)


def try_terms(model, args):
    clips = [part for chapter in form_of(args.data / "audiobooks-en", args.form) for part in passages(chapter)]
    for size in args.terms:
        counts, seconds = [Counter(), Counter()], [0.0, 0.0]
        for clip in clips:
            terms, audio = rare_words(clip.text, size), clip.read()
            for side, vocabulary in enumerate((None, terms)):
                took, (text,) = decode(Recognizer(model, vocabulary=vocabulary), [audio])
                counts[side] += count_by_list(clip.text, text, terms)
                seconds[side] += took
        print(f"audiobooks-en, {len(clips)} passages, {size} terms: {seconds[1] / seconds[0]:.2f}x the time")
        for listed, name in ((True, "listed"), (False, "other")):
            words, (before, after) = counts[0]["words", listed], (own["errors", listed] for own in counts)
            print(f"  errors on {words} {name} words: from {before} to {after} ({after / before - 1:+.0%})", flush=True)


def try_search(args):
    """Both backends get the same true windows. In float32 only their searches differ, in int8 their rounding too."""
    clips = [clip for name in ("general-en", "accented-en") for clip in form_of(args.data / name, args.form)[::8]]
    texts = {}
    for quantization, steered in product(("float32", "int8"), (False, True)):
        recognizer = Recognizer(find_export(args.model, quantization))
        backend = recognizer.whisper.backends.choose(many=False, fitted=True, steered=steered)
        prompts = [backend.tokens.prefix("en", timed=True)]
        states = (backend.encode([clip.read()], FULL_FRAMES) for clip in clips)
        found = (backend.generate(one, prompts, BEAM_SIZE, PRINTABLE_TOKENS)[0] for one in states)
        texts[f"{type(backend).__name__} in {quantization}"] = [backend.tokens.decode(best.tokens) for best in found]
    for first, second in combinations(texts, 2):
        same = sum(own == other for own, other in zip(texts[first], texts[second], strict=True))
        print(f"{first} and {second}: the same text on {same} of {len(clips)} clips")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--form", choices=["validation", "test"], default="test")
    parser.add_argument("--snr", type=float, nargs="+", default=[6], help="of the orders, in decibels")
    parser.add_argument("--terms", type=int, nargs="+", default=[1000], help="on a list")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    model = find_export(args.model, "int8")
    if "text" in args.parts:
        try_text(model, args)
    if "terms" in args.parts:
        try_terms(model, args)
    if "search" in args.parts:
        try_search(args)


if __name__ == "__main__":
    main()
