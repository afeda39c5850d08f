"""Timed text: SubRip and WebVTT cues, and lines that start with their times, such as Audacity's labels."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ..problems import Problem, Removal

_CLOCK = r"(?:\d+:)?\d+:\d+(?:[.,:]\d+)?"
_ARROW = r"[ \t]*[-–—=]{1,3} ?>[ \t]*|[ \t]*→[ \t]*"
_TIMING = re.compile(rf"\s*({_CLOCK})(?:{_ARROW})({_CLOCK})((?:\s+[\w-]+:\S+)*)(?:\s+(.*))?")
_BROKEN_TIMING = re.compile(r"\s*\S*\d:\d\S*\s*-+>.*|\s*\d+:\d+:\d+[.,]\d+\W+\d+:\d+:\S+\s*|.*-->\s*\d+:\d.*")
_SECONDS = r"\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_TIMED_LINE = re.compile(
    rf'\t*"?({_SECONDS}|{_CLOCK})"?[\t;]"?({_SECONDS}|{_CLOCK})"?(?:[\t;]"(.*)"|[\t;](.*))?'
    rf"|\[({_CLOCK})(?:{_ARROW}| - )({_CLOCK})\]\s*(.*)"
    r"|(\d+\.\d+)(?: +|,)(\d+\.\d+)(?: +|,)(.*)"
)
_FREQUENCIES = re.compile(r"\\\t.*")  # Audacity's second line for a label in a spectrogram
_VTT_BLOCK = re.compile(r"(WEBVTT|NOTE)(\s.*)?|(STYLE|REGION)\s*")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)? ([^>]*)>")
_STYLE = re.compile(
    rf"</?(?:[ibusc]|font|ruby|lang|v)(?:[ .][^<>]*=[^<>]*|\.[\w.-]+| [\w-]+)?>|<{_CLOCK}>|\{{\\[^{{}}]*\}}", re.I
)
_READING = re.compile(r"<rt>(.*?)</rt>")
_DASH = re.compile(r"^\s*(?:[-–]|>>+)\s*(?=\D)")  # starts each speaker's line
FLASH_SECONDS = 0.05  # rolling captions show their finished line alone for about this long


@dataclass(frozen=True)
class Cue:
    line: int  # in its file
    start: float
    end: float
    lines: list[str] = field(default_factory=list)
    speakers: tuple[str, ...] = ()  # their labels, which are often roles and not people
    columns: Mapping[str, str] = field(default_factory=dict)  # what else its format knows, such as the language


Found = Iterator[Cue | Problem | Removal]


def has_cues(lines: Sequence[str]) -> bool:
    return any(_TIMING.fullmatch(line.rstrip()) for line in lines if ":" in line)


def has_timed_lines(lines: Sequence[str]) -> bool:
    """Most lines must have times. A single line with two numbers and no tab may have been said."""
    filled = [line for line in map(str.rstrip, lines) if line and not _FREQUENCIES.fullmatch(line)]
    timed = [line for line in filled if _TIMED_LINE.fullmatch(line)]
    return 2 * len(timed) > len(filled) and (len(timed) > 1 or "\t" in timed[0] or timed[0].startswith("["))


def read_timed_lines(lines: Sequence[str], name: str) -> Found:
    for number, line in enumerate(map(str.rstrip, lines), 1):
        if match := _TIMED_LINE.fullmatch(line):
            start, end, *text = (group for group in match.groups() if group is not None)
            if "".join(text).strip():
                yield Cue(number, _seconds(start), _seconds(end), text)
        elif line and not _FREQUENCIES.fullmatch(line):
            yield Problem(f"{name}:{number}", "bad times", f"has no start and end before it: {line}", broken=True)


def read_cues(lines: Sequence[str], name: str) -> Found:
    """A cue's text runs to the next cue's number or times, whatever blank lines it holds."""
    lines = [line.rstrip() for line in lines]
    is_vtt = next(filter(None, lines), "").startswith("WEBVTT")
    timings = [n for n, line in enumerate(lines) if _TIMING.fullmatch(line) or _BROKEN_TIMING.fullmatch(line)]
    cues, count = [], 0
    for above, below in pairwise([-1, *timings, len(lines)]):
        body = [(number + 1, lines[number]) for number in range(above + 1, below)]
        if body and below < len(lines) and _names_a_cue(body, count + 1, is_vtt=is_vtt, is_first=above < 0):
            number, identifier = body.pop()
            count = int(identifier) if identifier.strip().isdecimal() else count + 1
            if not identifier.strip().isdecimal():
                yield Removal(f"{name}:{number}", "cue name", identifier)
        spoken = []
        for number, line, is_comment in _with_comments(body, is_vtt=is_vtt, is_first=above < 0):
            if not is_comment:
                spoken.append((number, line))
            elif line != "WEBVTT":
                yield Removal(f"{name}:{number}", "comment", line)
        if above >= 0 and (timing := _TIMING.fullmatch(lines[above])):
            texts = [timing[4] or "", *(line for _, line in spoken)]
            yield from (Removal(f"{name}:{above + 1}", "reading aid", r) for r in _READING.findall("\n".join(texts)))
            cues.append(_cue(above + 1, _seconds(timing[1]), _seconds(timing[2]), texts))
        elif above >= 0:
            message = f"the times {lines[above]!r} cannot be read, for: {' '.join(line for _, line in spoken)}"
            yield Problem(f"{name}:{above + 1}", "bad times", message, broken=True)
        elif spoken:
            message = f"stands before any cue's times: {' '.join(line for _, line in spoken)}"
            yield Problem(f"{name}:{spoken[0][0]}", "untimed text", message, broken=not timings)
    yield from _unrolled(cues, name) if _is_rolling(cues) else (cue for cue in cues if cue.lines)


def _names_a_cue(body: list[tuple[int, str]], expected: int, *, is_vtt: bool, is_first: bool) -> bool:
    """Whether the last line before a cue's times is that cue's number or name, and not the end of the cue before."""
    last = body[-1][1].strip()
    apart = not body[-2][1] if len(body) > 1 else is_first
    if last.isdecimal() and len(last) < 10:
        return apart or (expected > 1 and int(last) == expected)
    return bool(last) and apart and is_vtt and not _VTT_BLOCK.fullmatch(last)


def _with_comments(body: list[tuple[int, str]], *, is_vtt: bool, is_first: bool) -> Iterator[tuple[int, str, bool]]:
    """The lines that are not blank, and whether each is in WebVTT's header, a comment or a style sheet."""
    is_comment, starts_block = False, is_first
    for number, line in body:
        if line:
            is_comment = is_vtt and bool(_VTT_BLOCK.fullmatch(line)) if starts_block else is_comment
            yield number, line, is_comment
        starts_block = not line


