"""Atomic writes and content hashes."""

import errno
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from .errors import UserError

FULL = re.compile("No space left|quota exceeded|disk is full|not enough space", re.IGNORECASE)
UNWRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENOENT)
SCRATCH = ".draft-"
NEARLY_FULL = 2**20  # bytes that are free


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It becomes `target` only if the block finishes."""
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix=SCRATCH, dir=target.parent)
    with folder as scratch:
        draft = Path(scratch) / target.name
        try:
            yield draft
            for file in filter(Path.is_file, (draft, *draft.rglob("*"))):
                with file.open("rb+") as written:  # or a power cut could leave the name without the content
                    os.fsync(written.fileno())
        except Exception as error:
            if is_disk_full(error) or shutil.disk_usage(scratch).free < NEARLY_FULL:
                raise disk_full(target) from error
            raise
        if target.is_dir():
            target.replace(Path(scratch) / f"{target.name}.old")
        draft.replace(target)


@contextmanager
def writing(target: Path, advice: str = "Choose another place, or change its permissions.") -> Iterator[None]:
    """Turns the system's refusal to write at `target` into a message that says what to do."""
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise disk_full(target) from error
        if error.errno not in UNWRITABLE:
            raise
        raise UserError(f"{target} cannot be written to ({error.strerror}). {advice}") from None


def is_disk_full(error: BaseException | None) -> bool:
    """Whether an error or its cause means a full disk. Libraries quote the system's message in their own errors."""
    return error is not None and (bool(FULL.search(str(error))) or is_disk_full(error.__context__))


def disk_full(target: Path | None = None) -> UserError:
    where = f", so {target} was not written" if target else ""
    return UserError(f"The disk is full{where}. Free some space; the same command then goes on from what was saved.")


def remove_drafts(folder: Path) -> None:
    """Delete what a killed process was writing. Nothing else may be writing in the folder."""
    for scratch in folder.glob(f"{SCRATCH}*"):
        shutil.rmtree(scratch)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all. The bytes of a file name that is not UTF-8 are written as escapes."""
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: object) -> None:
    """Write indented JSON, whole or not at all."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path, advice: str) -> dict[str, Any]:
    """Read a JSON object that we wrote. `advice` tells the user what to do if it is damaged."""
    try:
        return dict(json.loads(path.read_text(encoding="utf-8-sig")))
    except (TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged ({error}). {advice}") from None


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


def copy_file(source: Path | str, target: Path | str) -> None:
    """Copy a file, whole or not at all."""
    with atomic(Path(target)) as draft:
        shutil.copyfile(source, draft)
