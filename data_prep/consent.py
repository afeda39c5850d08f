"""Withdrawal of consent: a speaker leaves every corpus of a recipe, and the cache."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import regex

from ..core.errors import UserError, suggest
from ..core.files import file_digest
from ..core.hypothesis_cache import HypothesisCache
from ..core.tables import Row
from .cached_audio import erase_audio
from .clip import LABEL_COLUMN, Clip
from .speakers import name_key, names_in, speakers_of
from .stretches import Stretch, Stretches

CROSSTALK = 0.3  # seconds that a clip may share with their speech: transcribers' times overlap by about this much


class Withdrawal:
    """Learns from clips where the withdrawn speakers talk, and then refuses all audio from those places."""

    def __init__(self, speakers: Sequence[str]) -> None:
        self.names = {name_key(name): name for name in speakers if name_key(name)}
        self._met: set[str] = set()  # everyone who was named
        self._stretches: list[Stretch] = []
        self._files: set[Path] = set()
        # A label that was not recognized as one still shows that they speak.
        self._label = regex.compile(r"(?<!\w)(\L<names>) ?[:：](?!\d)", regex.IGNORECASE, names=self.names.values())

    def names_one(self, row: Row) -> bool:
        """Whether one of them speaks in a row of a corpus or of a run's splits."""
        return not self.names.keys().isdisjoint(names_in(row.get("speaker", "")) | names_in(row.get(LABEL_COLUMN, "")))

    def learn(self, clips: Iterable[Clip]) -> None:
        """Find them by the speaker column and by labels. An untimed recording in which they talk goes whole."""
        for clip in clips if self.names else ():
            names = speakers_of(clip).union(map(name_key, self._label.findall(clip.text)))
            self._met |= names
            if not names.isdisjoint(self.names):
                self._files.add(clip.audio)
                self._stretches.append(_stretch(clip))

    def permitted(self, clips: Sequence[Clip]) -> list[Clip]:
        """Return the clips that share no audio with their speech, under any name or path."""
        withdrawn = Stretches(self._stretches, CROSSTALK)
        return [clip for clip in clips if not (withdrawn and withdrawn.overlap(_stretch(clip)))]

    def erase(self, kept: Iterable[Clip]) -> None:
        """Delete what the cache holds of their speech, also from rows that are gone by now."""
        if self.names:
            erased = erase_audio(self.names, self._files, {clip.audio for clip in kept})
            with HypothesisCache() as cache:
                cache.forget(erased.union(stretch.recording for stretch in self._stretches), self.names)

    def refuse_unknown(self) -> None:
        """Refuse a name that no row has: if it is misspelt, someone's speech would stay in."""
        if name := min(self.names.keys() - self._met, default=None):
            raise UserError(
                f"data.exclude_speakers: no row has the speaker {name!r}.{suggest(name, self._met)} "
                "What the cache held under that name is erased. If their rows are already gone, remove the name."
            )


def _stretch(clip: Clip) -> Stretch:
    """Locate a clip by its file's content, or by its path if the file has been deleted."""
    content = file_digest(clip.audio) if clip.audio.is_file() else str(clip.audio)
    return Stretch(content, clip.channel, clip.start, clip.end)