def _cue(number: int, start: float, end: float, texts: Sequence[str]) -> Cue:
    speakers = tuple(dict.fromkeys(html.unescape(voice.strip()) for text in texts for voice in _VOICE.findall(text)))
    plain = (html.unescape(_STYLE.sub("", _VOICE.sub("", _READING.sub("", text)))) for text in texts)
    lines = (_DASH.sub("", line).strip() for text in plain for line in text.split("\\N"))
    return Cue(number, start, end, [line for line in lines if line], speakers)


def _seconds(clock: str) -> float:
    *parts, last = clock.replace(",", ".").split(":")
    if len(parts) == 3:  # a colon before the milliseconds
        last = f"{parts.pop()}.{last}"
    return float(last) + sum(int(part) * 60.0**place for place, part in enumerate(reversed(parts), 1))


def _repeats(before: Cue, cue: Cue) -> bool:
    return bool(before.lines and cue.lines) and cue.lines[0] == before.lines[-1]


def _is_rolling(cues: Sequence[Cue]) -> bool:
    """Whether most cues show the last line of the one before again, as automatic captions do."""
    pairs = [(before, cue) for before, cue in pairwise(cues) if before.lines and cue.lines]
    rolled = sum(_repeats(before, cue) and (len(cue.lines) > 1 or _is_flash(cue)) for before, cue in pairs)
    return 2 * rolled > len(pairs) and (rolled > 2 or any(map(_is_flash, cues)))


def _is_flash(cue: Cue) -> bool:
    return cue.end - cue.start < FLASH_SECONDS


def _unrolled(cues: Sequence[Cue], name: str) -> Found:
    for before, cue in pairwise([Cue(0, 0, 0), *cues]):
        if _repeats(before, cue):
            yield Removal(f"{name}:{cue.line}", "repeated line", cue.lines[0])
        if lines := cue.lines[_repeats(before, cue) :]:
            yield replace(cue, lines=lines)
