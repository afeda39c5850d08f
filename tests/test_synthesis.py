import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from support import load_corpus, rows

from whisper_adapt.commands.synth import synth
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.synth.carriers import load_carriers
from whisper_adapt.data_prep.synth.casting import cast_script
from whisper_adapt.data_prep.synth.corpus import synthesize_corpus
from whisper_adapt.data_prep.synth.script import write_script
from whisper_adapt.data_prep.synth.voices import Synthesizer
from whisper_adapt.experiment.corpus import CorpusLoader
from whisper_adapt.pipeline.grammar import Phrases, Sentence
from whisper_adapt.pipeline.matching import Matchers
from whisper_adapt.pipeline.vad import find_speech
from whisper_adapt.pipeline.vocabulary import read_terms
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.recipes.schema import Synth


def cast(*settings):
    recipe = load_recipe(["recipe=cockpit", "model=tiny", *settings])
    roles = cast_script(write_script(recipe, CorpusLoader(recipe).model.words), recipe.synth)
    return [(split, sentence, voice) for split, (sentence,), voice in roles]


def test_no_sentence_or_voice_is_in_two_splits():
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


def test_piper_and_espeak_speak_and_the_corpus_is_cached():
    recipe = ["recipe=cockpit", "synth.clips={train: 8, validation: 1, test: 1}", "vocabulary=", "synth.kokoro=0"]
    clips = load_corpus(*recipe).clips
    assert {clip.speaker.partition(":")[0] for clip in clips} == {"piper", "espeak"}
    assert all(0.15 < clip.seconds / len(clip.text.split()) < 1.5 and np.std(clip.read()) > 0.01 for clip in clips)
    written = clips[0].audio.stat().st_mtime_ns
    assert load_corpus(*recipe).clips[0].audio.stat().st_mtime_ns == written


def test_the_industrial_script_has_the_papers_sizes_and_keeps_its_test_apart():
    recipe, clips = load_recipe(["recipe=industrial"]), cast("recipe=industrial")
    matchers = Matchers(read_terms(recipe.vocabulary))
    sentences = {(split, one.language, one.text) for split, one, _ in clips if one.scenario != "words"}
    counts = Counter((split, language, matchers[language].find(text)) for split, language, text in sentences)
    for term in matchers.terms:
        assert [counts[split, term.language, term.text] for split in ("train", "test")] == [30, 20]
    assert len(matchers.terms) == 20 and min(counts["test", language, None] for language in ("en", "it")) > 30
    assert len({text for _, _, text in sentences}) == len(sentences)
    for templates in load_carriers(recipe.synth.carriers).values():
        assert not set(templates.test) & {*templates.train, *templates.validation}


def test_a_plain_list_is_enough_and_a_term_is_never_a_template(tmp_path):
    (tmp_path / "terms.csv").write_text("term,pronunciation\nthrottle {lever},\npH value,pee aitch value\nbrake shoe,")
    clips = cast(
        "recipe=interpreting", "synth.phrases=", "synth.sentences_a_clip=1", f"vocabulary={tmp_path}/terms.csv"
    )
    assert sum("throttle {lever}" in one.text.lower() for split, one, _ in clips if split == "train") == 30
    said = [one for _, one, _ in clips if "pH value" in one.text]
    assert len(said) == 38 and all("pee aitch value" in one.speech[0][1] for one in said)


def test_text_whose_language_is_unclear_is_refused(tmp_path):
    (tmp_path / "terms.txt").write_text("ILS\nQNH")
    with pytest.raises(UserError, match="Say which"):
        cast("data.language=", f"vocabulary={tmp_path}/terms.txt")


def test_sentences_become_a_corpus_that_can_move_and_that_only_trains_beside_real_speech(tmp_path, corpus):
    lines = [f"The weather station reports {number} degrees this morning" for number in range(20)]
    (tmp_path / "text.txt").write_text("\n".join(lines))
    voices = "synth.voices={train: [espeak:m1], validation: [espeak:m6], test: [espeak:m4]}"
    settings = [f"synth.sentences={tmp_path}/text.txt", voices, "synth.clips={train: 1, validation: 1, test: 1}"]
    moved = synth(*settings, f"out={tmp_path / 'out'}").rename(tmp_path / "moved")
    assert sorted(row["text"] for row in rows(moved / "metadata.csv")) == sorted(lines)
    clips = load_corpus(f"data.path=[{corpus},{moved}]").clips
    assert Counter(clip.split for clip in clips if clip.is_synthetic) == {"train": 20}
    with pytest.raises(UserError, match="already holds"):
        synth(*settings, f"out={moved}")


