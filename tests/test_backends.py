"""Our own search and sketched windows, with the real whisper-tiny on synthetic speech."""

import io
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from support import RATE

from whisper_adapt.commands.transcribe import transcribe
from whisper_adapt.convert.exports import export_untuned, find_export
from whisper_adapt.core.window import FULL_FRAMES
from whisper_adapt.data_prep.synth.voices import Synthesizer
from whisper_adapt.pipeline.backends import graph
from whisper_adapt.pipeline.backends.base import Backend
from whisper_adapt.pipeline.backends.onnx_runtime import OnnxRuntime
from whisper_adapt.pipeline.recognizer import Recognizer

SENTENCES = "This is the end of the road.", "Thank you very much for coming today.", "Please call Doctor Kathryn Reid."


@pytest.fixture(scope="module")
def audios():
    with Synthesizer() as voice:
        return [voice.speak("espeak:m3", [("en", text)], np.random.default_rng(0)) for text in SENTENCES]


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(find_export("tiny", "int8"))


def both(recognizer):
    own = recognizer.family.backend(["en"], recognizer.options, many=True)
    assert isinstance(own, OnnxRuntime)
    return own, recognizer.whisper.backends.ctranslate2(many=True)


@pytest.mark.parametrize("timed", [False, True])
def test_without_scorers_our_search_is_that_of_ctranslate2(checkpoint, audios, timed):
    """In float32, where rounding decides nothing. The model is random, so its hypotheses test every rule."""
    recognizer = Recognizer(export_untuned(checkpoint, "float32"))
    prompts = [recognizer.whisper.tokens.prefix("en", timed=timed)] * len(audios)
    ours, theirs = (one.generate(one.encode(audios, 400), prompts, 3, 12) for one in both(recognizer))
    for own, other in zip(ours, theirs, strict=True):
        assert own.tokens == other.tokens
        assert (own.log_probability, own.no_speech) == pytest.approx((other.log_probability, other.no_speech), rel=1e-2)


def test_a_sketched_window_gives_what_a_true_one_does_in_ctranslate2(recognizer, audios):
    (own, other), prompts = both(recognizer), [recognizer.whisper.tokens.prefix("en", timed=False)]
    sketched, true = own.encode_padded(audios[1]), other.encode(audios[1:2], FULL_FRAMES)
    assert sketched.counts.sum() == FULL_FRAMES // 2 > 4 * sketched.values.shape[1]
    assert own.detect(sketched, [()]) == other.detect(true, [()])
    (ours,), (theirs,) = own.generate(sketched, prompts, 5, 30), other.generate(true, prompts, 5, 30)
    assert ours.tokens == theirs.tokens and ours.log_probability == pytest.approx(theirs.log_probability, abs=0.1)


def test_a_sketched_clips_text_does_not_depend_on_the_others_and_its_words_are_timed(recognizer, audios):
    assert [recognizer.transcribe(audio, "en") for audio in audios] == [*recognizer.transcribe_all(audios, "en")]
    (timed,) = recognizer.transcribe_all(audios[1:2], "en", options=replace(recognizer.options, word_times=True))
    starts = [word.start for segment in timed.segments for word in segment.words]
    assert len(starts) == len(timed.text.split()) and starts == sorted(starts)
    assert 1 < starts[-1] < len(audios[1]) / RATE


def test_an_unsure_sketched_window_is_decoded_again_with_true_padding(recognizer, audios, monkeypatch):
    def unsure(self, states, *rest):
        is_sketched.append(states.counts is not None)
        return [one._replace(log_probability=-2.0, no_speech=0.0) for one in generate(self, states, *rest)]

    generate, is_sketched = Backend.generate, []
    monkeypatch.setattr(Backend, "generate", unsure)
    assert recognizer.transcribe(audios[0], "en").text and is_sketched == [True, False]


@pytest.mark.parametrize("option", ["text", "vocabulary"])
def test_text_and_terms_decide_a_spelling(recognizer, audios, tmp_path, option):
    soundfile.write(clip := tmp_path / "clip.wav", audios[2], RATE)
    (tmp_path / "given.txt").write_text("PLEASE CALL DOCTOR KATHRYN REID" if option == "text" else "Kathryn", "utf-8")
    transcribe(recognizer.folder, [clip], "en", stream=(written := io.BytesIO()), **{option: tmp_path / "given.txt"})
    assert b"Kathryn" in written.getvalue() and "Kathryn" not in recognizer.transcribe(clip, "en").text


@pytest.mark.parametrize("signed", [False, True])
def test_int8_products_are_exact(monkeypatch, signed):
    """Signed weights are small here, as some CPUs would clip the sums of large ones."""
    monkeypatch.setattr(graph, "_saturates", lambda: not signed)
    rng, peak = np.random.default_rng(0), 64 if signed else 127
    weight, x = rng.choice([-peak, 1, peak], (48, 64)).astype(np.int8), rng.choice([-127, 3, 127], (5, 64))
    built = graph.Graph({"layer/weight": weight, "layer/weight_scale": np.full(48, 2, np.float32)})
    products = built.products(built.input("x", graph.FLOAT, 2), [("layer", slice(None))])
    assert np.array_equal(built.load(products, 1).run(None, {"x": x.astype(np.float32)})[0], x @ weight.T / 2)
