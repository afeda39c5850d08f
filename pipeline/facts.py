"""What is recorded beside tuned weights, and goes into their exports."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ..core.errors import UserError
from ..core.files import write_json
from .vocabulary import Term

FILE = "whisper_adapt.json"
CORRECTOR_FILE, SPOTTER_FILE, NGRAM_FILE = "corrector.gguf", "spotter.npz", "ngrams.bin"
DENOISER_FILE = "denoiser.tar.gz"
STAGE_FILES = CORRECTOR_FILE, SPOTTER_FILE, NGRAM_FILE, DENOISER_FILE
FORMAT = 1


@dataclass(frozen=True)
class TermRule:
    threshold: float = 0.6  # the least confidence with which a term is named
    n_best: bool = False
    spotter: float = 0.0  # its share of the confidence; the text has the rest


@dataclass(frozen=True)
class Correction:
    """How the folder's corrector is asked, and how far validation showed that it can be believed."""

    mode: str = "term"  # transcript or ngram
    instruction: str = ""
    rules: dict[str, TermRule] = field(default_factory=dict)  # by method
    weight: float = 0.0  # of the language model, beside Whisper
    bonus: float = 0.0  # for each word, as a language model prefers fewer
    margin: float = 0.0  # by which another text must win

    @property
    def model(self) -> str:
        """The method that asks the folder's language model."""
        return "ngram" if self.mode == "ngram" else "gguf"

    def rule(self, method: str) -> TermRule:
        return self.rules.get(method, TermRule())


@dataclass(frozen=True)
class Facts:
    """The defaults describe a model that was not trained here."""

    base_model: str = ""
    tuned: bool = False
    languages: list[str] = field(default_factory=list)  # that it was trained on, the commonest first
    stand_ins: dict[str, str] = field(default_factory=dict)  # for each of those that Whisper lacks, whose token it took
    fitted_seconds: float = 0.0  # the longest audio for which a fitted window is safe
    symbols: list[int] = field(default_factory=list)  # tokens that Whisper suppresses, and that it was trained on
    vocabulary: list[Term] = field(default_factory=list)
    prompted: bool = False  # whether validation was better with the vocabulary as a prompt
    correction: Correction | None = None
    corrector: str | None = None  # the method that was best on validation, if any helped
    denoiser: float | None = None  # its limit in decibels, if it helped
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
        stored["vocabulary"] = [Term(**{**t, "variants": tuple(t["variants"])}) for t in stored.get("vocabulary", ())]
        if correction := stored.get("correction"):
            rules = {method: TermRule(**rule) for method, rule in correction["rules"].items()}
            stored["correction"] = Correction(**{**correction, "rules": rules})
        return cls(**{known.name: stored[known.name] for known in fields(cls) if known.name in stored})

    def write(self, folder: Path) -> None:
        write_json(folder / FILE, {"format": FORMAT, "fitted_windows": self.fitted_seconds > 0, **asdict(self)})


def exported(path: Path) -> Path | None:
    """The CTranslate2 folder that a path is, or that the run at the path holds."""
    return next((folder for folder in (path, path / "model") if (folder / "model.bin").is_file()), None)
