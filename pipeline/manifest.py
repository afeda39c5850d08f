"""What is recorded beside tuned weights, and goes into their exports."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ..core.errors import UserError
from ..core.files import file_digest, read_json, write_json
from .vocabulary import Term

MANIFEST_FILE = "whisper_adapt.json"
EXPORT_FILES = "model.bin", "config.json", "tokenizer.json"  # without which an export cannot decode
CORRECTOR_FILE, SPOTTER_FILE, NGRAM_FILE = "corrector.gguf", "spotter.npz", "ngrams.bin"
DENOISER_FILE = "denoiser.tar.gz"
STAGE_FILES = CORRECTOR_FILE, SPOTTER_FILE, NGRAM_FILE, DENOISER_FILE
FORMAT = 1
ADVICE = "Copy or export the model again."


@dataclass(frozen=True)
class TermRule:
    threshold: float = 0.6  # the least confidence with which a term is named
    n_best: bool = False
    spotter: float = 0.0  # its share of the confidence; the text has the rest


@dataclass(frozen=True)
class CorrectorConfig:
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

    @property
    def file(self) -> str:
        return NGRAM_FILE if self.mode == "ngram" else CORRECTOR_FILE

    def rule(self, method: str) -> TermRule:
        return self.rules.get(method, TermRule())


@dataclass(frozen=True)
class Manifest:
    """The defaults describe a model that was not trained here."""

    base_model: str = ""
    tuned: bool = False
    languages: list[str] = field(default_factory=list)  # that it was trained on, the commonest first
    stand_ins: dict[str, str] = field(default_factory=dict)  # for each of those that Whisper lacks, whose token it took
    fitted_seconds: float = 0.0  # the longest audio for which a fitted window is safe
    symbols: list[int] = field(default_factory=list)  # tokens that Whisper suppresses, and that it was trained on
    vocabulary: list[Term] = field(default_factory=list)
    prompted: bool = False  # whether validation was better with the vocabulary as a prompt
    correction: CorrectorConfig | None = None
    corrector: str | None = None  # the method that was best on validation, if any helped
    denoiser: float | None = None  # its limit in decibels, if it helped
    quantization: str = ""  # of an export's weights
    source: str = ""  # a hash of the weights that were exported
    check: dict[str, Any] | None = None  # how far the export's decoding is from the adapter's

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (file := folder / MANIFEST_FILE).is_file():
            return cls()
        stored = read_json(file, ADVICE)
        if stored.get("format") != FORMAT:
            raise UserError(f"{folder} was exported by a later whisper-adapt. Upgrade this one.")
        stored["vocabulary"] = [Term(**{**t, "variants": tuple(t["variants"])}) for t in stored.get("vocabulary", ())]
        stored.setdefault("quantization", (stored.get("check") or {}).get("quantization", ""))
        if correction := stored.get("correction"):
            rules = {method: TermRule(**rule) for method, rule in correction["rules"].items()}
            stored["correction"] = CorrectorConfig(**{**correction, "rules": rules})
        return cls(**{known.name: stored[known.name] for known in fields(cls) if known.name in stored})

    def write(self, folder: Path) -> None:
        """With a checksum of each file of weights that the folder holds."""
        files = [*(folder / name for name in ("model.bin", *STAGE_FILES)), *sorted(folder.glob("*.safetensors"))]
        checksums = {file.name: file_digest(file) for file in files if file.is_file()}
        derived = {"format": FORMAT, "fitted_windows": self.fitted_seconds > 0}
        write_json(folder / MANIFEST_FILE, {**derived, **asdict(self), "checksums": checksums})


def verify_files(folder: Path) -> None:
    """Refuse weights that are not as they were written. Zeroed bytes would load, and give other words."""
    checksums = (
        read_json(folder / MANIFEST_FILE, ADVICE).get("checksums", {}) if (folder / MANIFEST_FILE).is_file() else {}
    )
    for name, checksum in checksums.items():
        if (folder / name).is_file() and file_digest(folder / name) != checksum:
            raise UserError(f"{folder / name} is damaged: it is not the file that was written. {ADVICE}")


def withheld(folder: Path) -> Path:
    """Where a run keeps the correctors that its export does not serve, and that could give its transcripts away."""
    return folder.absolute().parent / "private"


def stage_file(folder: Path, name: str) -> Path:
    """A corrector's file: the export's own, or else the one that its run withholds."""
    return own if (own := folder / name).exists() or not (kept := withheld(folder) / name).is_file() else kept


def exported(path: Path) -> Path | None:
    """The CTranslate2 folder that a path is, or that the run at the path holds."""
    return next((folder for folder in (path, path / "model") if (folder / "model.bin").is_file()), None)
