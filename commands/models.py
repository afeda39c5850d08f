"""What `model=` names, and the defaults that go by it."""

from pathlib import Path

from ..convert.checkpoints import Checkpoint, find_checkpoint
from ..convert.export import export_untuned
from ..core.hardware import cores
from ..core.progress import note

# By the model's width: tiny, base, small, medium, and large or turbo.
LEARNING_RATES = {384: 3e-4, 512: 3e-4, 768: 2e-4, 1024: 1.5e-4, 1280: 1e-4}


def choose_model(model: str) -> str:
    """The model itself; for `auto`, the largest that this hardware trains in minutes."""
    if model != "auto":
        return model
    import torch

    if torch.cuda.is_available():
        gibibytes = torch.cuda.get_device_properties(0).total_memory / 2**30
        model, hardware = "turbo" if gibibytes >= 14 else "small", f"a GPU with {gibibytes:.0f} GiB"
    else:
        model, hardware = "base" if cores() >= 8 else "tiny", f"{cores()} CPU core(s)"
    note(f"Using model={model} for {hardware}.")
    return model


def _exported(model: str) -> Path | None:
    folders = (Path(model), Path(model) / "model") if Path(model).is_absolute() else ()
    return next((folder for folder in folders if (folder / "model.bin").is_file()), None)


def find_export(model: str, quantization: str) -> Path:
    """The CTranslate2 folder for a run, an export or a checkpoint."""
    return _exported(model) or export_untuned(find_checkpoint(model), quantization)


def find_tokenizer(model: str) -> Path:
    return folder / "tokenizer.json" if (folder := _exported(model)) else find_checkpoint(model).tokenizer_file


def default_lr(checkpoint: Checkpoint) -> float:
    return LEARNING_RATES[min(LEARNING_RATES, key=lambda width: abs(width - checkpoint.config["d_model"]))]


def public_name(model: str) -> str:
    """A hub id, or a folder's name without the path to it, which may name a person or a client."""
    return Path(model).name if Path(model).is_absolute() else model
