"""What is recorded beside tuned weights, and goes into their exports."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ..core.errors import UserError
from ..core.files import write_json

FILE = "whisper_adapt.json"
FORMAT = 1


@dataclass(frozen=True)
class Facts:
    """The defaults describe a model that was not trained here."""

    base_model: str = ""
    tuned: bool = False
    languages: list[str] = field(default_factory=list)  # that it was trained on, the commonest first
    fitted_seconds: float = 0.0  # the longest audio for which a fitted window is safe
    symbols: list[int] = field(default_factory=list)  # tokens that Whisper suppresses, and that it was trained on
    vocabulary: list[str] = field(default_factory=list)
    prompted: bool = False  # whether validation was better with the vocabulary as a prompt
    corrector: str | None = None  # a file in the folder
    denoiser: str | None = None
    source: str = ""  # a hash of the weights that were exported
    check: dict[str, Any] | None = None  # how far the export's decoding is from the adapter's

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (file := folder / FILE).is_file():
            return cls()
        try:
            stored = dict(json.loads(file.read_text(encoding="utf-8-sig")))
        except (TypeError, ValueError) as error:
            raise UserError(f"{file} is damaged ({error}). Copy or export the model again.") from None
        if stored.get("format") != FORMAT:
            raise UserError(f"{folder} was exported by a later whisper-adapt. Upgrade this one.")
        return cls(**{known.name: stored[known.name] for known in fields(cls) if known.name in stored})

    def write(self, folder: Path) -> None:
        write_json(folder / FILE, {"format": FORMAT, "fitted_windows": self.fitted_seconds > 0, **asdict(self)})


def exported(path: Path) -> Path | None:
    """The CTranslate2 folder that a path is, or that the run at the path holds."""
    return next((folder for folder in (path, path / "model") if (folder / "model.bin").is_file()), None)
