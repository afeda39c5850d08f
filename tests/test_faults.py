"""Kills, full disks, broken devices and several processes, on small random models."""

import errno
import multiprocessing
import os
import random
import subprocess
import sys
import time

import pytest
import torch
from support import QUICK, ROOT, results, rows, shrink_ordinary_speech, weights, write_corpus

from whisper_adapt.commands.cli import main
from whisper_adapt.commands.export import export
from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import Diverged, UserError
from whisper_adapt.experiment.corpus import CorpusLoader
from whisper_adapt.experiment.run_folder import RunFolder
from whisper_adapt.train.step import Stepper

KILLS = 8


def train_quickly(*settings):
    from whisper_adapt.eval import decoding

    decoding.NOISE_PROBES = 0
    shrink_ordinary_speech()
    train(*settings)


def test_kills_at_random_moments_lose_nothing(settings, tmp_path):
    context = multiprocessing.get_context("forkserver")  # a process that has imported torch starts at once
    modules = (
        "commands.train",
        "train.finetune",
        "train.preflight",
        "eval.report.pages",
        "train.seq2seq.build",
        "train.seq2seq.agreement",
        "train.seq2seq.greedy",
        "experiment.teaching",
    )
    context.set_forkserver_preload([__name__, *(f"whisper_adapt.{module}" for module in modules)])

    def attempt(name, seconds=None):
        command = [*settings, "train={epochs: 3, batch_size: 2, checkpoint_seconds: 0}", f"out={tmp_path / name}"]
        process = context.Process(target=train_quickly, args=command)
        process.start()
        started = time.monotonic()
        process.join(seconds)
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        return process.exitcode == 0, time.monotonic() - started

    def contents(name):
        files = [path for path in (tmp_path / name).rglob("*") if path.is_file()]
        return {file.name: file.read_bytes() if file.parent.name in ("adapter", "model") else None for file in files}

    (idle := context.Process()).start()  # so that the server's imports are not timed
    idle.join()
    _, whole = attempt("unbroken")
    rng, kills, number = random.Random(0), 0, 0
    while kills < KILLS:
        number += 1
        while not attempt(str(number), rng.uniform(0.1, 0.8) * whole if kills < KILLS else None)[0]:
            kills += 1
        assert contents(str(number)) == contents("unbroken")
        first, second = results(tmp_path / str(number)), results(tmp_path / "unbroken")
        assert (first["scores"], first["train"]["losses"]) == (second["scores"], second["train"]["losses"])


def test_a_full_disk_gets_one_message_and_the_run_goes_on_from_its_last_checkpoint(
    run, settings, tmp_path, monkeypatch, capsys, heard
):
    save, saves = torch.save, []

    class Full:
        def write(self, _):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        def flush(self):
            pass

    def filling(state, file):
        saves.append(1)
        save(state, Full() if len(saves) == 2 else file)

    monkeypatch.setattr(torch, "save", filling)
    command = [*settings, "train.checkpoint_seconds=0", f"out={tmp_path / 'run'}"]
    with pytest.raises(SystemExit, match="2"):
        main(["train", *command])
    assert "The disk is full" in capsys.readouterr().err
    torch.testing.assert_close(weights(train(*command)), weights(run), atol=0, rtol=0)
    assert "Resuming after step 1 of 2" in capsys.readouterr().err


def test_a_failed_export_never_costs_the_training(run, settings, tmp_path, monkeypatch, capsys, heard):
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("whisper_adapt.experiment.export.write_export", None)
        train(*settings, f"out={tmp_path / 'run'}")
    assert "The training is saved" in capsys.readouterr().err and not (tmp_path / "run/model").exists()
    monkeypatch.setattr(Stepper, "step", None)
    finished = train(*settings, f"out={tmp_path / 'run'}")
    assert (finished / "model/model.bin").read_bytes() == (run / "model/model.bin").read_bytes()


def test_a_late_divergence_keeps_the_best_epoch(settings, tmp_path, monkeypatch):
    step, taken = Stepper.step, []

    def diverging(*arguments):
        taken.append(1)
        return step(*arguments) * (torch.nan if len(taken) > 3 else 1)  # the trial, and one epoch

    monkeypatch.setattr(Stepper, "step", diverging)
    with pytest.raises(Diverged, match=r"at step 3.*Epoch 1 is kept"):
        train(*settings, "train.epochs=2", f"out={tmp_path}")
    assert export(tmp_path) == tmp_path / "model"


def test_two_commands_cannot_share_a_folder(settings, tmp_path, monkeypatch):
    def second_command(*_):
        monkeypatch.undo()
        train(*settings, f"out={tmp_path}")

    monkeypatch.setattr("whisper_adapt.experiment.run.choose_replay", second_command)
    with pytest.raises(UserError, match="Another command is working"):
        train(*settings, f"out={tmp_path}")


def test_changed_data_is_named_and_not_resumed(settings, tmp_path, monkeypatch):
    command = [*settings, f"data.path={write_corpus(tmp_path / 'corpus')}", f"out={tmp_path / 'run'}"]
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("whisper_adapt.train.seq2seq.objective.decode_clips", None)
        train(*command)
    assert RunFolder(tmp_path / "run").checkpoint.is_file()
    write_corpus(tmp_path / "corpus", train=9)
    with pytest.raises(UserError, match=r"differs in: data\.path, train\.seed\."):
        train(*command, "train.seed=1")


@pytest.mark.parametrize("synthetic", [False, True])
def test_the_device_is_tried_before_any_slow_work(settings, tmp_path, monkeypatch, synthetic):
    def broken(*_):
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(Stepper, "step", broken)
    monkeypatch.setattr(CorpusLoader, "usable" if synthetic else "cut", None)
    with pytest.raises(UserError, match="trial training step failed on cpu: no kernel image"):
        train(*settings, *(["recipe=cockpit", "data.path="] if synthetic else []), f"out={tmp_path}")


def test_two_processes_train_validate_and_score_like_one(checkpoint, tmp_path):
    corpus = write_corpus(tmp_path / "corpus", validation=7, test=7)
    settings = [f"data.path={corpus}", f"model={checkpoint.name}", *QUICK, "train={epochs: 2, batch_size: 3, lr: 1e-3}"]
    settings.append("train.precision=fp32")  # bf16 rounds by the shapes of the batches
    settings.append(f"eval.retain={corpus}")  # which is quicker than synthetic speech
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = [*launch, ROOT / "train/lora.py", *settings, f"out={tmp_path / 'two'}"]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "ACCELERATE_USE_CPU": "true"})
    assert done.returncode == 0 and done.stdout.count("Report") == 1, done.stderr

    one, two = train(*settings, f"out={tmp_path / 'one'}"), tmp_path / "two"
    first, second = results(one), results(two)
    torch.testing.assert_close(weights(one), weights(two), atol=2e-5, rtol=0)
    assert second["train"]["processes"] == 2 and second["validation"]["epochs"] == first["validation"]["epochs"]
    assert second["train"]["losses"] == pytest.approx(first["train"]["losses"], abs=2e-4)
    assert [row["model"] for row in rows(two / "private/predictions.csv")] == ["base"] * 7 + ["tuned"] * 7
