"""What CTranslate2 needs to run well on a GPU."""

import ctypes
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import ctranslate2

ADVICE = "It needs CUDA 12's cuBLAS, whichever CUDA torch has: pip install nvidia-cublas-cu12"
LIBRARIES = ("libcublasLt.so.12", "libcublas.so.12")  # the second needs the first


def preload_cublas() -> None:
    """CTranslate2 asks for the library by name, and pip's copy is on no search path. Once loaded, it is found."""
    package = find_spec("nvidia")
    for folder in (package.submodule_search_locations or ()) if package else ():
        for name in LIBRARIES:
            with suppress(OSError):  # the system may have its own
                ctypes.CDLL(str(Path(folder, "cublas", "lib", name)), ctypes.RTLD_GLOBAL)


def compute_type(quantization: str) -> str:
    """Left to itself, CTranslate2 computes an int8 model's other layers in float32, with a cache twice the size."""
    is_fast = quantization == "int8" and "int8_float16" in ctranslate2.get_supported_compute_types("cuda")
    return "int8_float16" if is_fast else "default"


def is_gpu_out_of_memory(error: RuntimeError) -> bool:
    return "out of memory" in str(error) or "ALLOC_FAILED" in str(error)
