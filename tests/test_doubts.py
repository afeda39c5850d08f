"""No guard discards speech on its own: loops, silence and unsure windows get a second opinion, and a mark."""

import io
import json
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from support import RATE, SHARED, needs_shared, speak, tone, wer

from whisper_adapt.commands.transcribe import transcribe
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.exports import export_untuned
from whisper_adapt.pipeline import windows
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.segment_times import whole_words
from whisper_adapt.pipeline.transcript import Word
from whisper_adapt.pipeline.windows import cut_windows, served_frames
from whisper_adapt.train.seq2seq.labels import LabelTokenizer

STOPS = " stop" * 9


def hiss(seconds, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


@pytest.fixture(scope="module")
def tiny():
    return Recognizer(export_untuned(find_checkpoint("tiny"), "int8"))


@pytest.mark.parametrize(
    ("first", "second", "text", "marks"),
    [
        (STOPS, STOPS, STOPS, (False, False)),  # both agree, and the audio can hold it
        (" go go go go", " go", " go", (False, False)),
        (" ’" * 99, " a whole sentence", " a whole sentence", (False, False)),
        (STOPS * 2, STOPS, STOPS, (False, True)),
        (STOPS, STOPS * 30, STOPS, (False, True)),
        (" flaps" + " one two" * 99, " flaps" + " one two" * 99, " flaps one two", (True, True)),
    ],
)
def test_a_repetition_is_cut_only_where_no_decoding_fits_the_audio(scripted, first, second, text, marks):
    recognizer, prompts = scripted(first, second)
    (segment,) = recognizer.transcribe(tone(7), "en").segments
    assert (segment.text, (segment.looped, segment.doubtful)) == (text.strip(), marks)
    assert ["<|notimestamps|>" in prompt for prompt in prompts] == [True, False]


def test_a_loop_that_drifts_is_cut_to_what_the_audio_can_hold(scripted):
    drifting = " " + " ".join(map(str, range(100)))
    found = [scripted(drifting, drifting)[0].transcribe(tone(seconds), "en") for seconds in (2, 20)]
    assert [(one.text, one.looped) for one in found] == [(drifting[1:40], True), (drifting[1:], False)]


def test_speech_after_a_loop_in_a_long_window_is_not_lost(scripted):
    loop = " go on" * 100
    recognizer, _ = scripted(loop, loop, " the first part", " and the second", fitted_seconds=0)
    found = recognizer.transcribe(tone(10), "en")
    assert (found.text, found.looped) == ("the first part and the second", False)
    assert 0 == found.segments[0].start < found.segments[0].end <= found.segments[1].start < 10


@pytest.mark.parametrize(("seconds", "log_probability", "again"), [(1, -0.5, True), (4, -0.5, False), (4, -1.2, True)])
def test_an_unsure_fitted_window_is_decoded_again_in_a_full_one(scripted, seconds, log_probability, again):
    recognizer, prompts = scripted(" this is a fitted one", " full", log_probability=log_probability)
    text = recognizer.transcribe(tone(seconds), "en").text
    assert len(prompts) == 1 + again
    assert text == ("full" if again and log_probability > -1 else "this is a fitted one")  # unless it is as unsure


@pytest.mark.parametrize(
    ("outputs", "fitted_seconds", "text"),
    [
        ([" BROWN.", " B-R-O-W-N"], 0, "B-R-O-W-N"),
        ([" ТАСС", " Т-А-С-С"], 0, "Т-А-С-С"),
        ([" BROWN.", " B" + " no" * 30], 0, "BROWN."),
        ([" I saw Mr Brown."], 0, "I saw Mr Brown."),
        ([" descend to FL 100"], 30, "descend to FL 100"),
    ],
)
def test_letters_that_may_have_been_joined_are_decoded_again_with_timestamps(scripted, outputs, fitted_seconds, text):
    recognizer, prompts = scripted(*outputs, fitted_seconds=fitted_seconds)
    assert recognizer.transcribe(tone(4), "en").text == text
    assert ["<|notimestamps|>" in prompt for prompt in prompts] == [True, False][: len(outputs)]


def test_a_word_alone_gets_a_window_as_long_as_the_training_clips():
    assert [served_frames(30, longest) for longest in (8, 1.25)] == [300, 150]
    assert served_frames(400, 8) == 450


def test_the_vad_needs_the_models_doubt_to_drop_text(scripted):
    hum = tone(3, 100)
    assert scripted(" stop", " stop", no_speech=0.05, real_vad=True)[0].transcribe(hum, "en").text == "stop"
    assert scripted(" stop", " top", log_probability=-0.8, real_vad=True)[0].transcribe(hum, "en").text == ""
    dropped = scripted(" stop", no_speech=0.4, real_vad=True)[0].transcribe(hum, "en")
    assert (dropped.text, dropped.skipped) == ("", ((0, 3),))
    for text, kept in ((" Thank you.", ""), (" Close the valve.", "Close the valve.")):
        untuned, _ = scripted(text, " Thank you.", " you", fitted_seconds=0, real_vad=True)  # also for silence and hiss
        assert untuned.transcribe(hum, "en").text == kept


def test_whatever_is_cut_or_doubted_is_marked_and_counted(scripted, tmp_path, capsys):
    recognizer, _ = scripted(STOPS * 30, STOPS * 30, "", "")
    files = [tmp_path / "a.wav", tmp_path / "b.wav"]
    stream = io.BytesIO()
    for file in files:
        soundfile.write(file, tone(3), RATE)
        transcribe(recognizer.folder, [file], language="en", format="jsonl", stream=stream)
    looped, empty = map(json.loads, stream.getvalue().splitlines())
    assert (looped["segments"][0]["looped"], empty["skipped"]) == (True, [{"start": 0, "end": 3}])
    printed = capsys.readouterr().err
    assert "1 segment(s) had a loop cut" in printed and "1 stretch(es) of sound were taken for no speech" in printed


@settings(max_examples=25)
@given(
    st.lists(st.floats(0, 50), max_size=12, unique=True), st.sampled_from([0, 1.25, 8]), st.sampled_from([0.1, 1e-3])
)
def test_whatever_the_vad_hears_no_audible_sound_is_left_out(edges, fitted_seconds, floor):
    audio = hiss(50, floor)
    audio[5 * RATE : 9 * RATE] += tone(4)
    audio[20 * RATE : 28 * RATE] += tone(8) * (tone(8, 2) > -0.1) / 10  # a quiet voice
    edges = sorted(edges)
    speech = [(5, 9), *((a, b) for a, b in zip(edges[::2], edges[1::2], strict=False) if 30 < a < b - 0.1)]
    speech = speech if floor > 0.01 else speech[:1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "find_speech", lambda *_: speech)
        found = cut_windows(audio, 100, fitted_seconds, ("en",), vad=True)
    spans = [span for window in found for span in window.excerpt.spans]
    assert all(any(a <= 100 + time <= b for a, b in spans) for time in np.arange(20.1, 28, 0.5))
    assert all(first[1] <= second[0] + 1e-6 for first, second in pairwise(spans))
    assert all(window.excerpt.seconds <= window.frames / 100 for window in found)
    assert (sum(end - start for start, end in spans) > 45) == (floor > 0.01)


def test_a_cue_starts_with_its_speech(tiny):
    sentence = speak("piper:en_US-john-medium", "The weather is fine today.")
    audio = np.concatenate([np.pad(sentence, (8 * RATE, 6 * RATE)), sentence])
    first = tiny.transcribe(audio + hiss(len(audio) / RATE, 0.002), "en").segments[0]
    assert (first.start, first.end) == pytest.approx((8, 8 + len(sentence) / RATE), abs=0.5)


def test_no_word_starts_with_a_combining_mark():
    pieces = ["น", "้", "ำ", "ด", "ี", " e", "\u0301", "."]
    words = whole_words(Word(piece, place, place + 1) for place, piece in enumerate(pieces))
    assert [word[:3] for word in words] == [("น้ำ", 0, 3), ("ดี", 3, 5), (" e\u0301.", 5, 7)]


@pytest.mark.parametrize("timed", [False, True])
def test_an_english_only_model_is_taught_no_speech(checkpoint, timed):
    vocabulary = LabelTokenizer(checkpoint.tokenizer_file)
    vocabulary.multilingual = False
    body = [vocabulary.timestamp(0)] * timed
    silent, spoken = (vocabulary.label(body, "en", timed=timed, speech=speech) for speech in (False, True))
    assert silent.targets[0] == vocabulary.special.no_speech
    assert spoken.targets[0] == spoken.inputs[1]


@needs_shared
def test_real_speech_in_loud_noise_and_real_repeats_are_kept(tiny):
    noisy, zeros = (SHARED / "cases/decoding" / name for name in ("construction-5dB.flac", "nine-zeros.wav"))
    assert len(tiny.transcribe(noisy, "en").text.split()) > 80
    assert tiny.transcribe(zeros, "en").text.count("0") >= 8


def test_single_words_are_not_said_again_and_again(launched):
    words = ["go", "stop", "yes", "no", "climb", "left", "seven", "check"]
    sounds = [np.trim_zeros(speak("espeak:m4", word)) for word in words]
    heard = [one.text for one in Recognizer(launched[0]).transcribe_all(sounds, "en")]
    assert wer(words, heard) < 1 and max(len(text.split()) for text in heard) <= 2


def test_speech_that_a_fitted_window_gives_no_text_for_is_decoded_again(scripted):
    recognizer, _ = scripted("", " go around", real_vad=True)
    assert recognizer.transcribe(speak("piper:en_US-john-medium", "Go around."), "en").text == "go around"


@pytest.mark.parametrize(("first", "decodings"), [(" Chapter one. Nobody had seen", 2), (" a b c d e f g h" * 2, 1)])
def test_a_text_that_is_too_short_for_its_speech_in_long_audio_is_decoded_again(scripted, first, decodings):
    said = "Chapter one, in which nobody had seen the old ferry leave the harbour on that cold morning."
    recognizer, prompts = scripted(first, f" {said}", fitted_seconds=10)
    recognizer.transcribe(np.pad(speak("piper:en_US-john-medium", said), (0, 30 * RATE)), "en")
    assert len(prompts) == decodings


def test_close_utterances_share_a_window_unless_the_language_or_the_term_may_change():
    said = speak("piper:en_US-john-medium", "Gear down.")
    audio = np.pad(np.concatenate([said, np.zeros(round(1.5 * RATE), np.float32), said]), (0, 30 * RATE))

    def count(languages, **options):
        return len(cut_windows(audio, 0, 8, languages, vad=True, **options))

    assert (count(("en",)), count(("en", "de")), count(("en",), for_terms=True)) == (1, 2, 2)
