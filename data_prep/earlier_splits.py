"""The splits of an earlier round, which a grown corpus keeps so that both rounds can be scored on the same clips."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, starmap

from ..core.tables import Row
from ..recipes.schema import Data
from .clip import SPLITS, Clip, is_model_labelled
from .corpus import Corpus, split_corpus
from .marks import AudioSet, held_out_marks, marks_of


class EarlierSplits:
    """The transcribed clips of a run, from the rows of its splits.

    If its weights are `continued`, the clips that it trained on under a model's labels count too.
    """

    def __init__(self, rows: Sequence[Row], *, continued: bool = False) -> None:
        self._rows = [row for row in rows if not is_model_labelled(row) or (continued and row["split"] == "train")]
        self._audio = {split: AudioSet([row for row in self._rows if row["split"] == split]) for split in SPLITS}

    def split_of(self, clip: Clip) -> str:
        """Return the split that the clip's audio was in; train if any of it was; nothing if it is new."""
        return next((split for split, audio in self._audio.items() if clip in audio), "")

    def share_within(self, clips: Sequence[Clip]) -> float:
        """Return the share of the run's seconds that these clips still hold."""
        held = sum(clip.seconds for clip in clips if not clip.is_model_labelled and self.split_of(clip))
        return held / max(sum(float(row["end"]) - float(row["start"]) for row in self._rows), 1e-3)

    def keep(self, corpus: Corpus, data: Data) -> Corpus:
        """Return the corpus with its splits. A new clip follows its speaker or recording, and else the usual rule.

        Splits that the user gave stand. So does a corpus that shares no audio with the run, or that is split within
        one or two long recordings.
        """
        parts = split_corpus(corpus, data)
        clips = [clip for part in parts for clip in part]
        if any(clip.is_long and not clip.split for clip in clips) or not any(map(self.split_of, clips)):
            return corpus
        groups = {mark: "train" for row in self._rows for mark in marks_of(row)} | held_out_marks(self._rows)
        ours = {"train"} | set(SPLITS).difference(clip.split for clip in corpus.clips)  # the splits that we cut

        def kept(clip: Clip, given: str) -> Clip:
            of_groups = {groups[mark] for mark in marks_of(clip) if mark in groups}
            earlier = self.split_of(clip) or next((split for split in SPLITS[::-1] if split in of_groups), "")
            return replace(clip, split=earlier) if earlier and (not given or {given, earlier} <= ours) else clip

        # The transcribed paths become one, so that none has splits cut from it again. The others keep theirs.
        given_splits, joined, apart = iter([clip.split for clip in corpus.clips]), list[Clip](), []
        for part in parts:
            pairs = [(clip, next(given_splits)) for clip in part]
            if all(clip.is_model_labelled or clip.is_synthetic for clip in part):
                apart.append(part)
            else:
                joined += starmap(kept, pairs)
        return replace(corpus, clips=[*chain(joined, *apart)], sizes=[*map(len, (joined, *apart))])
