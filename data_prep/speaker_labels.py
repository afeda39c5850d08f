"""Telling a speaker's label from the other things that stand before a colon."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import median
from typing import Any

import regex

from ..core.text import spaced_words
from .annotations import CLOCK
from .speakers import ASIDE, name_key

# Nobody says these before a colon.
_CODES = (
    r"CPT|CAPT|F/?O|PF|PNF|PIC|CM[12]|ATCO?|TWR|CAM-?\d|RDO-?\d|[IBSP]\d+"
    r"|(?i:(?:speaker|sprecher(?:in)?|spk|participant)[ _]?(?:\d+|[a-z]))"
)
# These are words and letters too, as in "taxiway A: it is open".
_WORDS = (
    r"CAP|PM|[IBQA]"
    r"|(?i:interviewer(?:in)?|interviewee|interpreter|captain|first officer|co-?pilot|pilot|controller|moderator)"
)
CODE, ROLE = regex.compile(_CODES), regex.compile(f"{_CODES}|{_WORDS}")
_HEADING = regex.compile(
    r"(?:note|warning|caution|attention|important|remember|example|question|answer|step|chapter|item"
    r"|achtung|hinweis|warnung|vorsicht|wichtig|beispiel|frage|antwort|schritt|kapitel)(?: \w+)?",
    regex.IGNORECASE,
)
_COLON = r" ?[:：](?!\d|//)"
_LINE_START = r"^[ \t>-]*"
_PREFIX = regex.compile(rf"{_LINE_START}(\w[^:：!?。，\n]{{0,48}}?){_COLON}")
_INNER_PREFIX = regex.compile(
    rf"(?<=[.!?] +)((?:(?:Mrs?|Ms|Dr|Prof)\. )?\p{{Lu}}[\w/'-]*(?: \p{{Lu}}[\w/'-]*)?){_COLON}"
)
_AFTER_PUNCTUATION = regex.compile(r"[.!?,…。！？，][\"'”»)]*\s*$", regex.REVERSE)
# A line of its own above each turn, as Teams, Otter, Rev and Zoom write them.
_TURN_HEADING = regex.compile(
    rf"[ \t]*(?:\[(?P<name>[^\[\]]+)\] {CLOCK}"
    rf"|(?P<name>\w[^:：\n]{{0,48}}?)(?:(?P<gap>\s+){CLOCK}| ?[(\[]{CLOCK}[)\]]:?))\s*"
)
_TRANSCRIBER = regex.compile(r".{1,60} (?:started|stopped) transcription|Transcribed by https?://\S+")
_BRACKETED = regex.compile(rf"{_LINE_START}\[(\w[^\[\]:：\n]{{0,48}})\](?:{_COLON}|(?= *\w))")

LABELLED_LINES = 0.5  # the share of lines with a prefix, from which every name among the prefixes is a label
MIN_TURNS = 3  # that names have on average, where their turns are as short as a checklist's answers
SENTENCE_WORDS = 3
MAX_NAME_WORDS = 4
MAX_TITLE_LINES = 6  # above the first turn


@dataclass(frozen=True)
class Labels:
    """The labels of a transcript."""

    sure: frozenset[str] = frozenset()
    doubtful: frozenset[str] = frozenset()  # each is lifted, but may be a word within the turn before it
    given: bool = False  # whether the user listed them; if not, roles such as CPT are labels too

    def __or__(self, other: Labels) -> Labels:
        return Labels(sure := self.sure | other.sure, (self.doubtful | other.doubtful) - sure)

    def find(self, line: str) -> Iterator[regex.Match[str]]:
        """The labels in a line. Group 1 of each is the name."""
        labelled = False
        for match in _pattern(self.sure | self.doubtful, not self.given).finditer(line):
            name, first = match[1], not match.start() or not line[: match.start()].strip(" \t>-")
            plain = bool(CODE.fullmatch(name)) or (self.given and len(name) > 1)
            if first:
                starts_sentence = not line[match.end() :].lstrip()[:1].islower()
                found = labelled = plain or name in self.sure or starts_sentence
            elif _AFTER_PUNCTUATION.match(line, 0, match.start()):
                found = plain or labelled or (name in self.sure and len(name) > 1)
            else:
                found = plain and labelled
            if found:
                yield match


@lru_cache(maxsize=64)
def _pattern(names: frozenset[str], roles: bool) -> regex.Pattern[str]:
    options = "|".join([r"\L<names>"] * bool(names) + [ROLE.pattern] * roles) or r"(?!)"
    lists: dict[str, Any] = {"names": names} if names else {}
    return regex.compile(rf"(?:{_LINE_START}|(?<=[\s。！？，]))({options}){_COLON}", **lists)


def find_labels(texts: Sequence[str], known: Sequence[str], *, running: bool) -> Labels:
    """The labels in some texts. With `running`, they are one recording's in order, so a turn may span many lines.

    `known` are speakers' names, which are labels in any case and however seldom they speak.
    """
    with_colon = (text for text in texts if ":" in text or "：" in text)
    turns = [turn for text in with_colon for line in text.splitlines() for turn in _turns(line)]
    if not turns:
        return Labels()
    counts = Counter(name for name, _ in turns)
    sure = spellings_of(known, counts)
    sure |= {name for name, count in counts.items() if count > 1 and ROLE.fullmatch(name)}
    names = {name for name in counts if _is_name(name)}
    recurring = {name for name, count in counts.items() if count > 1}

    # A turn may run over several lines, so paragraphs are counted where a text has them.
    lines = sum(len(regex.findall(r"\n\s*\n" if "\n\n" in text else r"\n", text.strip())) + 1 for text in texts)
    wordy = median(len(spaced_words(said)) for _, said in turns) >= SENTENCE_WORDS
    capitalized = 2 * sum(not (said[:1].islower() or said[:1].isdigit()) for _, said in turns) > len(turns)
    conversation = wordy and bool(recurring or (running and len(turns) >= lines > 1))
    terse = (capitalized or not any(name[0].isupper() for name in counts)) and len(turns) >= MIN_TURNS * len(counts)
    if len(turns) >= LABELLED_LINES * lines and (conversation or terse):
        return Labels(frozenset(sure | names | recurring))
    if running and (sure or (wordy and len(names & recurring) > 1)):
        sure |= names & recurring
        return Labels(frozenset(sure), frozenset(names - sure))
    return Labels(frozenset(sure))


def spellings_of(known: Sequence[str], labels: Iterable[str]) -> set[str]:
    """The labels that are one of the known names."""
    keys = set(map(name_key, known))
    return {label for label in labels if keys & {name_key(label), name_key(ASIDE.sub("", label))}}


def _turns(line: str) -> Iterator[tuple[str, str]]:
    """What may be a label, with the text after it."""
    if (first := _PREFIX.match(line)) and not _HEADING.fullmatch(first[1]):
        yield first[1], line[first.end() :].strip()
        for inner in _INNER_PREFIX.finditer(line, first.end()):
            if len(inner[1]) > 1 and not _HEADING.fullmatch(inner[1]):
                yield inner[1], line[inner.end() : inner.end() + 200].strip()


def _is_name(prefix: str) -> bool:
    """One word, or a few of which the first and the last are not in lower case: "jdoe", "Ana de Wit (she/her)"."""
    words = ASIDE.sub("", prefix).split()
    if not 0 < len(words) <= MAX_NAME_WORDS or any(word.endswith(".") and len(word) > 5 for word in words[:-1]):
        return False
    return len(words) == 1 or not (words[0].islower() or words[-1].islower())


def turn_headings(lines: Sequence[str], known: Sequence[str]) -> dict[int, tuple[str, int]]:
    """Labels that have no colon, by the number of their line: each one's name, and where its line's speech starts."""
    matches = {number: found for number, line in enumerate(lines) if (found := _TURN_HEADING.fullmatch(line))}
    # After a single space, a time may have been said: "Departure Time 10:30".
    turns = Counter(match["name"] for match in matches.values() if match["gap"] != " " or _is_name(match["name"]))
    is_set_off = any(match["gap"] != " " for match in matches.values())
    takes_turns = len(turns) > 1 and turns.total() > len(turns) and 10 * turns.total() >= sum(map(bool, lines))
    if len(lines) > 1 and (is_set_off or takes_turns):
        return {number: (m["name"], len(lines[number])) for number, m in matches.items() if m["name"] in turns}
    # Brackets mostly hold sounds, so they hold names only beside one that is sure.
    bracketed = {number: found for number, line in enumerate(lines) if (found := _BRACKETED.match(line))}
    counts = Counter(match[1] for match in bracketed.values())
    sure = spellings_of(known, counts) | {m[1] for m in bracketed.values() if m[0][-1] != "]" or CODE.fullmatch(m[1])}
    names = sure | {name for name, count in counts.items() if sure and count > 1 and name[0].isupper()}
    return {number: (match[1], match.end()) for number, match in bracketed.items() if match[1] in names}


def title_lines(lines: Sequence[str], headings: dict[int, tuple[str, int]]) -> set[int]:
    """In a transcript with a heading above each turn: its title, its date, and the transcribing program's notes."""
    if not headings or headings[first := min(headings)][1] < len(lines[first]):
        return set()
    above = {number for number in range(first) if lines[number].strip() and lines[number].rstrip()[-1] not in ".?!。"}
    notes = {number for number, line in enumerate(lines) if _TRANSCRIBER.fullmatch(line.strip())}
    return notes | (above if len(above) <= MAX_TITLE_LINES else set())
