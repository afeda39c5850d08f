"""Full fine-tuning, peft's options, one half of the model, a quantized base, and going on from a run."""

import shutil

import pytest
import torch
from support import QUICK, results, weights

from whisper_adapt.commands.evaluate import evaluate
from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import UserError
from whisper_adapt.pipeline.manifest import Manifest


@pytest.fixture
def tuned(run, settings, tmp_path, heard):
    return lambda *more, out="run": train(*settings, "train.lr=0.01", *more, f"out={tmp_path / out}")


@pytest.mark.parametrize("part", ["encoder", "decoder"])
def test_one_half_alone_is_trained(tuned, checkpoint, part):
    assert {f".{part}." in name for name in weights(tuned(f"train.parts={part}"))} == {True}
    before, run = (
        checkpoint.load(torch.float32).state_dict(),
        tuned(f"train.parts={part}", "train.method=full", out="b"),
    )
    changed = [name for name, weight in weights(run).items() if not torch.equal(weight, before[name])]
    assert {f".{part}." in name for name in changed} == {True} and "model.encoder.embed_positions.weight" not in changed
    assert not (run / "adapter").exists() and "Full fine-tuning" in (run / "README.md").read_text("utf-8")


def test_pefts_options_are_passed_through(tuned):
    found = weights(
        tuned("lora.options={use_dora: true, use_rslora: True, lora_dropout: 1e-1, rank_pattern: {fc1: 3}}")
    )
    assert any("magnitude" in name for name in found)
    assert {len(weight) for name, weight in found.items() if "lora_A" in name} == {2, 3}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("lora.options={use_dorra: true}", "Did you mean use_dora"),
        ("lora.options={r: 8}", "set lora.rank"),
        ("lora.options={init_lora_weights: pissa}", "keep the base"),
        ("train={method: full, base_bits: 4}", "needs method=lora"),
        ("train.trackers=tensorbord", "Did you mean tensorboard"),
        ("train.start_from=nowhere", "not a run"),
        ("train.lr=1e-3,1e-4", "whisper-adapt sweep"),
    ],
)
def test_a_method_that_cannot_work_is_refused_before_there_is_a_folder(tuned, tmp_path, setting, message):
    with pytest.raises(UserError, match=message):
        tuned(setting)
    assert not (tmp_path / "run").exists()


@pytest.mark.filterwarnings("ignore:MatMul8bitLt")
@pytest.mark.parametrize("bits", [4, 8])
def test_a_quantized_base_trains_like_the_original(tuned, make_model, bits):
    model = f"model={make_model(width=64)}"
    exact, rounded = tuned(model), tuned(model, f"train.base_bits={bits}", out="rounded")
    first, second = (results(run)["train"]["losses"] for run in (exact, rounded))
    assert first != second and first == pytest.approx(second, abs=0.3)
    assert all(weight.any() for weight in weights(rounded).values())


@pytest.mark.parametrize(("first", "second"), [("lora", "lora"), ("lora", "full"), ("full", "lora")])
def test_training_goes_on_from_an_earlier_run(tuned, first, second):
    earlier = tuned(f"train.method={first}", "train.epochs=2")
    still = ["train.lr=1e-12", f"train.method={second}"]
    later, fresh = tuned(*still, f"model={earlier}", out="later"), tuned(*still, out="fresh")
    assert results(later)["train"]["losses"][0] < results(fresh)["train"]["losses"][0] - 0.05
    assert train(f"recipe={later / 'recipe.yaml'}", f"out={later}") == later


def test_what_an_earlier_run_learnt_from_is_never_scored(run, corpus, tmp_path, heard):
    table = shutil.copytree(corpus, tmp_path / "corpus") / "metadata.csv"
    header, *lines = table.read_text().splitlines()
    table.write_text("\n".join([header, lines[0].replace("train", "test"), lines[2], *lines[8:]]))
    later = train(f"data.path={table}", f"model={run}", *QUICK, f"out={tmp_path / 'later'}")
    assert (results(later)["corpus"]["clips"], results(later)["left_out"]) == (2, 1)
    assert Manifest.read(later / "model").languages == ["en", "de"]
    table.write_text("\n".join([header.replace("split", "unused"), *lines]))
    assert results(evaluate(f"model={later}", f"data.path={table}", f"out={tmp_path / 'a'}"))["left_out"] == 10


def test_tensorboard_is_one_key_and_off_by_default(run, tuned):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    tracked = tuned("train.trackers=tensorboard")
    events = EventAccumulator(str(tracked / "private/logs/whisper-adapt")).Reload()
    logged = [event.value for event in events.Scalars("train/loss")]
    assert logged == pytest.approx(results(tracked)["train"]["losses"], abs=1e-3)
    assert len(events.Scalars("validation/error_rate")) == 1 and not (run / "private/logs").exists()