def test_only_a_spare_voice_may_be_missing(monkeypatch, capsys):
    def fetch_voice(voice, shelf):
        if any(name in voice for name in missing):
            raise UserError("not here")

    monkeypatch.setattr("whisper_adapt.data_prep.synth.voices.fetch_voice", fetch_voice)
    missing = ["norman"]
    assert not any("norman" in voice for _, _, voice in cast()) and "without voices" in capsys.readouterr().err
    missing = ["john"]
    with pytest.raises(UserError, match="not here"):
        cast()


@pytest.fixture
def styles(tmp_path):
    """Kokoro voices of our own making, as the hub's mirrors may lack its voice files."""
    for seed, name in enumerate(("if_sara", "am_adam", "bf_emma")):
        np.tile(np.random.default_rng(seed).normal(0, 0.03, 256), 510).astype(np.float32).tofile(
            tmp_path / f"{name}.bin"
        )
    return tmp_path


def test_a_blend_is_led_by_a_native_voice_and_german_is_left_to_espeak(styles, monkeypatch):
    monkeypatch.setattr("whisper_adapt.data_prep.synth.voices.fetch_voice", lambda *_: None)
    voices = "synth.voices.train=espeak:m1,kokoro:if_sara,kokoro:am_adam"
    for recipe, language, wanted in (
        ("industrial", "it", {"kokoro:if_sara", "kokoro:if_sara+am_adam"}),
        ("cockpit", "de", {"espeak:m1"}),
    ):
        clips = cast(f"recipe={recipe}", f"data.language={language}", voices, "synth.kokoro=1")
        assert {voice for split, one, voice in clips if split == "train" and one.language == language} == wanted


def test_kokoro_gets_twice_its_share_where_no_piper_voice_speaks(monkeypatch):
    monkeypatch.setattr("whisper_adapt.data_prep.synth.voices.fetch_voice", lambda *_: None)
    clips = [role for role in cast("recipe=industrial", "synth.kokoro=0.25") if role[0] == "train"]
    for language, share in (("en", 0.25), ("it", 0.5)):
        is_kokoro = [voice.startswith("kokoro:") for _, one, voice in clips if one.language == language]
        assert np.mean(is_kokoro) == pytest.approx(share, abs=0.05)


def test_without_a_share_kokoro_still_speaks_what_no_other_voice_can(monkeypatch):
    monkeypatch.setattr("whisper_adapt.data_prep.synth.voices.fetch_voice", lambda *_: None)
    clips = cast("recipe=industrial", "synth.voices.train=piper:en_US-john-medium,kokoro:if_sara", "synth.kokoro=0")
    spoken = {(one.language, voice) for split, one, voice in clips if split == "train"}
    assert spoken == {("en", "piper:en_US-john-medium"), ("it", "kokoro:if_sara")}


def test_kokoro_speaks_from_a_folder_of_voices_and_the_same_each_time(styles):
    def speak(voice):
        with Synthesizer(0, Synth(voice_folder=styles)) as synthesizer:
            return synthesizer.speak(voice, [("it", "Buongiorno a tutti.")], np.random.default_rng(0))

    alone, again, blend = map(speak, ("kokoro:if_sara", "kokoro:if_sara", "kokoro:if_sara+am_adam"))
    assert 0.6 < len(alone) / 16_000 < 2.5 and find_speech(alone)
    assert np.array_equal(alone, again) and not np.array_equal(alone, blend)


def test_a_machine_without_kokoros_voices_asks_the_hub_for_one(monkeypatch):
    def fetch_voice(voice, shelf):
        if voice.startswith("kokoro:"):
            asked.append(shelf.downloads)
            raise UserError("not here")

    asked = []
    monkeypatch.setattr("whisper_adapt.data_prep.synth.voices.fetch_voice", fetch_voice)
    assert not any("kokoro" in voice for _, _, voice in cast())
    assert sum(asked) == 1 < len(asked)
    asked.clear()
    assert cast("synth.kokoro=0") and not asked


def test_a_voice_that_is_replaced_in_the_folder_speaks_anew(styles):
    settings = Synth(
        voice_folder=styles, voices={"train": ["espeak:m1"], "validation": ["espeak:m2"], "test": ["espeak:m3"]}
    )
    script = {"train": [Sentence("", "Hello.", "en", (("en", "Hello."),))]}
    first, again = synthesize_corpus(script, settings), synthesize_corpus(script, settings)
    (styles / "bf_emma.bin").replace(styles / "if_sara.bin")
    assert first == again != synthesize_corpus(script, settings)
