"""The recognizer for a model that a user names. It needs no torch, unless the model must be converted first."""

from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..pipeline.manifest import export_in
from ..pipeline.recognizer import Recognizer
from ..pipeline.vocabulary import read_terms


def load_recognizer(model: Path | str, vocabulary: Path | None = None, **options: Any) -> Recognizer:
    """The model is a run, an export, a size or a checkpoint. `options` go to the `Recognizer`."""
    terms = read_terms(vocabulary) or None
    return Recognizer(find_served(model), vocabulary=terms, **options)


def find_served(model: Path | str) -> Path:
    if folder := export_in(path := Path(model).expanduser()):
        return folder
    if (path / "adapter_config.json").is_file() or (path / "recipe.yaml").is_file():
        raise UserError(f"{model} has no export. Make one with: whisper-adapt export {model}")
    if path.is_file():
        raise UserError(f"{model} is a file. The model comes first: whisper-adapt transcribe MODEL AUDIO...")
    from .exports import find_export

    return find_export(str(path.resolve()) if path.is_dir() else str(model), "int8")
