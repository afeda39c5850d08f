"""The model, the step and the loop, on small random models."""

import json
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from support import ROOT, tone_clips
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import WhisperConfig, WhisperForConditionalGeneration

from whisper_adapt.core.errors import Interrupted, UserError
from whisper_adapt.core.features import log_mel, pad_mel
from whisper_adapt.data_prep.augment.augmenter import Augmenter
from whisper_adapt.eval.validation import ValidationSet
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.train.checkpoint import History, copy_adapter, read_history
from whisper_adapt.train.device import choose_precision
from whisper_adapt.train.feeding import share_out
from whisper_adapt.train.finetune import TrainingLoop, learning_rate
from whisper_adapt.train.sampler import Group, Part, TrainingWindow
from whisper_adapt.train.seq2seq import attention
from whisper_adapt.train.seq2seq.build import build_model
from whisper_adapt.train.seq2seq.collate import Collator
from whisper_adapt.train.seq2seq.features import lay_out
from whisper_adapt.train.seq2seq.greedy import decode_clips
from whisper_adapt.train.seq2seq.loss import Batch, summed_loss
from whisper_adapt.train.seq2seq.objective import WhisperObjective
from whisper_adapt.train.step import Stepper
from whisper_adapt.train.task import Task


def adapted(checkpoint, *settings):
    recipe = load_recipe(["lora={rank: 4, alpha: 8}", "train.precision=fp32", *settings])
    return build_model(checkpoint, None, recipe, torch.device("cpu"))


def random_rows(rows=2, frames=100):
    generator = torch.Generator().manual_seed(0)
    tokens = torch.randint(1000, (rows, 7), generator=generator)
    return torch.randn(rows, 80, frames, generator=generator), tokens[:, :-1], tokens[:, 1:].clone()


