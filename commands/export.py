"""`export`: convert a run, an adapter or a checkpoint for serving, and check the result."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from ..convert.exports import write_merged
from ..convert.runtimes import RUNTIMES
from ..convert.runtimes.sherpa_onnx import SherpaOnnx
from ..core.errors import UserError
from ..core.files import atomic
from ..core.progress import note
from ..experiment.export import export_foreign, export_weights, find_weights
from ..experiment.run_folder import RUNS
from ..pipeline.vocabulary import read_terms
from ..recipes.schema import Quantization


def export(
    source: Path | str,
    quantization: str | None = None,
    out: Path | None = None,
    merged: Path | None = None,
    base: str | None = None,
    language: str | None = None,
    vocabulary: Path | None = None,
    audio: Path | None = None,
    format: str | None = None,
) -> Path:
    """Return the export's folder. With `merged`, also write the merged model there in transformers' format.

    `format` names another runtime than our recognizer.
    """
    if format and format not in RUNTIMES:
        raise UserError(f"The format must be {' or '.join(RUNTIMES)}, or unset for our recognizer and faster-whisper.")
    checkpoint, adapter, run = weights = find_weights(source, base)
    if checkpoint.is_ctc and format not in (None, SherpaOnnx.format):
        raise UserError(f"{source} is a CTC model, and only Whisper can be exported as {format}.")
    runtime = RUNTIMES[format] if format and not checkpoint.is_ctc else None  # sherpa-onnx loads our own CTC exports
    choices = runtime.quantizations if runtime else get_args(Quantization)
    if (quantization := quantization or choices[0]) not in choices:
        raise UserError(f"The quantization must be one of {', '.join(choices)}.")
    if runtime and vocabulary:
        raise UserError(f"{runtime.name} cannot use a vocabulary.")
    kind = f"{runtime.format}-{quantization}" if runtime else quantization
    if out is None and run:  # a run's model/ stays the one that its scores describe
        out = run.path / f"model-{kind}" if runtime or run.model.is_dir() else run.model
    out = (out or RUNS / f"{Path(source).expanduser().resolve().name}-{kind}").resolve()
    if merged and (merged.resolve().is_relative_to(out) or merged.is_file() or any(merged.glob("*"))):
        raise UserError(f"{merged} is taken. Give --merged a new folder, outside the export.")
    languages = language.split(",") if language else ()
    if runtime:
        manifest = export_foreign(weights, runtime, quantization, out, languages, audio)
        note("\n".join(line for line in runtime.usage(out, manifest).splitlines() if not line.startswith("```")))
    else:
        manifest = export_weights(weights, quantization, out, languages, read_terms(vocabulary), audio)
    if merged:
        with atomic(merged.resolve()) as draft:
            write_merged(checkpoint, adapter, draft, replace(manifest, check=None, quantization=""))
    return out
