"""Exports of either family, and those of untuned checkpoints, which are kept in the cache."""

from dataclasses import replace
from pathlib import Path

from ..core.cache import cache_folder
from ..core.errors import UserError
from ..core.files import atomic
from ..pipeline.manifest import MANIFEST_FILE, Manifest, export_in, required_files, verify_files
from . import ctranslate2
from .checkpoints import Checkpoint, find_checkpoint
from .weights import merge, save_merged


def write_export(checkpoint: Checkpoint, adapter: Path | None, folder: Path, manifest: Manifest) -> None:
    """Write Whisper for CTranslate2, or a CTC model for ONNX Runtime."""
    if not checkpoint.is_ctc:
        ctranslate2.convert(merge(checkpoint, adapter, manifest), checkpoint, folder, manifest)
        return
    if not checkpoint.ctc_head:
        raise UserError(f"{checkpoint.name} has no CTC head, so it writes no text. `whisper-adapt train` gives it one.")
    from .ctc import onnx, weights  # they import torch, which takes seconds

    onnx.convert(weights.load_network(checkpoint), folder, manifest)


def write_merged(checkpoint: Checkpoint, adapter: Path | None, folder: Path, manifest: Manifest) -> None:
    """Write the whole model as a checkpoint."""
    if checkpoint.is_ctc:
        from .ctc.weights import load_network, save_network

        save_network(load_network(checkpoint), folder, manifest)
    else:
        save_merged(merge(checkpoint, adapter, manifest), checkpoint, folder, manifest)


def export_untuned(checkpoint: Checkpoint, quantization: str) -> Path:
    """Convert a checkpoint as it is, once, and return its folder in the cache."""
    from filelock import FileLock

    out = cache_folder("models") / f"{checkpoint.fingerprint}-{quantization}"
    if not _is_whole(out):
        with FileLock(cache_folder("models", writable=True) / f"{out.name}.lock"):
            if not _is_whole(out):
                manifest = replace(Manifest.read(checkpoint.folder), quantization=quantization)
                with atomic(out) as draft:
                    write_export(checkpoint, None, draft, manifest)
    return out


def _is_whole(folder: Path) -> bool:
    try:
        verify_files(folder)
    except UserError:
        return False
    return all((folder / name).is_file() for name in (*required_files(folder), MANIFEST_FILE))


def find_export(model: str, quantization: str) -> Path:
    """Return an export itself, or that of a run, or that of a checkpoint, which is converted if need be."""
    existing = export_in(Path(model)) if Path(model).is_absolute() else None
    return existing or export_untuned(find_checkpoint(model), quantization)
