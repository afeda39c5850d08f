"""The cache: a folder that we mark as ours, that only its owner can read, and that may be emptied at any time."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from .errors import UserError
from .files import writing

KINDS = {
    "models": "untuned models, converted for CTranslate2, and models' cached padding",
    "corpora": "synthetic corpora",
    "audio": "audio taken out of Parquet and Arrow files",
    "heard": "untuned models' hypotheses and labels for recordings",
}
OWN_FOLDER = "whisper-adapt-cache"
# Backup programs know this file and its first line, and skip the folder.
MARK, MARK_TEXT = "CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n# The cache of whisper-adapt.\n"
ADVICE = "Set WHISPER_ADAPT_CACHE to another folder."


def cache_root() -> Path:
    """Return our own subfolder of the cache location, which may hold the user's files too. It need not exist."""
    place = Path(os.environ.get("WHISPER_ADAPT_CACHE") or user_cache_path("whisper-adapt")).expanduser()
    return place.resolve() / OWN_FOLDER


def owned_root() -> Path:
    """Like `cache_root`, but refuse a folder of that name that we did not create."""
    root = cache_root()
    if root.is_file() or (any(root.glob("*")) and not (root / MARK).is_file()):
        raise UserError(f"{root} is not marked as whisper-adapt's cache, so it is left alone. {ADVICE}")
    return root


def cache_folder(kind: str, *, writable: bool = False) -> Path:
    """Return the folder for one of KINDS. A read-only one will do, unless it must be `writable`."""
    assert kind in KINDS
    folder = (root := owned_root()) / kind
    if not folder.is_dir():
        with writing(root, ADVICE):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            (root / MARK).write_text(MARK_TEXT, encoding="utf-8")
            folder.mkdir(mode=0o700, exist_ok=True)
    if writable and not os.access(folder, os.W_OK):
        raise UserError(f"The cache {root} cannot be written to. {ADVICE}")
    return folder
