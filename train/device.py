"""The training device: its choice, its precision and its memory."""

import gc
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import psutil
import torch
from accelerate import PartialState
from torch import Tensor
from transformers import BitsAndBytesConfig

from ..core.errors import UserError
from ..core.hardware import cpu_only

if TYPE_CHECKING:
    from ..recipes.schema import Recipe

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def training_device() -> torch.device:
    device: torch.device = PartialState(cpu=cpu_only()).device
    return device


def launched_precision() -> str | None:
    """Return fp32, bf16 or fp16, if `--mixed_precision` or the launcher's config file gave one."""
    asked = os.environ.get("ACCELERATE_MIXED_PRECISION", "").lower()
    if asked == "no":  # also what the launcher sets when nobody asked, so its command line decides
        parent = psutil.Process().parent()
        return "fp32" if parent and re.search(r"--mixed[_-]precision[ =]no\b", " ".join(parent.cmdline())) else None
    if asked not in ("", "bf16", "fp16"):
        raise UserError(f"--mixed_precision={asked} is not supported. Give no, bf16 or fp16.")
    return asked or None


def precision_of(recipe: "Recipe", device: torch.device) -> str:
    """Return the recipe's precision, else that of `accelerate launch`, else the device's best."""
    asked = recipe.train.precision
    return asked if asked != "auto" else launched_precision() or choose_precision(device)


def quantized(bits: int | None, dtype: torch.dtype, device: torch.device) -> dict[str, Any]:
    """Return the `from_pretrained` options that load frozen weights in 4 or 8 bits, for QLoRA."""
    if bits is None:
        return {}
    if find_spec("bitsandbytes") is None:
        raise UserError("base_bits needs bitsandbytes. In a checkout: pip install '.[bitsandbytes]'")
    four = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": dtype}
    config = BitsAndBytesConfig(**(four if bits == 4 else {"load_in_8bit": True}))
    return {"quantization_config": config, "device_map": {"": device}}


@contextmanager
def managed_memory() -> Iterator[None]:
    """Explain running out of memory. Afterwards, free torch's memory for CTranslate2, which has its own allocator."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        advice = "Choose a smaller model, or train.method=lora with train.base_bits=4."
        raise UserError(f"Memory ran out, and smaller batches cannot help. {advice}") from None
    finally:
        gc.collect()
        torch.cuda.empty_cache()


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Move a tensor. Only CUDA copies asynchronously, as MPS may read the source after it has been freed."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def choose_precision(device: torch.device) -> str:
    """Choose half precision only where the hardware computes in it. Emulated bf16 is far slower than fp32."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return "bf16" if features.get("avx512_bf16") or features.get("amx_bf16") else "fp32"


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an allocation failed. On the CPU and MPS, torch raises a plain RuntimeError for that."""
    plain = ("DefaultCPUAllocator", "MPS backend out of memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(words in str(error) for words in plain)
