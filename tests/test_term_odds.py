"""Learning from the spotter's lists: each term's offset, and the language model's verdict."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest
from scipy.special import expit
from support import said

from whisper_adapt.eval.validation import ValidationSet
from whisper_adapt.pipeline.correctors import gguf
from whisper_adapt.pipeline.correctors.base import NO_CORRECTION, CorrectorConfig, TermRule
from whisper_adapt.pipeline.correctors.spotter import SHIFT, TEMPERATURE, Spotter
from whisper_adapt.pipeline.correctors.verification import questions_about
from whisper_adapt.pipeline.spellings import SpottedTerms
from whisper_adapt.pipeline.transcript import Segment, Transcript
from whisper_adapt.pipeline.vocabulary import Term
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.train.correctors.calibration import DecodedValidation, calibrate_terms
from whisper_adapt.train.correctors.examples import term_examples
from whisper_adapt.train.correctors.lists import SpottedList, decode_lists
from whisper_adapt.train.correctors.odds import fit_odds

TERMS = [Term("crack"), Term("dent")]


def segment(text, **odds):
    """With these log-odds once they are calibrated."""
    return Segment(text, 0, 1, "en", spotted=tuple((term, TEMPERATURE * (own - SHIFT)) for term, own in odds.items()))


def transcript(text, **odds):
    return Transcript(text, "en", (segment(text, **odds),))


def test_calibration_recovers_the_scale_and_each_terms_bias_and_one_that_is_never_spotted_gets_the_shared_one():
    rng, biases, lists = random.Random(0), {"crack": 3.0, "dent": -1.0}, []
    for term in [*biases] * 4000:
        odds = rng.uniform(-6, 4)
        is_said = rng.random() < expit(1.5 * odds + biases[term])
        lists.append(SpottedList(segment("", **{term: odds}), {term} if is_said else set()))
    found = fit_odds(lists, [*biases, "chip"])
    assert {term: found.offsets[term] for term in biases} == pytest.approx(biases, abs=0.3)
    assert found.scale == pytest.approx(1.5, abs=0.1) and biases["dent"] < found.offsets["chip"] < biases["crack"]
    assert fit_odds([], ["crack"]) == NO_CORRECTION


@pytest.mark.parametrize(("synthetic", "least"), [("false", 1), ("true", 2)])
def test_a_threshold_that_is_set_on_synthetic_speech_leaves_a_margin(tmp_path, synthetic, least):
    clips = [said(text, columns={"synthetic": synthetic}) for text in ("a crack", "fine")]
    validation = ValidationSet(clips, "multilingual", load_recipe().normalize)
    decoded = DecodedValidation(validation, [transcript("a crag", crack=4), transcript("fine", crack=1)], [None])
    rule, merit, *_ = calibrate_terms(decoded, Spotter(tmp_path, TERMS, NO_CORRECTION), 0)
    assert expit(least) < rule.threshold < expit(least + 0.2) and merit == (0, 1)


def test_an_offset_can_change_the_answer(tmp_path):
    doubtful = transcript("a crent", crack=2.5, dent=2)
    spotters = (Spotter(tmp_path, TERMS, CorrectorConfig("term", offsets=own)) for own in ({}, {"crack": -2}))
    assert [spotter(doubtful).term for spotter in spotters] == ["crack", "dent"]


def test_each_clip_is_decoded_in_turn_and_never_twice_in_the_same_noise(tmp_path):
    clips, asked = [], Counter()
    for number, text in enumerate(["a crack", "cracks and a dent", "fine"]):
        (file := tmp_path / f"{number}.wav").write_text(text)
        clips.append(said(text, audio=file))

    def decode(some, snr, _, draw):
        asked.update((clip.text, snr, draw) for clip in some)
        return [transcript(clip.text) for clip in some]

    decoder = SimpleNamespace(decode=decode, options=SimpleNamespace(spotted=SpottedTerms(TERMS)))
    lists = [*decode_lists(decoder, clips, [5, -5], 20)]
    assert len(lists) == len(asked) == 4 * 4 + len(clips) and sum(snr is None for _, snr, _ in asked) == len(clips)
    assert {snr for text, snr, _ in asked if text == "fine"} == {None, 5, -5, -8}
    assert {one.segment.text: one.said for one in lists} == {
        "a crack": {"crack"},
        "cracks and a dent": {"crack", "dent"},
        "fine": set(),
    }


def test_only_doubtful_terms_are_asked_about_with_the_words_that_are_like_them():
    text = "There is a Crag on the roof"
    assert questions_about(text, {"crack": 0.5, "dent": -9}) == {"crack": "Crag | crack | 3"}
    assert questions_about(text, {"crack": 8}) == {}


def test_the_words_in_a_question_are_whole_words_of_any_text():
    rng = random.Random(0)
    for _ in range(300):
        text, term = (" ".join("".join(rng.choices("abİß裂'", k=3)) for _ in range(rng.randint(1, n))) for n in (6, 2))
        (question,) = questions_about(text, {term: 0}).values()
        assert f" {question.split(' | ')[0]} " in f" {text} "


def test_the_spotter_gives_its_own_answer_the_head_start():
    lists = [SpottedList(segment("a crag", crack=1), said) for said in ({"crack"}, {"crack"}, {"crack"}, {"dent"})]
    *_, right, wrong = term_examples(lists, NO_CORRECTION)
    assert (right.answer, wrong.answer) == ("yes", "no") and right.head_start == -wrong.head_start > 0


@pytest.mark.parametrize(
    ("task", "yes", "term"), [("verify", 0.9, "crack"), ("verify", 0.1, None), ("correct", 0.1, "dent")]
)
def test_the_language_model_adds_to_the_odds_or_else_names_the_term(tmp_path, monkeypatch, task, yes, term):
    def choose(_, answers):
        return [yes, 1 - yes] if "yes" in answers else [float(answer == "dent") for answer in answers]

    monkeypatch.setattr(gguf, "LanguageModel", lambda *_, **__: SimpleNamespace(choose=choose))
    corrector = gguf.GgufTerms(tmp_path, TERMS, CorrectorConfig("term", task=task, rules={"gguf": TermRule(0.5)}))
    assert corrector(transcript("a crag", crack=0)).term == term and corrector.reads_scores == (task == "verify")
