"""The real whisper-tiny, trained once by the documented command on a small synthetic corpus."""

import os

import numpy as np
import pytest
from faster_whisper import WhisperModel
from support import RATE, wer

from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.exports import export_untuned
from whisper_adapt.core.hardware import cores
from whisper_adapt.eval.report.summary import Summary


@pytest.fixture(scope="module")
def models(launched):
    folders = {"base": export_untuned(find_checkpoint("tiny"), "int8"), "tuned": launched[0] / "model"}
    return {name: WhisperModel(str(folder), cpu_threads=cores()) for name, folder in folders.items()}


@pytest.fixture(scope="module")
def english(spoken):
    """The English test clips, as audio and reference."""
    clips = [clip for clip in spoken if clip.language == "en"]
    return [clip.read() for clip in clips], [clip.text for clip in clips]


def hear(model, audio, **options):
    segments, _ = model.transcribe(audio, language="en", beam_size=1, temperature=0, **options)
    return "".join(segment.text for segment in segments)


def test_the_tuned_model_beats_its_base_and_the_scores_say_synthetic(launched):
    run, done, results = launched
    assert Summary(results).comparison()["verdict"] == "better" and results["validation"]["beats_base"]
    assert all("synthetic" in text for text in (done.stdout, (run / "README.md").read_text(encoding="utf-8")))


def test_accelerate_launch_uses_the_cores_and_shows_progress(launched, monkeypatch):
    if os.environ.get("OMP_NUM_THREADS") == "1":  # which accelerate also sets, and training then ignores
        monkeypatch.delenv("OMP_NUM_THREADS")
    _, done, results = launched
    assert results["train"]["threads"] == cores()
    assert any(all(part in line for part in ("loss", "clips/s", "left")) for line in done.stderr.splitlines())


def test_long_audio_and_prompts_hold_up(models, english):
    clips, references = english
    alone = wer(references, [hear(models["tuned"], clip) for clip in clips])
    prompted = wer(references, [hear(models["tuned"], clip, hotwords="ECAM, QNH, Condor, slats") for clip in clips])
    assert prompted <= alone + 0.05

    joined = np.concatenate([np.pad(clip, (0, RATE // 2)) for clip in clips])
    assert len(joined) > 45 * RATE
    long = {name: wer([" ".join(references)], [hear(model, joined)]) for name, model in models.items()}
    assert long["tuned"] <= min(long["base"], alone + 0.15)


def test_no_more_words_on_silence_and_noise_than_the_base_model(models):
    rng, time = np.random.default_rng(0), np.arange(8 * RATE) / RATE
    sounds = [0 * time, 0.02 * rng.normal(size=len(time)), 0.1 * np.sign(np.sin(2 * np.pi * 100 * time))]
    words = {
        name: sum(len(hear(model, sound.astype(np.float32)).split()) for sound in sounds)
        for name, model in models.items()
    }
    assert words["tuned"] <= words["base"]