@pytest.mark.parametrize(
    ("width", "encoder", "decoder", "bins", "total", "trainable"),
    [
        (384, 4, 4, 80, 38_350_464, 589_824),
        (512, 6, 6, 80, 73_773_568, 1_179_648),
        (768, 12, 12, 80, 245_273_856, 3_538_944),
        (1024, 24, 24, 80, 773_295_104, 9_437_184),
        (1280, 32, 4, 128, 815_431_680, 6_553_600),
        (1280, 32, 32, 128, 1_559_219_200, 15_728_640),
    ],
    ids=["tiny", "base", "small", "medium", "turbo", "large"],
)
def test_parameter_counts_equal_the_papers_table_9(width, encoder, decoder, bins, total, trainable):
    sizes = {
        f"{part}_{size}": n
        for part in ("encoder", "decoder")
        for size, n in (("attention_heads", width // 64), ("ffn_dim", 4 * width))
    }
    config = WhisperConfig(
        vocab_size=51865 + (bins == 128),
        num_mel_bins=bins,
        d_model=width,
        encoder_layers=encoder,
        decoder_layers=decoder,
        **sizes,
    )
    unloaded = SimpleNamespace(load=lambda _: WhisperForConditionalGeneration(config))
    recipe = load_recipe(["lora={rank: 32, layers: [q_proj, v_proj]}"])
    with torch.device("meta") as device:
        model = build_model(unloaded, None, recipe, device)
    assert sum(weight.numel() for weight in model.adapter().values()) == trainable
    assert sum(weight.numel() for weight in model.parameters()) == total


@pytest.mark.parametrize(
    "limits",
    [{}, {"SHORT_POSITIONS": 1500}, {"SHORT_POSITIONS": 1500, "KEPT_SCORES": 0}],
    ids=["fused attention", "plain", "recomputed"],
)
def test_loss_and_gradients_on_a_full_window_equal_those_of_transformers_and_peft(
    checkpoint, tmp_path, monkeypatch, limits
):
    from peft import PeftModel

    for name, value in limits.items():
        monkeypatch.setattr(attention, name, value)
    model, (features, inputs, targets) = adapted(checkpoint), random_rows(frames=3000)
    for weight in model.adapter().values():
        torch.nn.init.normal_(weight, std=0.1)
    targets[0, :3] = -100
    model.tuned.save_pretrained(tmp_path)
    plain = PeftModel.from_pretrained(checkpoint.load(torch.float32), tmp_path, is_trainable=True).eval()
    expected = 9 * plain(input_features=features, decoder_input_ids=inputs, labels=targets).loss
    loss = summed_loss(model, Batch.of(features, inputs, targets))
    (loss + expected).backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for name, weight in model.adapter().items():
        torch.testing.assert_close(
            weight.grad, plain.get_parameter(name.removeprefix("tuned.")).grad, atol=1e-4, rtol=1e-3
        )


@torch.no_grad()
def test_a_sketch_of_uniform_padding_acts_as_a_full_window(checkpoint):
    model, (features, inputs, _) = adapted(checkpoint), random_rows()
    table = model.whisper.model.encoder.embed_positions.weight
    table[50:] = table[50].clone()  # so that it does not matter which positions are sampled

    def decoded(padding):
        frames, positions, bias = lay_out(100, padding, np.random.default_rng(0))
        padded = torch.nn.functional.pad(features, (0, frames - 100))
        return model.decode(inputs, model.encode(padded, positions, bias), bias)

    full = decoded("full")
    assert (decoded("sketched") - full).norm() < 0.02 * (decoded("fitted") - full).norm()


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_every_adapter_learns_with_gradient_checkpointing(checkpoint, precision):
    model = adapted(checkpoint, f"train.precision={precision}", "train.gradient_checkpointing=true")
    stepper, batch = Stepper(model, Accelerator(), 0), Batch.of(*random_rows())
    losses = [stepper.step([batch], 1e-2).item() for _ in range(2)]
    assert all(weight.any() and weight.dtype == torch.float32 for weight in model.adapter().values())
    assert losses[1] < losses[0]


def test_a_shallow_batch_gives_the_top_of_the_encoder_its_gradient_and_the_bottom_none(checkpoint):
    deep, shallow = adapted(checkpoint), adapted(checkpoint)
    summed_loss(deep, Batch.of(*random_rows())).backward()
    summed_loss(shallow, Batch.of(*random_rows(), depth=0.25)).backward()
    for name, weight in shallow.adapter().items():
        torch.testing.assert_close(weight.grad, None if "encoder.layers.0" in name else deep.adapter()[name].grad)


def test_a_shallow_batch_that_reaches_no_adapter_is_no_error(checkpoint):
    model = adapted(checkpoint, "train.parts=encoder")
    for name, weight in model.adapter().items():
        weight.requires_grad_("layers.0" in name)
    stepper = Stepper(model, None, 0)
    assert stepper.step([Batch.of(*random_rows(), depth=0.25)], 0) > 0 and not stepper.gradient.any()


def test_a_step_and_its_features_never_wait_for_a_value_from_the_device(checkpoint, tokenizer, tmp_path):
    called = set()

    class Spy(TorchDispatchMode):
        def __torch_dispatch__(self, operation, _, arguments=(), options=None):
            called.add(operation.overloadpacket.__name__)
            return operation(*arguments, **options or {})

    collator = Collator(tone_clips(tmp_path, ["x"]), tokenizer, Augmenter(load_recipe().augment), 80)
    draft = collator.collate(Group((TrainingWindow((Part(0, 1, 0, 1),), 1, "en", 0),), "sketched"))
    stepper = Stepper(adapted(checkpoint), None, 0)
    with Spy():
        stepper.step([draft.on(torch.device("cpu"))], 1e-3)
    assert "_fused_adamw_" in called and not called & {"_local_scalar_dense", "nonzero", "masked_select", "equal"}


def test_accumulation_gives_the_gradient_of_one_batch(checkpoint):
    features, inputs, targets = random_rows(rows=4)
    targets[0, :5] = -100
    gradients = []
    for size in (4, 1):
        stepper = Stepper(adapted(checkpoint), Accelerator(), 0)
        stepper.step(
            [Batch.of(*rows) for rows in zip(*(t.split(size) for t in (features, inputs, targets)), strict=True)], 0
        )
        gradients.append(stepper.gradient)
    torch.testing.assert_close(*gradients)


def test_precision_goes_by_hardware(monkeypatch):
    for capability, expected in (((7, 0), "fp16"), ((8, 0), "bf16")):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _, found=capability: found)
        assert choose_precision(torch.device("cuda")) == expected
    for features, expected in (({"avx2": True}, "fp32"), ({"avx512_bf16": True}, "bf16")):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda found=features: found)
        assert choose_precision(torch.device("cpu")) == expected


