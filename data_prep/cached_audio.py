"""Audio that was taken out of Parquet and Arrow files into the cache, and the ledger of who speaks in it."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from filelock import FileLock

from ..core.cache import cache_folder, cache_root, owned_root
from ..core.files import atomic, digest, write_text
from .clip import Clip
from .speakers import speakers_of

LEDGER = "speakers.txt"  # lines of a file's name and the hash of a speaker's, or of "" where none is named


def store_audio(data: bytes, suffix: str) -> Path:
    """The file that holds these bytes, under a hash of them."""
    name = hashlib.sha256(data).hexdigest()[:24] + suffix
    if not (path := cache_folder("audio") / name).exists():
        with atomic(cache_folder("audio", writable=True) / name) as draft:
            draft.write_bytes(data)
    return path


def record_speakers(clips: Sequence[Clip]) -> None:
    """Note who speaks in the cached audio, so that it can be erased once the rows that name them are gone."""
    folder = cache_root() / "audio"
    cached = (clip for clip in clips if clip.audio.parent == folder)
    entries = {(clip.audio.name, digest(name)) for clip in cached for name in speakers_of(clip) or [""]}
    if entries and not entries <= _read_ledger(folder):
        with _locked():
            _write_ledger(folder, _read_ledger(folder) | entries)


def erase_audio(speakers: Iterable[str], files: Collection[Path], needed: Collection[Path]) -> set[str]:
    """Delete what these speakers are in, these `files`, and what the ledger cannot trace; but nothing `needed`.

    Returns the hashes of the deleted files, as `file_digest` gives them.
    """
    if not (folder := owned_root() / "audio").is_dir():
        return set()
    with _locked():
        ledger, wanted = _read_ledger(folder), set(map(digest, speakers))
        others = {name for name, _ in ledger} - {name for name, speaker in ledger if speaker in wanted}
        stored = (file for file in folder.iterdir() if file.is_file() and not file.name.startswith(LEDGER))
        doomed = {f.name for f in stored if (f.name not in others or f in files) and f not in needed}
        for name in doomed:
            (folder / name).unlink(missing_ok=True)
        _write_ledger(folder, {entry for entry in ledger if entry[0] not in doomed})
    return {name[:16] for name in doomed}


def _locked() -> FileLock:
    return FileLock(cache_folder("audio", writable=True) / f"{LEDGER}.lock")


def _read_ledger(folder: Path) -> set[tuple[str, str]]:
    file = folder / LEDGER
    lines = file.read_text(encoding="utf-8", errors="replace").splitlines() if file.exists() else []
    return {(name, speaker) for name, _, speaker in (line.rpartition(" ") for line in lines)}


def _write_ledger(folder: Path, entries: Iterable[tuple[str, str]]) -> None:
    write_text(folder / LEDGER, "".join(f"{name} {speaker}\n" for name, speaker in entries))
