"""Whisper as a CTranslate2 folder, which stock faster-whisper loads offline."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.cache import cache_folder
from ..core.errors import UserError
from ..core.files import atomic
from ..pipeline.manifest import MANIFEST_FILE, REQUIRED_FILES, Manifest, export_in, verify_files
from .checkpoints import Checkpoint, find_checkpoint
from .weights import merge, write_descriptions


def convert(model: Any, like: Checkpoint, folder: Path, manifest: Manifest) -> None:
    """Write a merged model for CTranslate2."""
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(str(like.folder))
    converter.load_model = lambda *_, **__: model  # spares writing the merged weights and reading them back
    converter.load_tokenizer = lambda *_, **__: like.load_tokenizer()
    converter.convert(str(folder), quantization=manifest.quantization)
    # Without this, faster-whisper silently takes tiny's tokenizer.
    shutil.copyfile(like.tokenizer_file, folder / "tokenizer.json")
    write_descriptions(folder, model.config.num_mel_bins, manifest)


def export_untuned(checkpoint: Checkpoint, quantization: str) -> Path:
    """Convert a checkpoint as it is, once, and return its folder in the cache."""
    from filelock import FileLock

    out = cache_folder("models") / f"{checkpoint.fingerprint}-{quantization}"
    if not _is_whole(out):
        with FileLock(cache_folder("models", writable=True) / f"{out.name}.lock"):
            if not _is_whole(out):
                manifest = replace(Manifest.read(checkpoint.folder), quantization=quantization)
                with atomic(out) as draft:
                    convert(merge(checkpoint, None, manifest), checkpoint, draft, manifest)
    return out


def _is_whole(folder: Path) -> bool:
    try:
        verify_files(folder)
    except UserError:
        return False
    return all((folder / name).is_file() for name in (*REQUIRED_FILES, MANIFEST_FILE))


def find_export(model: str, quantization: str) -> Path:
    """Return the CTranslate2 folder of a run or an export, or of a checkpoint, which is converted if need be."""
    existing = export_in(Path(model)) if Path(model).is_absolute() else None
    return existing or export_untuned(find_checkpoint(model), quantization)
