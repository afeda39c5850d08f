"""TalkBank's CHAT transcripts. Rustling parses them, and undoes most of their codes."""

import math
import re

from ..problems import Problem
from .cues import Cue, Found

BULLET_MARK = "\x15"  # a control character, on each side of two times in milliseconds
_BULLET = re.compile(rf"{BULLET_MARK}[^{BULLET_MARK}]*?(\d+)_(\d+)-?{BULLET_MARK}")
_PRECODE = re.compile(r"\[- (\w+)\]")  # an utterance's own language
# What Rustling leaves: events and unintelligible words, which become annotations; terminators; and joined words.
_CODES = {
    r"&=(\S+)|\b(xxx|yyy|www)\b": r"[\1\2]",
    r"(?<!\S)\+[^\w\s]*?([.?!])\.*(?!\S)": r"\1",
    r"(?<=\w)[+_](?=\w)": " ",
    r" ([.,?!])(?!\S)": r"\1",
}


def read_chat(text: str, name: str) -> Found:
    """A transcript without any times is one text, for all of its recording."""
    from rustling.chat import CHAT

    parsed = CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None)
    languages, cues = parsed.languages(), []
    numbers = (number for number, line in enumerate(text.split("\n"), 1) if line.startswith("*"))
    for one in (utterance for utterance in parsed.utterances() if utterance.participant):
        said, coded, number = one.audible or "", one.annotated or "", next(numbers, 0)
        for pattern, replacement in _CODES.items():
            said = re.sub(pattern, replacement, said)
        times = [int(time) / 1000 for pair in _BULLET.findall(coded) for time in pair] or [0.0, math.inf]
        about = {"language": str([*_PRECODE.findall(coded), *languages, ""][0])}
        if any(map(str.isalnum, said)):
            cues.append(Cue(number, times[0], times[-1], [said], (str(one.participant),), about))
    is_timed = any(cue.end < math.inf for cue in cues)
    for cue in cues:
        is_lost = is_timed and cue.end == math.inf
        yield Problem(f"{name}:{cue.line}", "no times", "has no times, so it is not used") if is_lost else cue
