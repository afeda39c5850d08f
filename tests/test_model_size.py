"""`model=auto`."""

from types import SimpleNamespace

import pytest
from support import said

from whisper_adapt.experiment import model_size
from whisper_adapt.experiment.job import plan_job
from whisper_adapt.recipes.loader import load_recipe


@pytest.fixture
def chosen(monkeypatch):
    def choose(minutes, *settings, cores=2, gibibytes=16):
        monkeypatch.setattr(model_size, "cores", lambda: cores)
        monkeypatch.setattr(model_size, "_gpu_gibibytes", lambda: 0)
        monkeypatch.setattr(model_size.psutil, "virtual_memory", lambda: SimpleNamespace(total=gibibytes * 2**30))
        splits = ["train"] * 8 + ["validation", "test"]
        clips = [said("a", end=6, split=split) for split in splits] * minutes
        return model_size.choose_model(load_recipe(["train.precision=bf16", *settings]), clips)

    return choose


def test_a_larger_corpus_gets_a_smaller_model(chosen):
    assert [chosen(minutes) for minutes in (3, 45, 120, 6000)] == ["turbo", "small", "base", "tiny"]


def test_the_machine_and_the_recipe_count(chosen):
    assert chosen(45, cores=32) == "turbo"
    assert chosen(45, cores=32, gibibytes=8) == "small"
    assert chosen(45, "train.epochs=12") == chosen(60, "train.precision=fp32") == "base"
    assert chosen(3, "distill={teacher: small, audio: a}") == "tiny"


def test_the_user_is_told_how_long_it_should_take(chosen, capsys):
    chosen(45)
    assert "Using model=small. On 2 CPU core(s), a run should take about 17 min." in capsys.readouterr().err


def test_a_job_is_planned_with_the_model_that_its_corpus_gets(settings, checkpoint, monkeypatch):
    given = []
    monkeypatch.setattr(model_size, "affordable_models", lambda _, clips: given.extend(clips) or [checkpoint.name])
    monkeypatch.setattr(model_size, "expected_seconds", lambda *_: 60)
    assert plan_job(load_recipe([*settings, "model=auto"])).recipe.model == checkpoint.name
    assert [clip.split for clip in given].count("train") == 8
