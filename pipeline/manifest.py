"""The manifest, whisper_adapt.json: what we record beside tuned weights and in their exports."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Self, TypedDict

from ..core.errors import UserError
from ..core.files import file_digest, read_json, write_json
from ..core.languages import language_code
from .correctors import METHODS
from .correctors.base import NO_CORRECTION, CorrectorConfig, TermRule
from .correctors.plain import Plain
from .vocabulary import Term

MANIFEST_FILE, CARD_FILE = "whisper_adapt.json", "README.md"
# An export cannot decode without its family's files. The first holds the weights.
WHISPER_FILES = "model.bin", "config.json", "tokenizer.json"
CTC_FILES = CTC_MODEL_FILE, ALPHABET_FILE = "model.onnx", "tokens.txt"
DENOISER_FILE = "denoiser.tar.gz"
STAGE_FILES = *dict.fromkeys(method.file for method in METHODS if method.file), DENOISER_FILE
FORMAT = 1
ADVICE = "Copy or export the model again."


class ExportCheck(TypedDict):
    """How far an export's greedy decoding is from that of the weights that it was made from."""

    quantization: str
    clips: int
    identical_clips: int
    token_difference: float  # the edits between the two decodings, as a share of the longer one's tokens
    regret: float  # nats a token
    tolerated_regret: float


@dataclass(frozen=True)
class Manifest:
    """How a model was trained and how it is served. The defaults describe a model that we did not train."""

    base_model: str = ""
    tuned: bool = False
    languages: list[str] = field(default_factory=list)  # the training languages, the commonest first
    stand_ins: dict[str, str] = field(default_factory=dict)  # a language that Whisper lacks -> the token that it uses
    fitted_seconds: float = 0.0  # the longest audio for which a fitted window is safe
    symbols: list[int] = field(default_factory=list)  # tokens in the training labels that Whisper would suppress
    vocabulary: list[Term] = field(default_factory=list)
    prompted: bool = False  # whether the vocabulary helped as a prompt on validation
    vocabulary_weight: float = 0.0  # in the beam search, if it helped there
    correction: CorrectorConfig = NO_CORRECTION
    corrector: str = Plain.name  # the method that is served
    denoiser: float | None = None  # its attenuation limit in decibels, if it is served
    quantization: str = ""
    source: str = ""  # a hash of the weights that were exported
    check: ExportCheck | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (file := folder / MANIFEST_FILE).is_file():
            return cls()
        stored = read_json(file, ADVICE)
        if stored.get("format") != FORMAT:
            raise UserError(f"{folder} was exported by a later whisper-adapt. Upgrade this one.")
        stored["vocabulary"] = [Term(**{**t, "variants": tuple(t["variants"])}) for t in stored.get("vocabulary", ())]
        stored.setdefault("quantization", (stored.get("check") or {}).get("quantization", ""))
        # The first release kept some three-letter codes, such as hau, that now have their two-letter form.
        stored["languages"] = [language_code(name) for name in stored.get("languages", ())]
        stored["stand_ins"] = {language_code(name): token for name, token in stored.get("stand_ins", {}).items()}
        if correction := stored.get("correction"):
            # The first release spotted terms with a network. Its rules have that one's weight, and its threshold.
            own = ((method, rule, rule.pop("spotter", None)) for method, rule in correction["rules"].items())
            rules = {method: TermRule(**rule) for method, rule, weight in own if weight is None or method != "spotter"}
            stored["correction"] = CorrectorConfig(**{**correction, "rules": rules})
        return cls(**{key.name: stored[key.name] for key in fields(cls) if stored.get(key.name) is not None})

    def write(self, folder: Path) -> None:
        """Write the manifest, with a checksum of each file of weights in the folder."""
        names = WHISPER_FILES[0], *CTC_FILES, *STAGE_FILES
        files = [*(folder / name for name in names), *sorted(folder.glob("*.safetensors"))]
        stored = {"format": FORMAT, "fitted_windows": self.fitted_seconds > 0, **asdict(self)}
        stored |= {key: None for key in ("correction", "corrector") if getattr(self, key) == getattr(Manifest, key)}
        stored["checksums"] = {file.name: file_digest(file) for file in files if file.is_file()}
        write_json(folder / MANIFEST_FILE, stored)

    @property
    def whisper_language(self) -> str:
        """The code that other programs need for the commonest language."""
        language = [*self.languages, "en"][0]
        return self.stand_ins.get(language, language)

    def correction_for(self, terms: Sequence[Term]) -> CorrectorConfig:
        """Return the correctors' settings, unless they were fitted to another vocabulary."""
        return NO_CORRECTION if self.correction.mode == "term" and terms != self.vocabulary else self.correction


def verify_files(folder: Path) -> None:
    """Refuse weights that differ from their checksum. A damaged file may load, and then gives wrong words."""
    file = folder / MANIFEST_FILE
    for name, checksum in read_json(file, ADVICE).get("checksums", {}).items() if file.is_file() else ():
        if (folder / name).is_file() and file_digest(folder / name) != checksum:
            raise UserError(f"{folder / name} is damaged: it is not the file that was written. {ADVICE}")


def is_ctc_export(folder: Path) -> bool:
    """Other people's checkpoints may hold an ONNX file too, but no manifest."""
    return (folder / CTC_MODEL_FILE).is_file() and (folder / MANIFEST_FILE).is_file()


def required_files(folder: Path) -> tuple[str, ...]:
    return CTC_FILES if is_ctc_export(folder) else WHISPER_FILES


def weights_file(folder: Path) -> Path:
    return folder / required_files(folder)[0]


def export_in(path: Path) -> Path | None:
    """Return the path itself if it is an export, or the export of the run at that path."""
    return next((folder for folder in (path, path / "model") if weights_file(folder).is_file()), None)
