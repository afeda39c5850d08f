"""The device and the precision that `accelerate launch` asks for."""

import os
import re

import psutil
import torch
from accelerate import PartialState

from ..core.errors import UserError
from ..core.hardware import cpu_only


def training_device() -> torch.device:
    device: torch.device = PartialState(cpu=cpu_only()).device
    return device


def launched_precision() -> str | None:
    """fp32, bf16 or fp16, if `--mixed_precision` or the launcher's config file gave one."""
    asked = os.environ.get("ACCELERATE_MIXED_PRECISION", "").lower()
    if asked == "no":  # also what the launcher sets when nobody asked, so its command line decides
        parent = psutil.Process().parent()
        return "fp32" if parent and re.search(r"--mixed[_-]precision[ =]no\b", " ".join(parent.cmdline())) else None
    if asked not in ("", "bf16", "fp16"):
        raise UserError(f"--mixed_precision={asked} is not supported. Give no, bf16 or fp16.")
    return asked or None
