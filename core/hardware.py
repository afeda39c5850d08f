"""Cores, memory, and what `accelerate launch` asks of the hardware."""

import os
import sys

import psutil

from .errors import UserError

SHARDING = {"FSDP": "FSDP", "DEEPSPEED": "DeepSpeed", "MEGATRON_LM": "Megatron-LM"}


def cores() -> int:
    """Return how many cores this process may use, within its CPU affinity and its container's quota."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    # `accelerate launch` sets OMP_NUM_THREADS=1 when nobody asked for it.
    if asked.isdigit() and int(asked) > (1 if launched_by_accelerate() else 0):
        return int(asked)
    import joblib  # slow to import, and the training step runs without it

    available = min(joblib.cpu_count(), joblib.cpu_count(only_physical_cores=True))
    return max(1, int(available) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def peak_memory_mb() -> float:
    """Return this process's peak resident memory."""
    if sys.platform == "win32":
        return float(psutil.Process().memory_info().peak_wset / 2**20)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def launched_by_accelerate() -> bool:
    return "ACCELERATE_MIXED_PRECISION" in os.environ


def cpu_only() -> bool:
    """Whether `accelerate launch --cpu` rules out the GPU."""
    return _is_set("ACCELERATE_USE_CPU")


def refuse_sharding() -> None:
    for variable, name in SHARDING.items():
        if _is_set(f"ACCELERATE_USE_{variable}"):
            raise UserError(f"{name} is not supported: each process holds the whole model. Launch with --multi_gpu.")


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "yes", "on")
