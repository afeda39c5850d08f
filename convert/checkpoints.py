"""Checkpoints of Whisper and of CTC models, by size, hub id or folder."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from huggingface_hub import snapshot_download

from ..core.alphabet import Alphabet
from ..core.cache import cache_folder
from ..core.errors import UserError, suggest
from ..core.files import atomic, digest, file_digest, read_json
from ..pipeline.manifest import MANIFEST_FILE
from ..recipes.loader import SHIPPED

if TYPE_CHECKING:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperTokenizer

SIZES = {
    **{size: f"openai/whisper-{size}" for size in ("tiny", "base", "small", "medium")},
    **{f"{size}.en": f"openai/whisper-{size}.en" for size in ("tiny", "base", "small", "medium")},
    **{size: f"openai/whisper-{size}" for size in ("large-v2", "large-v3", "large-v3-turbo")},
    "large": "openai/whisper-large-v3",
    "turbo": "openai/whisper-large-v3-turbo",
}
WHISPER, WAV2VEC2, CONFORMER = KINDS = "whisper", "wav2vec2", "parakeet_encoder"  # as config.json names them
UNTRAINED = "conformer"  # the model that is only a config.json, and starts from random weights
TOKENIZERS = {51864: "tiny.en", 51865: "tiny", 51866: "turbo"}  # by the size of the vocabulary
# Repositories hold the same weights in several formats; the first that is there is enough.
WEIGHTS = (("model.safetensors", "model-*.safetensors"), ("pytorch_model.bin", "pytorch_model-*.bin"))
SETTINGS = ("config.json", "generation_config.json", "tokenizer.json", "vocab.json", MANIFEST_FILE)
# For `from_pretrained`, which otherwise lets compiled kernels from the Hub replace a model's layers.
OFFLINE: dict[str, Any] = {"use_kernels": False}


class CtcHead(NamedTuple):
    alphabet: Alphabet
    rows: list[int]  # of the head's weights, for each of the alphabet's symbols


@dataclass(frozen=True)
class Checkpoint:
    """A pretrained model in transformers' format, on this disk."""

    name: str  # its hub id or folder
    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "config.json").read_text(encoding="utf-8")))

    @property
    def kind(self) -> str:
        return str(self.config.get("model_type"))

    @property
    def is_ctc(self) -> bool:
        """Whether it has no decoder, and so writes text only through a CTC head."""
        return self.kind != WHISPER or self.ctc_head is not None

    @cached_property
    def ctc_head(self) -> CtcHead | None:
        """Its head's letters in lower case, without special tokens; None if it has no head that spells words."""
        file, advice = self.folder / "vocab.json", "Copy the checkpoint again."
        if not (file.is_file() and any(name.endswith("ForCTC") for name in self.config.get("architectures") or ())):
            return None
        settings = self.folder / "tokenizer_config.json"
        rows, named = read_json(file, advice), read_json(settings, advice) if settings.is_file() else {}
        rows = rows[language] if isinstance(rows.get(language := named.get("target_lang") or "eng"), dict) else rows
        blank = self.config.get("pad_token_id") or 0 if self.kind == WAV2VEC2 else 0
        delimiters = [rows[name] for name in ("|", " ") if name in rows]
        letters = {name.lower(): row for name, row in rows.items() if len(name.lower()) == 1 and name.strip("| \n")}
        return CtcHead(Alphabet(tuple(letters)), [blank, delimiters[0], *letters.values()]) if delimiters else None

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content of all that an export is made from, wherever the folder lies."""
        files = [*(self.folder / name for name in SETTINGS), *sorted(_weights(self.folder))]
        return digest([_content_digest(file) for file in files if file.is_file()])

    @cached_property
    def _tokenizer_folder(self) -> Path:
        """Trainers often save no tokenizer. The vocabulary's size then tells which of Whisper's to use."""
        if _has_tokenizer(self.folder):
            return self.folder
        if (source := TOKENIZERS.get(self.config["vocab_size"])) is None:
            raise UserError(f"{self.name} has no tokenizer.json. Copy in the one that it was trained with.")
        return download(SIZES[source], ((),))

    @cached_property
    def tokenizer_file(self) -> Path:
        """tokenizer.json, built from vocab.json and merges.txt if the checkpoint has only those."""
        if (file := self._tokenizer_folder / "tokenizer.json").is_file():
            return file
        file = cache_folder("models") / f"{self.fingerprint}-tokenizer.json"
        if not file.is_file():
            with atomic(file) as draft:
                self.load_tokenizer().backend_tokenizer.save(str(draft))
        return file

    def load_tokenizer(self) -> WhisperTokenizer:
        from transformers import WhisperTokenizer

        tokenizer: WhisperTokenizer = WhisperTokenizer.from_pretrained(self._tokenizer_folder)
        return tokenizer

    def load(self, dtype: torch.dtype, **options: Any) -> WhisperForConditionalGeneration:
        from transformers import WhisperForConditionalGeneration

        quiet_loading()
        return WhisperForConditionalGeneration.from_pretrained(self.folder, dtype=dtype, **OFFLINE, **options)


def quiet_loading() -> None:
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    # peft imports it wherever it is installed, and it then warns of an optional kernel.
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)


def find_checkpoint(model: str) -> Checkpoint:
    """Resolve a size, a hub id or a folder. Nothing is downloaded if the hub's cache has it."""
    name = SIZES.get(model, model)
    folder = SHIPPED / name if name == UNTRAINED else Path(name) if Path(name).is_dir() else download(name)
    checkpoint = Checkpoint(name, folder)
    if not (folder / "config.json").is_file() or checkpoint.kind not in KINDS:
        raise UserError(f"model={model} is not a Whisper or wav2vec 2.0 checkpoint in the transformers format.")
    if not _weights(folder) and (checkpoint.kind != CONFORMER or checkpoint.ctc_head):
        raise UserError(f"model={model} has no weights: no model.safetensors or pytorch_model.bin.")
    return checkpoint


