"""`export`: convert a run, an adapter or a checkpoint for serving, and check the result."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from ..convert.exports import write_merged
from ..core.errors import UserError
from ..core.files import atomic
from ..experiment.export import export_weights, find_weights
from ..experiment.run_folder import RUNS
from ..pipeline.vocabulary import read_terms
from ..recipes.schema import Quantization


def export(
    source: Path | str,
    quantization: str = "int8",
    out: Path | None = None,
    merged: Path | None = None,
    base: str | None = None,
    language: str | None = None,
    vocabulary: Path | None = None,
    audio: Path | None = None,
) -> Path:
    """Return the export's folder. With `merged`, also write the merged model there in transformers' format."""
    if quantization not in get_args(Quantization):
        raise UserError(f"The quantization must be one of {', '.join(get_args(Quantization))}.")
    checkpoint, adapter, run = weights = find_weights(source, base)
    if out is None and run:  # a run's model/ stays the one that its scores describe
        out = run.path / f"model-{quantization}" if run.model.is_dir() else run.model
    out = (out or RUNS / f"{Path(source).expanduser().resolve().name}-{quantization}").resolve()
    if merged and (merged.resolve().is_relative_to(out) or merged.is_file() or any(merged.glob("*"))):
        raise UserError(f"{merged} is taken. Give --merged a new folder, outside the export.")
    languages = language.split(",") if language else ()
    manifest = export_weights(weights, quantization, out, languages, read_terms(vocabulary), audio)
    if merged:
        with atomic(merged.resolve()) as draft:
            write_merged(checkpoint, adapter, draft, replace(manifest, check=None, quantization=""))
    return out
