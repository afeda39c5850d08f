"""The cache: one folder, readable by its owner only, in which anything can be deleted."""

import json
import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from platformdirs import user_cache_path

from .files import digest

KINDS = {
    "models": "untuned models, converted for CTranslate2",
    "corpora": "synthetic corpora",
    "audio": "audio taken out of Parquet and Arrow files",
    "heard": "what untuned models heard in your recordings",
}


def cache_root() -> Path:
    return Path(os.environ.get("WHISPER_ADAPT_CACHE") or user_cache_path("whisper-adapt")).absolute()


def cache_folder(kind: str) -> Path:
    assert kind in KINDS
    folder = cache_root() / kind
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


class Heard:
    """What models heard, by a key that the caller makes from content. Each entry can be traced to its speaker."""

    def __init__(self, *, lasting: bool = True) -> None:
        path = cache_folder("heard") / "heard.sqlite" if lasting else ":memory:"
        self._store = sqlite3.connect(path, timeout=60, isolation_level=None)
        self._store.execute("PRAGMA secure_delete = ON")
        self._store.execute("CREATE TABLE IF NOT EXISTS heard (key TEXT PRIMARY KEY, file, speaker, value)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    def get(self, key: str) -> Any:
        row = self._store.execute("SELECT value FROM heard WHERE key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, value: object, file: str = "", speaker: str = "") -> None:
        """`file` is the hash of the recording's content."""
        row = key, file, digest(speaker.casefold()), json.dumps(value)
        self._store.execute("REPLACE INTO heard VALUES (?, ?, ?, ?)", row)

    def forget(self, files: Iterable[str], speakers: Iterable[str]) -> None:
        """Erase, from the disk too, all that was heard in these recordings or from these speakers."""
        wanted = json.dumps([*files, *(digest(speaker.casefold()) for speaker in speakers)])
        listed = "(SELECT value FROM json_each(:wanted))"
        self._store.execute(f"DELETE FROM heard WHERE file IN {listed} OR speaker IN {listed}", {"wanted": wanted})