def _content_digest(file: Path) -> str:
    """Hash a file. The hub's cache names a large file by its SHA-256, which spares reading it."""
    blob = file.resolve()
    is_named_by_hash = blob.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", blob.name)
    return blob.name[:16] if is_named_by_hash else file_digest(blob)


def _weights(folder: Path) -> list[Path]:
    """Return the weight files of the first format in WEIGHTS that the folder has."""
    formats = ([file for pattern in patterns for file in folder.glob(pattern)] for patterns in WEIGHTS)
    return next(filter(None, formats), [])


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / file).is_file() for file in ("tokenizer.json", "vocab.json"))


def _kind(folder: Path) -> str | None:
    return Checkpoint("", folder).kind if (folder / "config.json").is_file() else None


def download(name: str, formats: Sequence[Sequence[str]] = WEIGHTS) -> Path:
    if name.count("/") != 1 or name.startswith((".", "/")):
        kinds = "a size (tiny, base, small, medium, large, turbo), a hub id nor a folder"
        raise UserError(f"model={name} is neither {kinds}.{suggest(name, SIZES)}")
    failure: Exception | None = None
    for offline, weights in ((offline, weights) for offline in (True, False) for weights in formats):
        try:
            patterns = ["*.json", "*.txt", "*.jinja", *weights]
            folder = snapshot_download(name, allow_patterns=patterns, local_files_only=offline)
        except Exception as error:  # the hub client raises its own errors and its HTTP library's
            failure = error
            if not offline:
                break
        else:
            # Another program may have cached the weights alone.
            whole = not offline or _has_tokenizer(Path(folder)) or _kind(Path(folder)) == WAV2VEC2
            if (whole and (not weights or _weights(Path(folder)))) or (not offline and weights == formats[-1]):
                return Path(folder)
    raise UserError(f"{name} is not a folder, and could not be downloaded. Check the name and the network.\n{failure}")


def weights_digest(checkpoint: Checkpoint | None, tuned: Path | None) -> str:
    """Hash a base model together with a folder that holds an adapter or merged weights."""
    files = sorted({*tuned.glob("*.safetensors"), *tuned.glob("adapter_*")}) if tuned else []
    return digest(checkpoint and checkpoint.fingerprint, [file_digest(file) for file in files])


def public_name(model: str) -> str:
    """Return a hub id, or a folder's name without its path, which may name a person or a client."""
    return Path(model).name if Path(model).is_absolute() else model
