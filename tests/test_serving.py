"""The recognizer and the export, with the real whisper-tiny tuned on synthetic speech."""

import numpy as np
import pytest
import soundfile
import torch
from support import RATE, results, wer

from whisper_adapt.commands.evaluate import evaluate
from whisper_adapt.commands.export import export
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.exports import export_untuned
from whisper_adapt.convert.weights import load_tuned
from whisper_adapt.core.features import log_mel, pad_mel
from whisper_adapt.core.tables import write_table
from whisper_adapt.core.window import FULL_FRAMES
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.train.seq2seq.agreement import TOLERATED_REGRET


@pytest.fixture(scope="module")
def recognizer(launched):
    assert Manifest.read(launched[0] / "model").fitted_seconds > 0
    return Recognizer(launched[0])


@pytest.fixture(scope="module")
def together(recognizer, spoken):
    return list(recognizer.transcribe_all(clip.audio for clip in spoken))


def test_a_clips_text_does_not_depend_on_the_other_files(launched, spoken, together, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # a lone clip gets both threads, and a batch one
    recognizer = Recognizer(launched[0])
    assert [recognizer.transcribe(clip.audio) for clip in spoken] == together


def test_each_clips_language_is_detected_among_the_trained_ones(spoken, together):
    assert {one.language for one in together} == {"de", "en"}
    assert np.mean([one.language == clip.language for one, clip in zip(together, spoken, strict=True)]) > 0.8


@pytest.mark.parametrize("tuned", [True, False])
def test_long_audio_is_as_good_as_its_clips_and_is_timed(recognizer, spoken, tmp_path, tuned):
    recognizer = recognizer if tuned else Recognizer(export_untuned(find_checkpoint("tiny"), "int8"))
    clips = [clip for clip in spoken if clip.language == "en"][:8]
    sounds = [np.pad(clip.read(), (0, (100 if number == 3 else 2) * RATE)) for number, clip in enumerate(clips)]
    soundfile.write(tmp_path / "long.flac", np.concatenate(sounds), RATE)
    found, references = recognizer.transcribe(tmp_path / "long.flac", "en"), [clip.text for clip in clips]
    apart = wer(references, [one.text for one in recognizer.transcribe_all([clip.audio for clip in clips], "en")])
    assert wer([" ".join(references)], [found.text]) <= apart + 0.1 and found.segments[-1].start > 120

    starts = np.cumsum([0, *map(len, sounds)]) / RATE
    for time in (time for segment in found.segments for time in (segment.start, segment.end)):
        assert any(
            start - 0.3 <= time <= start + clip.seconds + 0.3 for start, clip in zip(starts, clips, strict=False)
        )


def test_word_times_follow_the_speech(launched, spoken, together):
    timed = Recognizer(launched[0], word_times=True)
    plain, late = (timed.transcribe(np.pad(spoken[0].read(), (lead * RATE, 0))) for lead in (0, 1))
    assert plain.text == together[0].text == "".join(word.text for s in plain.segments for word in s.words).strip()
    assert (late.segments[0].start, late.segments[-1].end) == pytest.approx(
        (plain.segments[0].start + 1, plain.segments[-1].end + 1), abs=0.3
    )


def test_noise_gives_no_text(recognizer):
    rng = np.random.default_rng(0)
    noises = [rng.normal(0, level, seconds * RATE) for level, seconds in ((0.001, 2), (0.05, 4), (0.02, 45))]
    assert [one.text for one in recognizer.transcribe_all(noises)] == [""] * 3


@torch.no_grad()
def test_adapter_merged_and_exported_models_agree_with_and_without_timestamps(launched, spoken, tmp_path):
    out = export(launched[0], "float32", tmp_path / "model", merged=tmp_path / "merged")
    exact, rounded = Manifest.read(out).check, Manifest.read(launched[0] / "model").check
    assert exact["token_difference"] == 0 and exact["regret"] <= rounded["regret"] < TOLERATED_REGRET["int8"]

    backend = Recognizer(out).whisper.backends.ctranslate2(many=False)
    adapter = load_tuned(find_checkpoint("tiny"), launched[0] / "adapter")
    merged = load_tuned(find_checkpoint(str(tmp_path / "merged")), None)
    for clip, timed in zip(spoken, (True, False), strict=False):
        prefix = backend.tokens.prefix(clip.language, timed=timed)
        (served,) = backend.generate(backend.encode([clip.read()], FULL_FRAMES), [prefix], 1, 100)
        features = torch.from_numpy(pad_mel(log_mel(clip.read(), 80), FULL_FRAMES))[None]
        options = {"language": clip.language, "return_timestamps": timed, "force_unique_generate_call": True}
        for model in (adapter, merged):
            (tokens,) = model.generate(input_features=features, **options).tolist()
            assert tokens[len(prefix) : -1] == served.tokens


def test_two_evaluations_match_exactly(launched, tmp_path):
    assert results(evaluate(f"model={launched[0] / 'model'}", f"out={tmp_path}"))["scores"] == launched[2]["scores"]


def test_stock_faster_whisper_is_scored_beside_ours(launched, spoken, tmp_path):
    listed = [{"file_name": str(clip.audio), "text": clip.text, "language": clip.language} for clip in spoken[:6]]
    write_table(table := tmp_path / "few.csv", listed)
    report = evaluate(f"model={launched[0]}", f"data.path={table}", "eval.stock=true", f"out={tmp_path / 'out'}")
    rates = {row["model"]: row["systems"] for row in results(report)["stock"]}["tuned"]
    assert rates["ours"]["rate"] < rates["stock"]["rate"] + 0.05
    assert "beside stock faster-whisper" in (report / "report.html").read_text("utf-8")
