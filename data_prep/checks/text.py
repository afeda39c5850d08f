"""Checks of transcripts, alone and against the length of their audio."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ...core.text import too_fast
from ...core.window import MAX_LABEL_TOKENS
from ...pipeline.vad import find_speech
from ..clip import Clip
from ..problems import Problem

SLOW, SLOW_FROM_SECONDS = 1.0, 8  # characters a second
SPEECH_SECONDS = 0.5  # in a clip with no text, from which a transcript is missing
MIXED_SHARE = 0.05  # of rows in a second style, from which a model will print both
SUPPRESSED = re.compile(r"""["#()*+/:;<=>@\[\\\]^_`{|}~「」『』♩♪♫♬♭♮♯]""")
SPECIAL_TOKEN = re.compile(r"<\|[\w.]+\|>")
NUMBER_WORD = re.compile(r"\b(?:zero|three|four|five|six|seven|eight|niner?|zwo|drei|vier|fünf|sechs|sieben|neun)\b")


def check_text(clips: Sequence[Clip], count_tokens: Callable[[str], int]) -> list[Problem]:
    """Return the transcripts' problems. `count_tokens` is called only for text that could be too long."""
    problems = [problem for clip in clips for problem in _check_row(clip, count_tokens)]
    holders = defaultdict(list)
    for clip in clips:
        for character in set(SUPPRESSED.findall(clip.text)):
            holders[character].append(clip.origin)
    for character, origins in sorted(holders.items()):
        message = f"{len(origins)} row(s) hold {character}, which stock faster-whisper suppresses"
        problems.append(Problem(origins[0], "suppressed character", message))
    return [*problems, *(problem for style in (_case, _ending, _numbers) for problem in _mixed(clips, style))]


def _check_row(clip: Clip, count_tokens: Callable[[str], int]) -> Iterator[Problem]:
    text, origin = clip.text, clip.origin
    if not text:
        if clip.is_long or sum(end - start for start, end in find_speech(clip.read())) > SPEECH_SECONDS:
            yield Problem(origin, "empty text", f"has no text, but {clip.audio.name} seems to hold speech", broken=True)
        else:
            yield Problem(origin, "empty text", "has no text, so it is used as an example of no speech")
        return
    if "<|" in text and SPECIAL_TOKEN.search(text):
        yield Problem(origin, "special token", "the text holds one of Whisper's <|...|> tokens", broken=True)
    # A token is at least a byte.
    if not clip.is_long and len(text.encode()) >= MAX_LABEL_TOKENS and count_tokens(text) > MAX_LABEL_TOKENS:
        message = f"the text has {count_tokens(text)} tokens; cut it into rows of at most {MAX_LABEL_TOKENS}"
        yield Problem(origin, "overlong text", message, broken=clip.split != "test")
    fast, slow = too_fast(text, clip.seconds), clip.seconds > SLOW_FROM_SECONDS and len(text) < SLOW * clip.seconds
    if fast or slow:
        kind = f"text too {'long' if fast else 'short'}"
        message = f"{len(text)} characters are too {'many' if fast else 'few'} for {clip.seconds:.1f} s"
        yield Problem(origin, kind, message)


def _case(text: str) -> str:
    if text.count(" ") < 3 or text.lower() == text.upper():
        return ""
    return "in capitals" if text.isupper() else "in lower case" if text.islower() else "in mixed case"


def _ending(text: str) -> str:
    return "" if text.count(" ") < 3 else "unpunctuated" if text[-1].isalnum() else "punctuated"


def _numbers(text: str) -> str:
    return "with digits" if re.search(r"\d", text) else "with number words" if NUMBER_WORD.search(text.lower()) else ""


def _mixed(clips: Sequence[Clip], style: Callable[[str], str]) -> Iterator[Problem]:
    origins = defaultdict(list)
    for clip in clips:
        if name := style(clip.text):
            origins[name].append(clip.origin)
    ranked = sorted(origins, key=lambda name: -len(origins[name]))
    for name in ranked[1:]:
        if len(origins[name]) >= MIXED_SHARE * len(clips):
            message = f"{len(origins[name])} row(s) are {name}, and {len(origins[ranked[0]])} are {ranked[0]}"
            yield Problem(origins[name][0], "mixed styles", message)
