"""The branches for GPUs and for `accelerate launch`, on the meta device and with mocks."""

import ctypes
import subprocess
import sys
import threading
import tomllib
from types import SimpleNamespace

import ctranslate2
import pytest
import torch
from support import ROOT, tone

from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import UserError
from whisper_adapt.experiment.model_size import default_model
from whisper_adapt.pipeline.backends import ctranslate2 as served
from whisper_adapt.pipeline.backends import cuda
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.search import Search
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.train import device as launch
from whisper_adapt.train.device import is_out_of_memory, precision_of, to_device
from whisper_adapt.train.feeding import feed
from whisper_adapt.train.seq2seq import attention


def test_attention_off_the_cpu_never_uses_cudnn(monkeypatch):
    def attend(query, *_, **__):
        allowed.append((torch.backends.cuda.cudnn_sdp_enabled(), torch.backends.cuda.flash_sdp_enabled()))
        return query

    allowed, query = [], torch.zeros(1, 2, 3, 4, device="meta")
    monkeypatch.setattr(attention, "scaled_dot_product_attention", attend)
    attention._attend(SimpleNamespace(is_causal=False), query, query, query, None)
    assert allowed == [(False, True)]


def test_no_layer_is_replaced_by_a_kernel_from_the_hub(checkpoint):
    assert not checkpoint.load(torch.float32).use_kernels


def test_cublas_is_installed_on_linux_and_loaded_before_ctranslate2_asks_for_it(run, monkeypatch):
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert any(line.startswith("nvidia-cublas-cu12; sys_platform == 'linux'") for line in needed)

    def on_gpu(folder, device, compute_type, **_):
        events.append((device, compute_type))
        return load(folder, "cpu")

    events, load = [], served.WhisperModel
    monkeypatch.setattr(cuda, "find_spec", lambda _: SimpleNamespace(submodule_search_locations=["site"]))
    monkeypatch.setattr(ctypes, "CDLL", lambda path, _: events.append(path))
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda _: {"int8_float16", "float16"})
    monkeypatch.setattr(served, "WhisperModel", on_gpu)
    Recognizer(run, device="cuda").whisper.backends.ctranslate2(many=True)
    libraries = ["site/cublas/lib/libcublasLt.so.12", "site/cublas/lib/libcublas.so.12"]
    assert events == [*libraries, ("cuda", "int8_float16")]
    assert cuda.compute_type("float32") == "default"


def test_a_batch_that_does_not_fit_the_gpu_is_halved(run, monkeypatch):
    def small_gpu(self, windows):
        sizes.append(len(windows))
        if len(windows) > room:
            raise RuntimeError("CUDA failed with error out of memory")
        return decode(self, windows)

    sizes, room, decode, sounds = [], 2, Search.decode, [tone(1, 200 + 50 * number) for number in range(8)]
    expected = list(Recognizer(run, 1, vad=False).transcribe_all(sounds, "en"))
    monkeypatch.setattr(Search, "decode", small_gpu)
    assert list(Recognizer(run, 1, vad=False).transcribe_all(sounds, "en")) == expected
    assert sizes.count(4) == 1 and sizes[-1] == 2
    room = 0
    with pytest.raises(UserError, match="memory ran out"):
        Recognizer(run, 1).transcribe(sounds[0], "en")


def test_threads_feed_a_device_and_an_error_in_one_ends_the_feeding():
    def draft(group, _rows):
        threads.add(threading.current_thread())
        if group.frames == 3:
            raise UserError("a.wav is gone")
        return group.frames

    threads, steps = set(), [[SimpleNamespace(frames=number, windows=[0])] for number in range(9)]
    accelerator = SimpleNamespace(device=torch.device("meta"), process_index=0, num_processes=1)
    fed = feed(steps, draft, accelerator)
    assert [next(fed) for _ in range(3)] == [[number] for number in range(3)]
    with pytest.raises(UserError, match="is gone"):
        next(fed)
    assert threads and threading.current_thread() not in threads


def test_launching_with_cpu_rules_out_a_gpu_that_is_there(run, monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "True")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(cuda, "preload_cublas", None)
    monkeypatch.setattr(launch, "PartialState", lambda cpu=False: SimpleNamespace(device="cpu" if cpu else "cuda"))
    assert (launch.training_device(), Recognizer(run).whisper.backends.ctranslate2(many=False).device) == ("cpu", "cpu")
    assert default_model() in ("tiny", "base")


@pytest.mark.parametrize(
    ("asked", "typed", "setting", "expected"),
    [
        ("fp16", "--mixed_precision fp16", "auto", "fp16"),
        ("fp16", "--mixed_precision fp16", "fp32", "fp32"),
        ("no", "--mixed_precision=no", "auto", "fp32"),
        ("no", "", "auto", "the device's best"),
    ],
)
def test_the_launchers_precision_is_honoured(monkeypatch, asked, typed, setting, expected):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", asked)
    monkeypatch.setattr("psutil.Process.cmdline", lambda _: f"accelerate launch {typed} train/lora.py".split())
    monkeypatch.setattr("whisper_adapt.train.device.choose_precision", lambda _: "the device's best")
    assert precision_of(load_recipe([f"train.precision={setting}"]), torch.device("cpu")) == expected


@pytest.mark.parametrize("name", ["FSDP", "DeepSpeed"])
def test_sharding_is_refused_by_name(settings, monkeypatch, name):
    monkeypatch.setenv(f"ACCELERATE_USE_{name.upper()}", "true")
    with pytest.raises(UserError, match=f"{name} is not supported"):
        train(*settings)


def test_mps_runs_out_of_memory_like_the_others_and_only_cuda_copies_in_the_background():
    assert is_out_of_memory(RuntimeError("MPS backend out of memory (MPS allocated: 17.8 GB)"))
    tensor = SimpleNamespace(is_cpu=True, to=lambda _, non_blocking=False: non_blocking, pin_memory=lambda: tensor)
    assert [to_device(tensor, torch.device(kind)) for kind in ("mps", "cuda")] == [False, True]


def test_fetch_gets_the_tokenizer_also_where_python_drops_assertions(checkpoint):
    program = (
        "from whisper_adapt.convert.checkpoints import Checkpoint\n"
        "Checkpoint.tokenizer_file = property(lambda self: print('asked') or self.folder / 'tokenizer.json')\n"
        f"from whisper_adapt.commands.fetch import fetch; fetch('model={checkpoint.name}')"
    )
    assert "asked" in subprocess.run([sys.executable, "-O", "-c", program], capture_output=True, text=True).stdout
