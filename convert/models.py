"""What `model=` names, and the defaults that go by it."""

from pathlib import Path

from ..core.files import digest, file_digest
from ..core.hardware import cores, cpu_only
from ..core.progress import note
from ..pipeline.manifest import exported
from .checkpoints import Checkpoint, find_checkpoint
from .ctranslate2 import export_untuned

# By the model's width: tiny, base, small, medium, and large or turbo.
LEARNING_RATES = {384: 3e-4, 512: 3e-4, 768: 2e-4, 1024: 1.5e-4, 1280: 1e-4}
FULL_RATE = 0.15  # of those, for full fine-tuning


def choose_model(model: str) -> str:
    """The model itself; for `auto`, the largest that this hardware trains in minutes."""
    if model != "auto":
        return model
    import torch

    if torch.cuda.is_available() and not cpu_only():
        gibibytes = torch.cuda.get_device_properties(0).total_memory / 2**30
        model, hardware = "turbo" if gibibytes >= 14 else "small", f"a GPU with {gibibytes:.0f} GiB"
    else:
        model, hardware = "base" if cores() >= 8 else "tiny", f"{cores()} CPU core(s)"
    note(f"Using model={model} for {hardware}.")
    return model


def _exported(model: str) -> Path | None:
    return exported(Path(model)) if Path(model).is_absolute() else None


def find_export(model: str, quantization: str) -> Path:
    """The CTranslate2 folder for a run, an export or a checkpoint."""
    return _exported(model) or export_untuned(find_checkpoint(model), quantization)


def find_tokenizer(model: str) -> Path:
    return folder / "tokenizer.json" if (folder := _exported(model)) else find_checkpoint(model).tokenizer_file


def default_lr(checkpoint: Checkpoint, method: str) -> float:
    rate = LEARNING_RATES[min(LEARNING_RATES, key=lambda width: abs(width - checkpoint.config["d_model"]))]
    return float(f"{rate * FULL_RATE:g}") if method == "full" else rate


def weights_digest(checkpoint: Checkpoint | None, tuned: Path | None) -> str:
    """Of a base model, and of a folder with an adapter or with merged weights."""
    files = sorted({*tuned.glob("*.safetensors"), *tuned.glob("adapter_*")}) if tuned else []
    return digest(checkpoint and checkpoint.fingerprint, [file_digest(file) for file in files])


def public_name(model: str) -> str:
    """A hub id, or a folder's name without the path to it, which may name a person or a client."""
    return Path(model).name if Path(model).is_absolute() else model
