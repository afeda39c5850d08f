"""Atomic writes and content hashes."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """A path to write a file or folder at, which becomes `target` only if the block finishes."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        draft = Path(scratch) / target.name
        yield draft
        if target.is_dir():
            shutil.rmtree(target)
        draft.replace(target)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: object) -> None:
    """Write indented JSON, whole or not at all."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def digest(*parts: object) -> str:
    """A hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def stream_digest(parts: Iterable[object]) -> str:
    """Like `digest`, for more values than should be in memory at once."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(digest(part).encode())
    return hashed.hexdigest()[:16]


def file_digest(path: Path) -> str:
    """A hash of a file's content."""
    status = path.stat()
    return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=2**18)
def _file_digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
