"""The splits of an earlier round, which a grown corpus keeps so that both rounds can be scored on the same clips."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.tables import Row
from ..recipes.schema import Data
from .clip import SPLITS, Clip, is_model_labelled
from .corpus import Corpus, assigned_clips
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
        clips = assigned_clips(corpus, data)
        if not all(clip.split for clip in clips) or not any(map(self.split_of, clips)):
            return corpus
        held_out, trained = held_out_marks(self._rows), {mark for row in self._rows for mark in marks_of(row)}
        ours = {"train"} | set(SPLITS).difference(clip.split for clip in corpus.clips)  # the splits that we cut

        def kept(given: Clip, clip: Clip) -> Clip:
            marks = sorted(marks_of(clip) & trained)
            earlier = self.split_of(clip) or next(
                (held_out[m] for m in marks if m in held_out), "train" if marks else ""
            )
            is_free = not clip.is_model_labelled and (not given.split or {given.split, earlier} <= ours)
            return replace(clip, split=earlier) if earlier and is_free else clip

        return replace(corpus, clips=[*map(kept, corpus.clips, clips, strict=True)], sizes=[len(clips)])
