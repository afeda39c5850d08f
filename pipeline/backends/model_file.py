"""The weights in CTranslate2's model.bin. The library writes that file, but has no Python reader for it."""

import struct
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

VERSIONS = range(5, 7)  # of the binary format; Whisper came to CTranslate2 with the fifth
TYPES = np.float32, np.int8, np.int16, np.int32, np.float16, ml_dtypes.bfloat16  # in the order of their ids

Weights = dict[str, NDArray[Any]]


def map_weights(file: Path) -> Weights:
    """Return each variable as a view of the file, which is read only as they are used."""
    content, place = np.memmap(file, np.uint8, "r"), 0

    def take(layout: str) -> tuple[Any, ...]:
        nonlocal place
        start, place = place, place + struct.calcsize(f"<{layout}")
        return struct.unpack_from(f"<{layout}", content.data, start)

    def take_name() -> str:
        return bytes(take(f"{take('H')[0]}s")[0]).removesuffix(b"\0").decode()

    if (version := take("I")[0]) not in VERSIONS:
        raise ValueError(f"its format, {version}, is unknown")
    take_name()  # of the architecture
    weights: Weights = {}
    for _ in range(take("II")[1]):  # after the architecture's revision
        name, shape = take_name(), take(f"{take('B')[0]}I")
        kind, size = take("BI")
        weights[name] = np.asarray(content[place : place + size]).view(TYPES[kind]).reshape(shape)
        place += size
    for _ in range(take("I")[0]):
        alias, name = take_name(), take_name()
        weights |= {alias + suffix: weights[name + suffix] for suffix in ("", "_scale") if name + suffix in weights}
    return weights
