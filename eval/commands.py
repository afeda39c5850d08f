"""Scores of whole commands, for a vocabulary with slots."""

from collections.abc import Sequence

import numpy as np

from ..data_prep.clip import Clip
from ..pipeline.matching import Matchers
from ..pipeline.slots import command_in
from .faults import share
from .schema import Record
from .scoring import Scorer
from .statistics import interval


def commands_in(clips: Sequence[Clip], texts: Sequence[str], matchers: Matchers) -> list[dict[str, str]]:
    return [command_in(text, matchers[clip.language]) for clip, text in zip(clips, texts, strict=True)]


def score_commands(scorer: Scorer, hypotheses: Sequence[str], matchers: Matchers) -> Record:
    """A command is right if every slot is, the empty ones too. Clips that fill no slot count for false alarms."""
    clips = scorer.clips
    said, answers = (commands_in(clips, texts, matchers) for texts in ([clip.text for clip in clips], hypotheses))
    rows = [row for row, command in enumerate(said) if command]
    right = np.array([said[row] == answers[row] for row in rows], np.int64)
    alarms = [bool(answer) for command, answer in zip(said, answers, strict=True) if not command]
    return {
        **share(int(right.sum()), len(rows)),
        "interval": interval(right, np.ones_like(right), scorer.groups(rows)) if rows else None,
        "false_alarms": share(sum(alarms), len(alarms)),
        "by_slot": [
            {"slot": slot, **share(sum(said[row].get(slot) == answers[row].get(slot) for row in rows), len(rows))}
            for slot in matchers.slots
        ],
    }
