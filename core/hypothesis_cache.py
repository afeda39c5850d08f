"""The cache of models' hypotheses for recordings."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

from .cache import ADVICE, cache_folder, owned_root
from .errors import UserError
from .files import digest, disk_full
from .progress import note, progress

FILE = "heard.sqlite"
DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

# Takes the indices of the missing entries, and yields each of those with its value, in any order.
Compute = Callable[[list[int]], Iterable[tuple[int, Any]]]


class Entry(NamedTuple):
    key: str
    file: str = ""  # a hash of its recording; with the speakers, it lets the cache erase the entry
    speakers: frozenset[str] = frozenset()


class HypothesisCache:
    """Stores values under content hashes. Each entry names its recording and speakers, so that it can be erased.

    A damaged database is started anew. If the cache is read-only, new entries last only as long as this object.
    """

    def __init__(self, *, lasting: bool = True) -> None:
        self._lasting = lasting
        self._store: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def get(self, key: str) -> Any:
        rows = self._try("SELECT value FROM heard WHERE key = ?", [key])
        return json.loads(rows[0][0]) if rows else None

    def put(self, key: str, value: object, file: str = "", speakers: Iterable[str] = ()) -> None:
        """Store a value. `file` is the hash of the recording that it came from."""
        row = key, file, json.dumps([*map(digest, speakers)]), json.dumps(value)
        self._try("REPLACE INTO heard VALUES (?, ?, ?, ?)", row)

    def values(self, entries: Sequence[Entry], compute: Compute, title: str) -> list[Any]:
        """Return each entry's value. Missing ones are computed once for each key, and stored as they arrive."""
        found = {entry.key: self.get(entry.key) for entry in entries}
        if missing := {entry.key: index for index, entry in enumerate(entries) if found[entry.key] is None}:
            with progress(title, len(missing)) as advance:
                for index, value in compute(list(missing.values())):
                    key, file, speakers = entries[index]
                    found[key] = value
                    self.put(key, value, file, speakers)
                    advance("")
        return [found[entry.key] for entry in entries]

    def forget(self, files: Iterable[str], speakers: Iterable[str]) -> None:
        """Securely erase the entries of these recordings, and of every recording that these speakers are in."""
        if not (owned_root() / "heard" / FILE).exists():
            return
        listed = "(SELECT value FROM json_each(:wanted))"
        theirs = f"(SELECT file FROM heard, json_each(speakers) AS speaker WHERE speaker.value IN {listed})"
        wanted = json.dumps([*files, *map(digest, speakers)])
        try:
            self._run(f"DELETE FROM heard WHERE file IN {listed} OR file IN {theirs}", {"wanted": wanted})
        except sqlite3.OperationalError as error:
            raise UserError(
                f"The cache {owned_root()} may hold their speech, and cannot be changed ({error})."
            ) from None

    def _try(self, statement: str, values: Any) -> list[Any]:
        try:
            return self._run(statement, values)
        except (sqlite3.OperationalError, UserError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise disk_full(owned_root()) from error
            note(f"Going on without the cache, which cannot be used ({error}). {ADVICE}")
            self._close()
            self._lasting = False
            return self._run(statement, values)

    def _run(self, statement: str, values: Any) -> list[Any]:
        try:
            return self._open().execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in DAMAGED:
                raise
            self._close()
            for file in cache_folder("heard", writable=True).glob(f"{FILE}*"):
                file.unlink(missing_ok=True)
            return self._open().execute(statement, values).fetchall()

    def _open(self) -> sqlite3.Connection:
        if self._store is None:
            path = cache_folder("heard") / FILE if self._lasting else ":memory:"
            self._store = sqlite3.connect(path, timeout=60, isolation_level=None)
            self._store.execute("PRAGMA secure_delete = ON")
            self._store.execute("CREATE TABLE IF NOT EXISTS heard (key TEXT PRIMARY KEY, file, speakers, value)")
        return self._store

    def _close(self) -> None:
        if self._store:
            self._store.close()
        self._store = None