@pytest.mark.parametrize(
    ("schedule", "rates"), [("linear", [0.5, 1, 1, 0.75, 0.5, 0.25]), ("cosine", [0.5, 1, 1, 0.854, 0.5, 0.146])]
)
def test_schedules(schedule, rates):
    settings = load_recipe([f"train={{lr: 1, warmup: 0.34, schedule: {schedule}}}"]).train
    assert [learning_rate(settings, step, 6) for step in range(6)] == pytest.approx(rates, abs=1e-3)


def test_the_step_benchmark_runs_without_the_audio_and_export_libraries():
    absent = ["ctranslate2", "faster_whisper", "datasets", "audiomentations", "pydantic", "jiwer", "lingua"]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({[*absent, 'soundfile', 'bitsandbytes']})); import json, steps; "
        "steps.SIZES['toy'] = 64, 1, 1, 80; "
        "print(json.dumps([steps.DEFAULTS, *(side('toy', 1, 2, 2, 'fp32') for side in (steps.ours, steps.usual))]))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT / "benchmarks", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    defaults, *speeds = json.loads(done.stdout.splitlines()[-1])
    recipe = load_recipe().model_dump(mode="json")
    assert defaults == {section: {key: recipe[section][key] for key in own} for section, own in defaults.items()}
    assert min(speeds) > 0


@pytest.fixture
def run(checkpoint, tmp_path):
    clips = tone_clips(tmp_path, [f"check {number}" for number in range(10)], languages=("en", "de"))

    def run(name, *settings, validate=lambda model: 0.5):
        chances = "augment.chance={noise: 1, pitch: 0.5, radio: 0.5, reverb: 0.5}"
        schedule = "train={lr: 0.01, epochs: 2, batch_size: 2, checkpoint_seconds: 0, precision: fp32}"
        recipe = load_recipe([schedule, "lora={rank: 4, alpha: 8}", chances, *settings])
        outputs = {"adapter": None, "merged": None, "state_file": tmp_path / name, "logs": None}
        task = Task(recipe, checkpoint, None, clips, [], [], [], ValidationSet.of(recipe, []), None, **outputs)
        objective = WhisperObjective(task, Accelerator())
        objective.validate = lambda _: validate(objective.model)
        return objective.model, TrainingLoop(objective).fit()

    return run


