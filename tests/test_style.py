"""Capitals and punctuation for corpora that lack them."""

import pytest
import regex
import soundfile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import RATE, results, rows, said, speak, write_tone

from whisper_adapt.commands.train import train
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.core.text import capitalized, lower, one_line
from whisper_adapt.data_prep.clip import Clip
from whisper_adapt.data_prep.style import MARKS, Lacking, find_lacking, with_opening_marks
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.train.seq2seq.build import build_teacher
from whisper_adapt.train.seq2seq.labels import LabelTokenizer
from whisper_adapt.train.seq2seq.style import restore_style
from whisper_adapt.train.seq2seq.teacher import Teacher

BOTH, NEITHER = Lacking(capitals=True, marks=True), Lacking(capitals=False, marks=False)


def teacher_of(checkpoint):
    model = build_teacher(checkpoint, None, load_recipe(["train.precision=fp32"]), torch.device("cpu"))
    return Teacher(model, LabelTokenizer(checkpoint.tokenizer_file))


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("gear down", "en", BOTH),
        ("contact tower on 118.1 and set QNH", "en", BOTH),
        ("i'm ready", "en", BOTH),
        ("Gear down", "en", Lacking(capitals=False, marks=True)),
        ("gear down, please.", "en", Lacking(capitals=True, marks=False)),
        ("Gear down.", "en", NEITHER),
        ("Всё готово?", "ru", NEITHER),
        ("我们 走吧", "zh", Lacking(capitals=False, marks=True)),
        ("我们走吧。好的", "zh", NEITHER),
        ("हम चलते हैं।", "hi", NEITHER),
    ],
)
def test_what_a_corpus_lacks(text, language, expected):
    assert find_lacking([said(text, language)]) == [expected]


def test_a_few_fragments_are_no_style_and_languages_are_judged_apart():
    clips = [said("and then"), *[said("We left.")] * 3, said("und dann", "de"), said("wa", "mdw", stand_in="sw")]
    assert find_lacking(clips) == [NEITHER] * 4 + [BOTH, NEITHER]


def test_turkish_keeps_the_dot_on_its_capital_i():
    assert (capitalized(" iyi", "tr"), capitalized(" it", "en"), capitalized("ǆep", "hr")) == (" İyi", " It", "ǅep")


def test_spanish_questions_are_opened_once():
    text = with_opening_marks("Qué tal? Muy bien. Vamos! Oye, ¿vienes?")
    assert text == with_opening_marks(text) == "¿Qué tal? Muy bien. ¡Vamos! Oye, ¿vienes?"


def test_whisper_supplies_names_questions_and_sentence_ends(tmp_path):
    texts = ["Where did Margaret put the keys?", "We flew to London on Monday. It was raining."]
    clips = []
    for number, text in enumerate(texts):
        soundfile.write(tmp_path / f"{number}.wav", sound := speak("piper:en_US-john-medium", text), RATE)
        bare = regex.sub("[.?]", "", text.lower())
        clips.append(Clip(tmp_path / f"{number}.wav", bare, end=len(sound) / RATE, language="en"))
    found = dict(restore_style(teacher_of(find_checkpoint("tiny")), clips, [BOTH] * 2))
    assert found[0] == texts[0] and regex.fullmatch(r"We flew to London on Monday[.,] [Ii]t was raining\.", found[1])


@pytest.fixture(scope="module")
def restyle(checkpoint, tmp_path_factory):
    teacher, file = teacher_of(checkpoint), write_tone(tmp_path_factory.mktemp("style") / "a.wav", 0.3)
    return lambda text: next(restore_style(teacher, [Clip(file, text, end=0.3, language="en")], [BOTH]))[1]


@settings(max_examples=40)
@given(st.text("abiz éщ我们7'-.<|> ", max_size=40).map(one_line).filter(bool))
def test_no_word_is_changed(restyle, text):
    def words(text):
        return regex.sub(f"[{MARKS}]", "", lower(text, "en"))

    assert words(restyle(text)) == words(text)


def test_a_text_that_overflows_the_decoder_keeps_its_words(restyle):
    assert len(restyle("go on " * 300).split()) == 600


@pytest.mark.parametrize(
    ("setting", "count"), [("train.style=auto", 8), ("train.style=corpus", 0), ("eval.normalizer=none", 0)]
)
def test_the_report_says_whose_style_was_learnt(settings, tmp_path, heard, setting, count):
    run = train(*settings, setting, f"out={tmp_path / 'run'}")
    assert results(run)["train"]["restyled_clips"] == count
    assert ("The base model supplied" in (run / "report.html").read_text("utf-8")) == bool(count)
    assert rows(run / "private/splits.csv")[0]["text"] == "zebra crossing 0"
