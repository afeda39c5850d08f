"""The real whisper-tiny, trained once by the documented command on a small synthetic corpus."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from faster_whisper import WhisperModel
from support import RATE, ROOT

from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.export import export_untuned
from whisper_adapt.core.audio import read_audio
from whisper_adapt.core.hardware import cores
from whisper_adapt.eval.counts import count_edits
from whisper_adapt.eval.summary import Summary
from whisper_adapt.normalizers import get_normalizer

VOICES = "{train: [espeak:m1, espeak:m2, espeak:m3, espeak:f1, espeak:f2], validation: [espeak:m6], test: [espeak:m4]}"
SETTINGS = [
    "recipe=cockpit",
    "model=tiny",
    f"synth.voices={VOICES}",
    "synth.clips={train: 240, validation: 8, test: 24}",
    "train.epochs=2",
    "eval.beam_size=1",
]


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    command = [Path(sys.executable).with_name("accelerate"), "launch", ROOT / "train/lora.py", *SETTINGS]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ)
    assert done.returncode == 0, done.stderr
    (run,) = folder.glob("runs/cockpit-tiny-*")
    return run, done, json.loads((run / "results.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def models(launched):
    folders = {"base": export_untuned(find_checkpoint("tiny"), "int8"), "tuned": launched[0] / "model"}
    return {name: WhisperModel(str(folder), cpu_threads=cores()) for name, folder in folders.items()}


@pytest.fixture(scope="module")
def english(launched):
    """The English test clips, as audio and reference."""
    with (launched[0] / "private/splits.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if (row["split"], row["language"]) == ("test", "en")]
    return [read_audio(Path(row["file_name"])) for row in rows], [row["text"] for row in rows]


def hear(model, audio, **options):
    segments, _ = model.transcribe(audio, language="en", beam_size=1, temperature=0, **options)
    return "".join(segment.text for segment in segments)


def wer(references, hypotheses):
    normalize = get_normalizer("aviation")
    return count_edits([*map(normalize, references)], [*map(normalize, hypotheses)], "wer").rate


def test_the_tuned_model_beats_its_base_and_the_scores_say_synthetic(launched):
    run, done, results = launched
    assert Summary(results).comparison()["verdict"] == "better" and results["validation"]["beats_base"]
    assert all("synthetic" in text for text in (done.stdout, (run / "README.md").read_text(encoding="utf-8")))


def test_t18_accelerate_launch_uses_the_cores_and_shows_progress(launched):
    _, done, results = launched
    assert results["train"]["threads"] == cores()
    assert any(all(part in line for part in ("loss", "clips/s", "left")) for line in done.stderr.splitlines())


def test_t8_t10_long_audio_and_prompts_hold_up(models, english):
    clips, references = english
    alone = wer(references, [hear(models["tuned"], clip) for clip in clips])
    prompted = wer(references, [hear(models["tuned"], clip, hotwords="ECAM, QNH, Condor, slats") for clip in clips])
    assert prompted <= alone + 0.05

    joined = np.concatenate([np.pad(clip, (0, RATE // 2)) for clip in clips])
    assert len(joined) > 45 * RATE
    long = {name: wer([" ".join(references)], [hear(model, joined)]) for name, model in models.items()}
    assert long["tuned"] <= min(long["base"], alone + 0.15)


def test_t9_no_more_words_on_silence_and_noise_than_the_base_model(models):
    rng, time = np.random.default_rng(0), np.arange(8 * RATE) / RATE
    sounds = [0 * time, 0.02 * rng.normal(size=len(time)), 0.1 * np.sign(np.sin(2 * np.pi * 100 * time))]
    words = {
        name: sum(len(hear(model, sound.astype(np.float32)).split()) for sound in sounds)
        for name, model in models.items()
    }
    assert words["tuned"] <= words["base"]
