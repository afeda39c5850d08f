"""Leaving out speakers who withdrew their consent, from the corpus and from the cache."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ..core.cache import Heard, cache_folder
from ..core.errors import UserError, suggest
from ..core.files import file_digest
from ..core.tables import Row
from .clip import Clip


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


class Exclusion:
    """Sees every row of a corpus, and then erases what the cache holds of the rows that it refused."""

    def __init__(self, speakers: Sequence[str]) -> None:
        self.speakers = {_plain(speaker) for speaker in speakers}
        self._seen: set[str] = set()
        self._files: set[Path] = set()

    @property
    def refused(self) -> bool:
        return bool(self._files)

    def keeps_row(self, row: Row, audio: Path) -> bool:
        """Asked before the audio is opened, as it may have been deleted."""
        return self._keeps([row.get("speaker", "")], audio)

    def keeps_clip(self, clip: Clip) -> bool:
        """By the labels in its transcript. An untimed recording goes whole if the speaker has a turn in it."""
        return self._keeps(clip.columns.get("speaker_label", "").split(", "), clip.audio)

    def _keeps(self, names: Sequence[str], audio: Path) -> bool:
        if not self.speakers:
            return True
        self._seen.update(plain := set(map(_plain, names)))
        if refused := not self.speakers.isdisjoint(plain):
            self._files.add(audio)
        return not refused

    def erase(self, kept: Sequence[Clip], *, strict: bool) -> None:
        """With `strict`, a name that no row has is refused: misspelt, it would leave someone's speech in."""
        if not self.speakers:
            return
        files = {file for file in self._files if file.is_file()}
        with Heard() as heard:
            heard.forget(map(file_digest, files), self.speakers)
        for file in files - {clip.audio for clip in kept}:
            if file.parent == cache_folder("audio"):
                file.unlink()
        if strict and (name := min(self.speakers - self._seen, default=None)):
            raise UserError(
                f"data.exclude_speakers: no row has the speaker {name!r}.{suggest(name, self._seen)} "
                "If their rows are already gone, so is their speech in the cache now: remove the name."
            )
