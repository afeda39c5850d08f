"""Keyword spotting with the decoder of the real whisper-tiny."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from support import speak

from whisper_adapt.convert.exports import export_untuned, find_export
from whisper_adapt.pipeline.backends import term_search
from whisper_adapt.pipeline.correctors.base import CorrectorConfig, TermRule
from whisper_adapt.pipeline.correctors.spotter import Spotter
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.spellings import ROOT, Branches, Spellings
from whisper_adapt.pipeline.transcript import Segment, Transcript
from whisper_adapt.pipeline.vocabulary import Term

TERMS = ["window", "water", "cold water", "umbrella", "morn"]


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(find_export("tiny", "int8"), vocabulary=TERMS, corrector="spotter")


def spells(spellings, tokens):
    node = ROOT
    for token in tokens:
        branches = spellings.branches(node)
        if token not in branches.tokens:
            return None
        node = branches.nodes[branches.tokens.tolist().index(token)]
    return spellings.terms.get(node)


@pytest.mark.parametrize(
    ("term", "language", "written"),
    [
        ("snowboy", "en", ["Snow boy", "SNOWBOYS", "snow-boy"]),
        ("residuo di colla", "it", ["Residui di colla"]),
        ("buccia d'arancia", "it", ["Bucce d'arancia"]),
        ("трещина", "ru", ["Трещина"]),
        ("裂纹", "zh", ["裂纹"]),
        ("A320", "en", ["a 320", "A-320"]),
    ],
)
def test_a_term_is_spelled_by_any_tokens_that_write_it(recognizer, term, language, written):
    spellings = Spellings([Term(term)], recognizer.whisper.tokens, language)
    encode = recognizer.whisper.tokens.special.encode if language == "zh" else recognizer.whisper.tokens.encode
    assert [spells(spellings, encode(text)) for text in (term, *written)] == [term] * (1 + len(written))
    assert spells(spellings, encode(term[:-1])) is None


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("Please open the windows.", "window"),
        ("I would like some cold water.", "cold water"),
        ("Thank you very much and good morning.", None),
    ],
)
def test_only_a_term_that_is_said_whole_is_named(recognizer, text, term):
    transcript = recognizer.transcribe(speak("piper:en_US-john-medium", text), "en")
    assert transcript.term == term
    assert term != "cold water" or dict(transcript.segments[0].spotted)["water"] < 0


def test_a_branch_has_the_probability_of_reading_its_tokens_in_a_row(checkpoint, monkeypatch):
    """In float32, with a random model, and a term that has one spelling."""
    recognizer = Recognizer(export_untuned(checkpoint, "float32"))
    tokens, backend = (
        recognizer.whisper.tokens,
        recognizer.whisper.backends.choose(many=True, fitted=False, steered=True),
    )
    prompt, text, term = tokens.prefix("en", timed=False), tokens.encode("a b"), tokens.encode("裂")
    nodes = [ROOT, *(bytes([number]) for number in range(len(term)))]
    path = {
        node: Branches(np.array([t]), [after], np.array([True]))
        for node, after, t in zip(nodes, nodes[1:], term, strict=False)
    }
    path[nodes[-1]] = Branches(np.array([], int), [], np.array([], bool))
    spellings = SimpleNamespace(branches=path.get, terms={nodes[-1]: "裂"})
    monkeypatch.setattr(term_search, "LEAST", -200)
    states = backend.encode([speak("piper:en_US-john-medium", "hello")], 200)
    found = backend.spot(states, prompt, text, spellings)
    for place in range(len(text) + 1):
        whole = prompt + text[:place] + term
        rows = [*range(len(whole) - len(term) - 1, len(whole) - 1)]
        scores = backend._open(states, 1).start([whole], rows, backend._penalty([])[None]).text
        assert math.log(found["裂", place]) == pytest.approx(scores[range(len(term)), term].sum(), abs=1e-3)


def test_of_two_sure_terms_matching_chooses_and_an_unwritten_term_can_win(tmp_path):
    spotter = Spotter(tmp_path, [Term("crack"), Term("dent")], CorrectorConfig("term"))

    def answer(text, *spotted):
        return spotter(Transcript(text, "en", (Segment(text, 0, 1, "en", spotted=spotted),))).term

    assert answer("a crack and a dent", ("dent", 12), ("crack", 9)) == "crack"
    assert answer("a tent", ("dent", 2)) == "dent"
    assert answer("a crack", ("crack", -3)) is None


def test_an_export_whose_spotter_was_a_network_is_served_by_the_decoder(tmp_path):
    for file in find_export("tiny", "int8").iterdir():
        if file.name != "whisper_adapt.json":
            (tmp_path / file.name).symlink_to(file)
    rules = {"fuzzy": {"threshold": 0.7, "n_best": True, "spotter": 0.0}}
    rules |= {"spotter": {"threshold": 0.5, "n_best": True, "spotter": 0.55}}
    stored = {"format": 1, "vocabulary": [{"text": "window", "language": "", "variants": []}], "corrector": "spotter"}
    (tmp_path / "whisper_adapt.json").write_text(json.dumps(stored | {"correction": {"mode": "term", "rules": rules}}))
    assert Manifest.read(tmp_path).correction.rules == {"fuzzy": TermRule(0.7, n_best=True)}
    assert (
        Recognizer(tmp_path).transcribe(speak("piper:en_US-john-medium", "Please open the window."), "en").term
        == "window"
    )
