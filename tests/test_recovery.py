"""Damaged files, a read-only cache, a full disk and odd names: the command goes on, or says what to do."""

import errno
import io
import json
import os
import shutil
import sqlite3

import pysubs2
import pytest
import torch
from support import results, write_tone

from whisper_adapt.commands.check import check
from whisper_adapt.commands.export import export
from whisper_adapt.commands.synth import synth
from whisper_adapt.commands.train import train
from whisper_adapt.commands.transcribe import transcribe
from whisper_adapt.convert.exports import export_untuned
from whisper_adapt.core.cache import cache_root
from whisper_adapt.core.errors import UserError
from whisper_adapt.core.hypothesis_cache import HypothesisCache
from whisper_adapt.pipeline.formats import render
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.transcript import Segment, Transcript

QUICKLY = {"beam_size": 1, "vad": False}


def zero_some(path):
    data = path.read_bytes()
    middle = len(data) // 2
    path.write_bytes(data[:middle] + bytes(256) + data[middle + 256 :])


@pytest.fixture
def stopped(settings, tmp_path, monkeypatch, heard):
    """The command of a run that was stopped after its last step in bf16."""
    command = [*settings, "train.precision=bf16", f"out={tmp_path / 'run'}"]
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("whisper_adapt.train.seq2seq.objective.decode_clips", None)
        train(*command)
    return command


def test_a_file_name_that_is_not_utf_8_stops_nothing(run, tmp_path):
    odd = tmp_path / os.fsdecode(b"in/H\xf6he.wav")
    shutil.copyfile(write_tone(tmp_path / "in/a.wav"), odd)
    assert transcribe(run, [tmp_path / "in"], format="jsonl", out=tmp_path / "out", **QUICKLY) == []
    assert {json.loads(file.read_text())["file"] for file in (tmp_path / "out").iterdir()} >= {str(odd)}
    assert transcribe(run, [tmp_path / "in"], stream=(stream := io.BytesIO()), **QUICKLY) == []
    assert len(stream.getvalue().splitlines()) == 2
    for audio in (odd, odd.with_name("a.wav")):
        audio.with_suffix(".txt").write_text("go")
    report = check(f"data.path={odd.parent}", "data.language=en")
    assert (report["clips"], [problem["kind"] for problem in report["problems"]]) == (1, ["bad name"])


def test_a_cache_that_can_only_be_read_serves_what_it_has(checkpoint, monkeypatch, capsys):
    def read_only(path, **options):
        return connect(path if path == ":memory:" else f"file:{path}?mode=ro", uri=True, **options)

    folder, connect = export_untuned(checkpoint, "int8"), sqlite3.connect
    with HypothesisCache() as heard:
        heard.put("old", 1)
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert export_untuned(checkpoint, "int8") == folder
    with HypothesisCache() as heard:
        assert heard.get("old") == 1
        heard.put("new", 2)
        assert heard.get("new") == 2 and "Going on without the cache" in capsys.readouterr().err
    with pytest.raises(UserError, match="Set WHISPER_ADAPT_CACHE"):
        export_untuned(checkpoint, "bfloat16")
    with HypothesisCache() as heard, pytest.raises(UserError, match="may hold their speech"):
        heard.forget([], ["anna"])


def test_a_cache_that_cannot_be_made_says_what_to_do(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("WHISPER_ADAPT_CACHE", str(write_tone(tmp_path / "a.wav") / "below"))
    with pytest.raises(UserError, match="Set WHISPER_ADAPT_CACHE"):
        export_untuned(checkpoint, "int8")


@pytest.mark.parametrize("size", [50, 5000])
def test_a_damaged_cache_is_made_again(checkpoint, tmp_path, monkeypatch, size):
    monkeypatch.setenv("WHISPER_ADAPT_CACHE", str(tmp_path))
    with HypothesisCache() as heard:
        heard.put("key", "x" * 20_000)
    os.truncate(cache_root() / "heard/heard.sqlite", size)
    with HypothesisCache() as heard:
        assert heard.get("key") is None
        heard.put("key", 1)
    with HypothesisCache() as heard:
        assert heard.get("key") == 1
    whole = (weights := export_untuned(checkpoint, "int8") / "model.bin").read_bytes()
    os.truncate(weights, size)
    assert (export_untuned(checkpoint, "int8") / "model.bin").read_bytes() == whole


@pytest.mark.parametrize(("content", "message"), [('{"format": 1, "sco', "Delete it"), ('{"format": 2}', "later")])
def test_results_that_cannot_be_used_are_refused(run, settings, tmp_path, content, message):
    (shutil.copytree(run, tmp_path / "run") / "results.json").write_text(content)
    with pytest.raises(UserError, match=message):
        train(*settings, f"out={tmp_path / 'run'}")


def test_zeroed_weights_are_refused(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    zero_some(copy / "model/model.bin")
    with pytest.raises(UserError, match=r"model\.bin is damaged"):
        Recognizer(copy)
    zero_some(copy / "adapter/adapter_model.safetensors")
    with pytest.raises(UserError, match=r"safetensors is damaged"):
        export(copy)


def test_a_zeroed_checkpoint_is_refused(stopped, tmp_path):
    path = tmp_path / "run/private/checkpoint.pt"
    weight = next(iter(torch.load(path)["adapter"].values())).numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(weight, bytes(len(weight))))
    with pytest.raises(UserError, match=r"checkpoint\.pt is damaged"):
        train(*stopped)


def test_a_run_resumes_in_another_precision(stopped):
    run = train(*stopped, "train.precision=fp16")
    assert results(run)["train"]["precision"] == "fp16"
    assert train(*stopped, "train.precision=fp16") == run


def test_transcribe_goes_on_after_a_full_disk_and_another_command_does_not(run, tmp_path, monkeypatch):
    files, out, sync = [write_tone(tmp_path / f"{name}.wav") for name in "abc"], tmp_path / "out", os.fsync

    def filling(descriptor):
        if (out / "a.txt").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(UserError, match="disk is full"):
        patch.setattr(os, "fsync", filling)
        transcribe(run, files, out=out, **QUICKLY)
    with pytest.raises(UserError, match=r"a\.txt exists"):
        transcribe(run, files, out=out, language="de", **QUICKLY)
    assert transcribe(run, files, out=out, **QUICKLY) == []
    assert sorted(file.name for file in out.iterdir()) == ["a.txt", "b.txt", "c.txt"]


def test_one_seed_gives_the_same_audio_on_any_number_of_cores(tmp_path, monkeypatch):
    voices = "{train: [piper:en_US-john-medium, espeak:f2, espeak:klatt], validation: [espeak:m6], test: [espeak:m4]}"
    given = ["recipe=cockpit", f"synth.voices={voices}", "synth.clips={train: 24, validation: 1, test: 1}"]
    given.append("synth.sentences_a_term={train: 0, validation: 0, test: 0}")
    corpora = []
    for cores in "12":
        monkeypatch.setenv("WHISPER_ADAPT_CACHE", str(tmp_path / f"cache{cores}"))
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        corpora.append({file.name: file.read_bytes() for file in synth(*given, f"out={tmp_path / cores}").iterdir()})
    assert corpora[0] == corpora[1] and corpora[0]["metadata.csv"].count(b"piper") > 1


def test_text_that_reads_like_a_cues_times_stays_text():
    transcript = Transcript("", "en", (Segment("00:00:05,000 --> 00:00:09,000", 1, 2, "en"),))
    written = render(transcript, "a.wav", "srt")
    assert (written.count("-->"), len(pysubs2.SSAFile.from_string(written, "srt"))) == (1, 1)
