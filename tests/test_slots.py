"""Commands: a vocabulary's slots, a grammar that uses them, and their scores."""

import json
import math
import random
from itertools import islice

import hypothesis
import hypothesis.strategies as st
import pytest
from support import QUICK, results, said, tone

from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import UserError
from whisper_adapt.eval.commands import score_commands
from whisper_adapt.eval.scoring import Scorer
from whisper_adapt.normalizers import Rules
from whisper_adapt.pipeline.formats import render
from whisper_adapt.pipeline.grammar import Phrases, fill
from whisper_adapt.pipeline.matching import Matchers
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.scorers.text import read_sentences
from whisper_adapt.pipeline.slots import command_in, with_slots
from whisper_adapt.pipeline.transcript import Segment, Transcript
from whisper_adapt.pipeline.vocabulary import Term, read_terms
from whisper_adapt.recipes.loader import load_recipe

SLOTS = {
    "size": ["medium", "large", "twelve ounce", "25 ounce"],
    "roast": ["medium roast", "dark roast"],
    "drink": ["tea", "iced tea", "tree sap"],
}
TERMS = [Term(text, slot=slot) for slot, texts in SLOTS.items() for text in texts]
MATCHERS = Matchers(TERMS)


def understood(*segments):
    return with_slots(Transcript(" ".join(one.text for one in segments), "en", segments), MATCHERS)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("A medium roast iced tea.", {"roast": "medium roast", "drink": "iced tea"}),
        ("A medium, medium-roast tea", {"size": "medium", "roast": "medium roast", "drink": "tea"}),
        ("Two 12-ounce teas", {"size": "twelve ounce", "drink": "tea"}),
        ("twenty-five ounces", {"size": "25 ounce"}),
        ("112 ounce, three sap", {}),
        ("Large, no, medium", {"size": "medium"}),
    ],
)
def test_each_word_fills_one_slot(text, command):
    assert command_in(text, MATCHERS["en"]) == command


@hypothesis.given(st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in SLOTS.items()}), st.randoms())
def test_a_command_is_read_back_in_any_order(command, rng):
    text = " and ".join(rng.sample(list(command.values()), len(command)))
    assert command_in(f"Please, {text.upper()}!", MATCHERS["en"]) == command


def test_the_n_best_list_gives_each_slot_its_own_confidence():
    others = ("a medium tea", math.log(0.5)), ("a large dark roast tea", math.log(0.5))
    transcript = understood(Segment("a large tea", 0, 1, "en", alternatives=others))
    assert transcript.slots == {"size": ("large", 0.75), "roast": (None, 0.75), "drink": ("tea", 1)}
    assert render(transcript, "a.wav", "txt") == "a large tea\tsize=large\troast=none\tdrink=tea\n"
    assert json.loads(render(transcript, "a.wav", "jsonl"))["slots"]["roast"] == {"value": None, "confidence": 0.75}
    assert understood(Segment("large, no, medium", 0, 1, "en")).slots["size"] == ("medium", 0.5)


def test_a_command_may_span_segments_and_silence_has_empty_slots():
    transcript = understood(Segment("a large", 0, 1, "en"), Segment("tea", 1, 2, "en"))
    assert [value for value, _ in transcript.slots.values()] == ["large", None, "tea"]
    assert transcript.segments[1].slots["size"].value is None
    assert understood().slots == dict.fromkeys(SLOTS, (None, 1))


def test_a_table_gives_a_term_one_slot(tmp_path):
    (file := tmp_path / "terms.csv").write_text("Term;Slot\nRome;Origin \nOslo;origin\nplease;\n")
    assert [term.slot for term in read_terms(file)] == ["Origin", "Origin", ""]
    file.write_text("term,slot\nRome,origin\nrome,destination\n")
    with pytest.raises(UserError, match=r"terms\.csv:3: 'rome' is in the slots origin and destination"):
        read_terms(file)


def test_a_grammar_takes_slots_from_the_vocabulary_in_its_own_language(tmp_path):
    (file := tmp_path / "g.yaml").write_text(
        "sentences: {order: {en: ['{maybe} {drink}'], it: ['un {drink}']}}\nslots: {maybe: ['', '{cup size}']}"
    )
    terms = [Term("tea", "en", slot="drink"), Term("tè", "it", slot="drink"), Term("large", slot="cup size")]
    assert set(read_sentences(file, terms)) == {"Tea.", "Large tea.", "Un tè."}
    with pytest.raises(UserError, match="no slot"):
        read_sentences(file)


@hypothesis.given(st.randoms())
def test_a_read_back_repeats_what_was_said(rng):
    call, answer = fill("{sign}; {=sign}", {"sign": ["{n} {n} {n}"], "n": list("0123456789")}, rng).split("; ")
    assert call == answer


@pytest.mark.parametrize("template", ["{state} now", "{state}"])
def test_a_template_that_yaml_takes_for_a_mapping_is_named(tmp_path, template):
    (file := tmp_path / "grammar.yaml").write_text(f"sentences:\n  order:\n    en:\n      - stop\n      - {template}\n")
    with pytest.raises(UserError, match=f"needs quotes around it: - {template}"):
        Phrases.load(file)


def test_a_slot_that_holds_itself_is_refused():
    with pytest.raises(UserError, match="holds itself"):
        fill("{a}", {"a": ["{a} {a}"]}, random.Random(0))


def test_the_shipped_grammar_says_every_term_of_its_vocabulary():
    recipe = load_recipe(["recipe=commands"])
    terms = read_terms(recipe.vocabulary)
    drawn, matcher = (
        islice(Phrases.load(recipe.synth.phrases).draw(random.Random(0), terms), 500),
        Matchers(terms)["en"],
    )
    assert {value for one in drawn for value in command_in(one.text, matcher).values()} == {t.text for t in terms}


def test_a_command_with_a_slot_too_many_is_wrong():
    pairs = [("a large tea", "large teas"), ("a tea", "a large tea"), ("hello", "a tea"), ("goodbye", "good pie")]
    scorer = Scorer([said(text, recording=text) for text, _ in pairs], Rules())
    found = score_commands(scorer, [text for _, text in pairs], MATCHERS)
    assert (found["count"], found["of"], found["false_alarms"]["count"], found["false_alarms"]["of"]) == (1, 2, 1, 2)
    assert [slot["rate"] for slot in found["by_slot"]] == [0.5, 1, 1]


def test_the_recipe_serves_its_grammar_and_reports_whole_commands(checkpoint, tmp_path):
    voices = "synth.voices={train: [espeak:m1], validation: [espeak:m6], test: [espeak:m4]}"
    sizes = "synth.clips={train: 8, validation: 2, test: 2}", "synth.sentences_a_term.train=0"
    run = train("recipe=commands", voices, *sizes, f"model={checkpoint.name}", *QUICK, f"out={tmp_path / 'run'}")
    assert {(one["corrector"], one["of"]) for one in results(run)["commands"]} == {("none", 2), ("text", 2)}
    assert "Commands with every slot right" in (run / "report.html").read_text("utf-8")
    recognizer = Recognizer(run / "model")
    assert recognizer.options.steering and [*recognizer.transcribe(tone(1)).slots] == [
        "action",
        "load",
        "place",
        "speed",
    ]
    assert Recognizer(run / "model", text=["lower the coil"]).options.steering[-1].is_learnt
    with pytest.raises(UserError, match="slot column"):
        train("recipe=cockpit", "corrector.mode=command", voices, *sizes, f"model={checkpoint.name}")
