"""Whisper as a CTranslate2 folder, which stock faster-whisper loads offline."""

import shutil
from pathlib import Path
from typing import Any

from ..pipeline.manifest import Manifest
from .checkpoints import Checkpoint
from .weights import write_descriptions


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
