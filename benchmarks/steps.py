"""Our training step beside the usual recipe's, on a GPU if there is one, with random weights of the real sizes.

    python benchmarks/steps.py --model turbo --seconds 4 11 30

It needs only torch, transformers, peft and accelerate, and runs from a checkout that is not installed. The audio and
the tokens are random. Our side has its default mix of windows, and makes its features within the clock. Neither side
reads or augments audio: training.py times that too.
"""

# ruff: noqa: E402
import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import torch
import usual_recipe
from peft import LoraConfig, get_peft_model
from transformers import WhisperConfig, WhisperForConditionalGeneration

sys.modules.setdefault("whisper_adapt", ModuleType("whisper_adapt")).__path__ = [str(Path(__file__).parents[1])]

from whisper_adapt.core.runtime import keep_freed_memory, tune_torch
from whisper_adapt.core.window import FULL_FRAMES, HOP
from whisper_adapt.train.device import DTYPES, choose_precision
from whisper_adapt.train.layers import prepare_layers
from whisper_adapt.train.sampler import EpochSampler
from whisper_adapt.train.seq2seq.features import RawBatch, Waveforms, lay_out
from whisper_adapt.train.seq2seq.loss import Batch
from whisper_adapt.train.seq2seq.model import FittedWhisper
from whisper_adapt.train.step import Stepper

SIZES = {  # width, encoder and decoder layers, mel bins
    "tiny": (384, 4, 4, 80),
    "base": (512, 6, 6, 80),
    "small": (768, 12, 12, 80),
    "medium": (1024, 24, 24, 80),
    "turbo": (1280, 32, 4, 128),
    "large": (1280, 32, 32, 128),
}
# The schema needs pydantic. A test keeps these equal to it.
DEFAULTS = {
    "lora": {"rank": 16, "alpha": 64, "layers": ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]},
    "windows": {"sketched": 0.5, "packed": 0.12, "padded": 0.003, "no_speech": 0.03, "prompted": 0.15},
}
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def random_whisper(size):
    width, encoder, decoder, bins = SIZES[size]
    shape = {"attention_heads": width // 64, "ffn_dim": 4 * width}
    sizes = {f"{part}_{name}": number for part in ("encoder", "decoder") for name, number in shape.items()}
    config = WhisperConfig(d_model=width, encoder_layers=encoder, decoder_layers=decoder, num_mel_bins=bins, **sizes)
    with DEVICE:
        return WhisperForConditionalGeneration(config)


def tokens_in(seconds):
    return 4 * round(seconds + 1)


def usual(size, seconds, batch, steps, precision):
    labels = torch.randint(50_000, (tokens_in(seconds),)).tolist()
    rows = [{"input_features": torch.randn(SIZES[size][3], FULL_FRAMES), "labels": labels}] * batch * steps
    return usual_recipe.train(random_whisper(size), rows, precision, batch, max_steps=steps)[1]


def random_draft(group, bins, rng):
    rows, (frames, positions, bias) = len(group.windows), lay_out(group.longest, group.padding, rng)
    lengths, hidden = torch.full((rows,), group.longest), torch.zeros(rows, bins, frames, dtype=torch.bool)
    tokens = torch.randint(50_000, (rows, tokens_in(max(window.seconds for window in group.windows))))
    sound = Waveforms(torch.randn(rows, frames * HOP), lengths, hidden)
    return RawBatch(sound, Batch.of(torch.empty(0), tokens, tokens, positions, bias, depth=group.depth))


def prepare(size, seconds, batch, steps, precision):
    """Our stepper, and the batches of two epochs of `steps` steps."""
    keep_freed_memory()
    lora, dtype, rng = DEFAULTS["lora"], DTYPES[precision], np.random.default_rng(0)
    adapter = LoraConfig(r=lora["rank"], lora_alpha=lora["alpha"], target_modules=lora["layers"])
    model = FittedWhisper(get_peft_model(random_whisper(size).to(dtype), adapter), dtype).to(DEVICE)
    prepare_layers(model)
    stepper = Stepper(model, None, 0.01)
    clip = SimpleNamespace(start=0, end=seconds, sounding=None, weight=1, replayed=False, language="en")
    clips = [clip] * batch * steps
    settings = SimpleNamespace(batch_size=batch, accumulation=1, epochs=2, seed=0)
    sampler = EpochSampler(
        clips, [tokens_in(seconds)] * len(clips), SimpleNamespace(**DEFAULTS["windows"]), settings, _same
    )
    bins = SIZES[size][3]
    return stepper, [[[random_draft(group, bins, rng) for group in step] for step in sampler.epoch(n)] for n in (0, 1)]


def ours(size, seconds, batch, steps, precision):
    """One epoch warms up, and the next is timed."""
    stepper, epochs = prepare(size, seconds, batch, steps, precision)
    for drafts in epochs:
        started = time.perf_counter()
        losses = [stepper.step([draft.on(DEVICE) for draft in step], 1e-4) for step in drafts]
        losses[-1].item()  # waits for the device
    return batch * steps / (time.perf_counter() - started)


def _same(_):
    return 1.0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", choices=SIZES, default="tiny")
    parser.add_argument("--seconds", type=float, nargs="+", default=[4, 11, 30], help="of a clip")
    parser.add_argument("--batch", type=int, default=usual_recipe.BATCH)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--side", choices=["usual", "ours"], help=argparse.SUPPRESS)
    args, precision = parser.parse_args(), choose_precision(DEVICE)
    if args.side:
        speed = globals()[args.side](args.model, args.seconds[0], args.batch, args.steps, precision)
        peak = torch.cuda.max_memory_allocated() if DEVICE.type == "cuda" else None
        print(json.dumps([speed, peak]))
        return
    print(f"{args.model}, {torch.cuda.get_device_name() if DEVICE.type == 'cuda' else 'CPU'}, {precision}")
    environments = {"usual": dict(os.environ), "ours": os.environ}
    tune_torch()
    for seconds in args.seconds:
        # A process for each side, so that neither inherits the other's memory.
        command = [sys.executable, __file__, *sys.argv[1:], "--seconds", str(seconds), "--side"]
        (theirs, their_peak), (own, own_peak) = (
            json.loads(subprocess.check_output([*command, side], text=True, env=environment).splitlines()[-1])
            for side, environment in environments.items()
        )
        memory = f"; GPU memory in GB: usual {their_peak / 1e9:.1f}, ours {own_peak / 1e9:.1f}" if own_peak else ""
        print(f"{seconds:g} s: usual {theirs:.2f} clips/s, ours {own:.2f} ({own / theirs:.1f}x){memory}", flush=True)


if __name__ == "__main__":
    main()
