"""A CTC network as an ONNX file and a list of symbols, which our recognizer and sherpa-onnx both load."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from ...core.errors import UserError
from ...core.window import SAMPLE_RATE
from ...pipeline.manifest import ALPHABET_FILE, CTC_MODEL_FILE, Manifest
from .networks import CtcNetwork

WEIGHT_BYTES = {"int8": 1, "float32": 4}  # by the quantization
MAX_BYTES = 2**31  # of one ONNX file


def check_quantization(network: CtcNetwork, quantization: str) -> None:
    if quantization not in WEIGHT_BYTES:
        raise UserError(f"A CTC model is exported at {' or '.join(WEIGHT_BYTES)}, and not at {quantization}.")
    if WEIGHT_BYTES[quantization] * sum(weight.numel() for weight in network.parameters()) > 0.9 * MAX_BYTES:
        raise UserError(
            f"At {quantization}, this model would pass ONNX's limit of 2 GB. Use int8, or fewer ctc.layers."
        )


def convert(network: CtcNetwork, folder: Path, manifest: Manifest) -> None:
    """Write a graph from `audio`, as (1, samples) at 16 kHz, to `logits`, as (1, frames, symbols)."""
    assert network.alphabet
    check_quantization(network, manifest.quantization)
    folder.mkdir(parents=True, exist_ok=True)
    network.encoder.config._attn_implementation = "eager"  # the exporter fails on the fused kernel's strides
    with _quietly():
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(1, SAMPLE_RATE),),
            input_names=["audio"],
            output_names=["logits"],
            dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
            verbose=False,
        )
    assert program
    for node in program.model.graph:
        node.metadata_props.clear()  # they hold stack traces, with this machine's paths
    if manifest.quantization == "float32":
        program.save(folder / CTC_MODEL_FILE, external_data=False)
    else:
        with _quietly(), TemporaryDirectory(dir=folder) as scratch:
            program.save(whole := Path(scratch, CTC_MODEL_FILE), external_data=True)
            # With all 8 bits, the sums of products saturate on a CPU that has AVX2 and no VNNI.
            options = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
            quantize_dynamic(whole, folder / CTC_MODEL_FILE, ["MatMul"], **options)
    network.alphabet.write(folder / ALPHABET_FILE)
    manifest.write(folder)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantizer warn of their own internals."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
