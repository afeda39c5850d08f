"""Averaging several fine-tunings of one checkpoint into one model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig

from .checkpoints import Checkpoint
from .weights import load_tuned, with_adapter


def are_plain(adapters: Sequence[Path]) -> bool:
    """Whether all are plain LoRA adapters: each adds B·A to some weights, at one rank, and does nothing else."""
    configs: list[Any] = [LoraConfig.from_pretrained(str(adapter)) for adapter in adapters]
    extras = ("use_dora", "use_rslora", "lora_bias", "modules_to_save", "rank_pattern", "alpha_pattern")
    return not any(config.bias != "none" or any(getattr(config, name) for name in extras) for config in configs)


def average_adapters(checkpoint: Checkpoint, adapters: Sequence[Path]) -> Any:
    """Return the exact mean as one adapter of the summed rank. Averaging A and B apart would not give it."""
    names = [f"fold{number}" for number in range(len(adapters))]
    model = with_adapter(load_tuned(checkpoint, None), adapters[0], adapter_name=names[0])
    for name, adapter in zip(names[1:], adapters[1:], strict=True):
        model.load_adapter(adapter, name, torch_device="cpu")
    model.add_weighted_adapter(names, [1 / len(names)] * len(names), "default", combination_type="cat")
    model.set_adapter("default")
    for name in names:
        model.delete_adapter(name)
    return model


@torch.no_grad()
def average_weights(tunings: Sequence[tuple[Checkpoint, Path | None]]) -> Any:
    """The mean of the merged models. Two are in memory at a time."""
    mean: Any = None
    for count, (checkpoint, adapter) in enumerate(tunings, 1):
        tuned = load_tuned(checkpoint, adapter)
        model = tuned.merge_and_unload() if adapter else tuned
        mean = mean or model
        for kept, weight in zip(mean.parameters(), model.parameters(), strict=True):
            kept.lerp_(weight, 1 / count)
    return mean
