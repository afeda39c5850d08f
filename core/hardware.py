"""Cores and memory."""

import ctypes
import os
import platform
import sys

import joblib
import psutil

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def launched_by_accelerate() -> bool:
    return "ACCELERATE_MIXED_PRECISION" in os.environ


def cores() -> int:
    """The cores that this process may use, within its CPU affinity and its container's quota."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    # `accelerate launch` sets OMP_NUM_THREADS=1 when nobody asked for it.
    if asked.isdigit() and int(asked) > (1 if launched_by_accelerate() else 0):
        return int(asked)
    available = min(joblib.cpu_count(), joblib.cpu_count(only_physical_cores=True))
    return max(1, int(available) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor's pages, only to fault them in again on the next step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 2**30)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def peak_memory_mb() -> float:
    """The most main memory that this process has held."""
    if sys.platform == "win32":
        return float(psutil.Process().memory_info().peak_wset / 2**20)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