@pytest.mark.parametrize(("stop", "method"), [(3, "lora.options={lora_dropout: 0.3}"), (5, "train.method=full")])
def test_a_resumed_run_equals_an_unbroken_one(run, monkeypatch, stop, method):
    whole, history = run("whole.pt", method)
    step, taken = Stepper.step, []

    def interrupted(*arguments):
        taken.append(1)
        if len(taken) == stop + 1:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(Stepper, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("broken.pt", method)
    resumed, again = run("broken.pt", method)
    assert len(taken) == len(history.losses) + 1 and again.losses == history.losses and again.clips == 20
    torch.testing.assert_close(copy_adapter(resumed), copy_adapter(whole), atol=0, rtol=0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_step_in_hand(run, monkeypatch, tmp_path, stop):
    step, taken, handler = Stepper.step, [], signal.getsignal(stop)

    def signalled(*arguments):
        taken.append(1)
        if len(taken) == 3:
            signal.raise_signal(stop)
        return step(*arguments)

    monkeypatch.setattr(Stepper, "step", signalled)
    with pytest.raises(Interrupted, match="saved after step 3"):
        run("run.pt", "train.checkpoint_seconds=1000")
    assert read_history(tmp_path / "run.pt").step == 3 and signal.getsignal(stop) is handler


@pytest.mark.parametrize("room", [200, 0], ids=["two windows", "only with checkpointing"])
def test_when_memory_runs_out_the_step_stays_the_same(checkpoint, room):
    features, inputs, targets = random_rows(rows=7)
    targets[0, :5] = -100
    batches = [Batch.of(features[:1], inputs[:1], targets[:1]), Batch.of(features[1:], inputs[1:], targets[1:])]
    roomy, tight = (Stepper(adapted(checkpoint), None, 0) for _ in range(2))
    decode = tight.model.decode

    def cramped(tokens, *rest):
        if 100 * len(tokens) > (100 if tight.model.checkpointing else room):
            raise torch.OutOfMemoryError
        return decode(tokens, *rest)

    tight.model.decode = cramped
    assert tight.step(batches, 0).item() == pytest.approx(roomy.step(batches, 0).item())
    torch.testing.assert_close(tight.gradient, roomy.gradient)
    assert tight.most_frames <= 200 and bool(tight.model.checkpointing) == (room == 0)


def test_soft_labels_pull_the_model_back_to_its_teacher(checkpoint):
    model, (features, inputs, targets) = adapted(checkpoint), random_rows()
    with torch.no_grad():
        teacher = (4 * model.logits(model.decode(inputs, model.encode(features)))).softmax(-1).topk(12)
        model.whisper.proj_out.register_forward_hook(lambda _, __, logits: 4 * logits)  # a confident model
    batch, stepper = Batch.of(features, inputs, targets), Stepper(model, None, 0)
    replayed = batch._replace(soft_tokens=teacher.indices, soft_probabilities=teacher.values)
    assert summed_loss(model, replayed).item() == pytest.approx(0, abs=1e-4)
    for _ in range(5):
        stepper.step([batch], 1e-2)
    drift = summed_loss(model, replayed).item()
    assert sum(summed_loss(model, part).item() for part in replayed.split(100)) == pytest.approx(drift, rel=1e-3)
    for _ in range(30):
        stepper.step([replayed], 1e-2)
    assert 0 < summed_loss(model, replayed).item() < drift / 3


def test_a_token_without_a_soft_label_keeps_its_cross_entropy(checkpoint):
    model, batch = adapted(checkpoint), Batch.of(*random_rows())
    unlabelled = batch._replace(soft_tokens=torch.zeros(2, 6, 3).long(), soft_probabilities=torch.zeros(2, 6, 3))
    assert summed_loss(model, unlabelled).item() == pytest.approx(summed_loss(model, batch).item())


def test_the_adaptive_schedule_slows_down_while_the_recent_loss_is_low():
    def rate(schedule, losses):
        return learning_rate(load_recipe(["train.lr=1", f"train.schedule={schedule}"]).train, 50, 100, losses)

    linear = rate("linear", [0.01] * 50)
    assert rate("adaptive", [3.0] * 50) == linear == rate("linear", [3.0] * 50)
    assert linear > rate("adaptive", [1.0] * 50) > rate("adaptive", [9.0] * 30 + [0.01] * 20) > linear / 10


def test_an_epoch_that_forgets_ordinary_speech_is_not_kept():
    def kept(ordinary):
        return History(validation=[0.21, 0.2], ordinary=ordinary).best_epoch

    assert (kept([]), kept([0.1, 0.13]), kept([0.1, 0.4])) == (2, 2, 1)


def test_work_is_shared_out_by_cost():
    short, packed = TrainingWindow((), 3.0, "en", 0), TrainingWindow((), 30.0, "en", 0)
    step = [Group((short,) * 9, "fitted"), Group((packed,), "full")]
    assert share_out(step, 2) == [[[], [0]], [list(range(9)), []]]
    assert [len(rows[0]) for rows in share_out(step[:1], 4)] == [3, 2, 2, 2]


def test_the_best_epoch_on_validation_is_kept(run):
    seen = []

    def validate(model):
        seen.append(copy_adapter(model))
        return [0.9, 0.2, 0.4][len(seen) - 1]

    model, history = run("run.pt", "train.epochs=3", validate=validate)
    assert history.best_epoch == 2
    assert [History(validation=rates).best_epoch for rates in ([0.2, 0.3, 0.205], [0.2, 0.205, 0.22])] == [3, 2]
    torch.testing.assert_close(copy_adapter(model), seen[1], atol=0, rtol=0)


def test_divergence_is_reported(run):
    with pytest.raises(UserError, match="diverged"):
        run("run.pt", "train.lr=1e30")


def test_validation_decodes_from_the_language_token_alone(checkpoint, tokenizer, tmp_path):
    model, clips = adapted(checkpoint), tone_clips(tmp_path, ["one two", "one two"], languages=("en", "de"))
    fed, decode = [], model.decode
    model.decode = lambda tokens, *rest, **options: fed.append(tokens) or decode(tokens, *rest, **options)
    decode_clips(model, tokenizer, clips)
    assert fed[0].tolist() == [[50258, 50259, 50359, 50363], [50258, 50261, 50359, 50363]]
    # Each later token is the model's own choice, as a pass without the cache confirms.
    tokens = torch.cat(fed, dim=1)
    features = torch.from_numpy(np.stack([pad_mel(log_mel(clip.read(), 80), 150) for clip in clips]))
    chosen = model.logits(decode(tokens, model.encode(features)))[:, 3:-1, :50258].argmax(-1)
    assert torch.equal(chosen, tokens[:, 4:])
