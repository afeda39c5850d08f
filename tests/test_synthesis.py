import random
from collections import defaultdict

import numpy as np
import pytest
from support import load_corpus

from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.phrases import Phrases
from whisper_adapt.data_prep.synthesis import cast_sentences
from whisper_adapt.recipes.loader import load_recipe


def cast(*settings):
    synth = load_recipe(["recipe=cockpit", *settings]).synth
    return [
        (split, sentence, voice) for split, (sentence,), voice in cast_sentences(Phrases.load(synth.phrases), synth)
    ]


def test_s6_no_sentence_or_voice_is_in_two_splits():
    splits, clips = defaultdict(set), cast()
    for split, sentence, voice in clips:
        splits[sentence.text.lower()].add(split)
        splits[voice].add(split)
    assert all(len(found) == 1 for found in splits.values())
    sentences = [sentence for split, sentence, _ in clips if split == "test"]
    assert {sentence.scenario for sentence in sentences} == {"checklist", "briefing", "ecam", "fordec", "radio"}
    mixes = {tuple(sorted({language for language, _ in sentence.speech})) for sentence in sentences}
    assert mixes == {("de",), ("en",), ("de", "en")}
    assert not any(character.isdigit() for _, sentence, _ in clips for character in sentence.text)


def test_a_mixed_sentence_takes_its_main_language():
    phrases = Phrases(
        sentences={"s": {"de+en": ["gut, [{a} is now set]"]}}, slots={"a": ["VOR"]}, say={"en": {"VOR": "v"}}
    )
    sentence = next(phrases.draw(random.Random(0)))
    assert (sentence.text, sentence.language) == ("Gut, VOR is now set.", "en")
    assert sentence.speech == (("de", "gut, "), ("en", "v is now set"))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("synth.voices.test=espeak:m1", "both train and test"),
        ("synth.voices.test=espeak:nobody", "not a voice"),
        ("synth.voices.test=piper:en_GB-cori-high", "no voice that speaks de"),
    ],
)
def test_bad_voices_are_refused(setting, message):
    with pytest.raises(UserError, match=message):
        cast(setting)


def test_both_engines_speak_and_the_corpus_is_cached():
    recipe = ["recipe=cockpit", "synth.clips={train: 8, validation: 1, test: 1}"]
    clips = load_corpus(*recipe).clips
    assert {clip.speaker.partition(":")[0] for clip in clips} == {"piper", "espeak"}
    assert all(0.15 < clip.seconds / len(clip.text.split()) < 1.5 and np.std(clip.read()) > 0.01 for clip in clips)
    written = clips[0].audio.stat().st_mtime_ns
    assert load_corpus(*recipe).clips[0].audio.stat().st_mtime_ns == written
