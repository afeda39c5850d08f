"""Taking out of transcripts what nobody said. Every word stays in its label, or is listed as a removal."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import regex

from ..core.text import one_line
from .annotations import ANNOTATION, LEADING_CLOCK, has_time_stamps, may_be_speech
from .clip import LABEL_COLUMN, Clip
from .problems import Problem, Removal, Rows
from .speaker_labels import ROLE, Labels, find_labels, spellings_of, title_lines, turn_headings

GAP = "\ue000"  # stands where something was taken out, until the punctuation around it is tidied
_GAP_AT_START = regex.compile(rf"^\s*(?:{GAP}\s*(?:[,.;](?!\S))?\s*)+", regex.MULTILINE)
_GAP_BEFORE_MARK = regex.compile(rf"(?: *{GAP})+ *(?=[,.;!?](?!\S))")
_MAY_HOLD_MARKUP = regex.compile(r"[:：\[<{(*#♪♫]")
LISTED_NAMES = 10


@dataclass
class _Text:
    """A clip's transcript as it is worked on."""

    clip: Clip
    lines: list[str]
    headings: dict[int, str]  # labels that stood without a colon, by their line
    removals: list[Removal]

    def remove(self, line: int, kind: str, text: str) -> str:
        file, _, first = self.clip.origin.rpartition(":")
        origin = f"{file}:{int(first) + line}" if self.clip.is_long and first == "1" else self.clip.origin
        self.removals.append(Removal(origin, kind, text.strip()))
        return GAP

    def joined(self) -> str:
        """Only long clips keep their line breaks."""
        text = "\n".join(self.lines)
        if GAP in text:
            text = _GAP_AT_START.sub(lambda gap: "\n" * gap[0].count("\n"), text)
            text = regex.sub(rf" *(?:{GAP} *)+", " ", _GAP_BEFORE_MARK.sub("", text))
        return text.strip() if self.clip.is_long else one_line(text)


def lift_markup(
    clips: Sequence[Clip], labels: Sequence[str] | None, *, annotations: bool, known: Sequence[str] = ()
) -> Rows:
    """Labels go to the column `speaker_label`, as they are often roles and not people. A turn lasts until the next.

    With `labels=None`, they are found from the corpus. The `known` names are labels in any case.
    """
    marked = [bool(_MAY_HOLD_MARKUP.search(clip.text)) or LABEL_COLUMN in clip.columns for clip in clips]
    if not any(marked):
        return Rows([_with_text(c, c.text if c.is_long else one_line(c.text)) for c in clips], [], [])
    texts = [_Text(clip, clip.text.split("\n"), {}, []) for clip in clips]
    by_recording = defaultdict(list)
    for text in texts:
        by_recording[text.clip.audio, text.clip.channel].append(text)
    recordings = [sorted(own, key=lambda text: text.clip.start) for own in by_recording.values()]

    stamped = annotations and has_time_stamps([clip.text for clip in clips])
    for own in recordings:
        if labels is None or labels:
            _lift_headings(own, labels, known)
        if annotations:
            _lift_annotations(own, stamped=stamped or has_time_stamps(["\n".join(text.lines) for text in own]))
    everywhere = _find(texts, known, running=False)
    if labels is not None:
        everywhere = Labels(frozenset(labels).union(spellings_of(known, everywhere.sure)), given=True)
    for own in recordings:
        is_running = labels is None and (len(own) > 1 or len(own[0].lines) > 1 or own[0].clip.is_long)
        _lift_labels(own, everywhere | _find(own, known, running=True) if is_running else everywhere)
    return _rows(texts, warn_of_names=labels is None)


def _find(texts: Sequence[_Text], known: Sequence[str], *, running: bool) -> Labels:
    """The second line of a cue or a cell seldom starts a turn, so it does not count as a line without a label."""
    plain = (["\n".join(text.lines).replace(GAP, "")] if text.clip.is_long else _turn_lines(text) for text in texts)
    return find_labels([line for lines in plain for line in lines], known, running=running)


def _turn_lines(text: _Text) -> list[str]:
    lines = [line for line in (line.replace(GAP, "") for line in text.lines) if line.strip()]
    return lines[:1] + [line for line in lines[1:] if ":" in line or "：" in line]


def _lift_headings(texts: Sequence[_Text], labels: Sequence[str] | None, known: Sequence[str]) -> None:
    places = [(text, number) for text in texts for number in range(len(text.lines))]
    lines = [text.lines[number] for text, number in places]
    headings = turn_headings(lines, [*known, *(labels or ())])
    headings = {place: found for place, found in headings.items() if labels is None or found[0] in labels}
    if len(texts) > 1:  # a row that is all heading, such as "Runway Two  10:30", was said
        headings = {p: found for p, found in headings.items() if found[1] < len(lines[p]) or places[p][0].lines[1:]}
    for place, (name, end) in headings.items():
        text, number = places[place]
        text.headings[number] = name
        text.lines[number] = text.remove(number, "speaker label", lines[place][:end]) + lines[place][end:]
    for place in title_lines(lines, headings) if len(texts) == 1 else ():
        texts[0].lines[place] = texts[0].remove(place, "title", lines[place])


def _lift_annotations(texts: Sequence[_Text], *, stamped: bool) -> None:
    for text in texts:
        for number, line in enumerate(text.lines):
            if stamped and (clock := LEADING_CLOCK.match(line)):
                line = text.remove(number, "time stamp", clock[0]) + line[clock.end() :]
            for match in ANNOTATION.finditer(line):
                text.remove(number, "time stamp" if match["time_stamp"] else "annotation", match[0])
            text.lines[number] = ANNOTATION.sub(GAP, line)


def _lift_labels(texts: Sequence[_Text], labels: Labels) -> None:
    """From one recording's texts, in order."""
    turn: list[str] = []  # who may be speaking
    for text in texts:
        given = text.clip.columns.get(LABEL_COLUMN, "")
        turn, speaking = ([given], [given]) if given else (turn, [])
        for number, line in enumerate(text.lines):
            turn = [text.headings[number]] if number in text.headings else turn
            kept, reached = [], 0
            for match in labels.find(line.replace(GAP, " ")) if ":" in line or "：" in line else ():
                kept.append(line[reached : match.start()])
                speaking += turn if _has_words(kept[-1]) else []
                turn = [*turn, match[1]] if match[1] in labels.doubtful else [match[1]]
                speaking.append(match[1])
                text.remove(number, "speaker label", match[0].strip(" \t>-"))
                reached = match.end()
            speaking += turn if _has_words(line[reached:]) else []
            text.lines[number] = f"\n\n{GAP}".join([*kept, line[reached:]])
        if (names := ", ".join(dict.fromkeys(speaking))) != given:
            text.clip = replace(text.clip, columns={**text.clip.columns, LABEL_COLUMN: names})


def _rows(texts: Sequence[_Text], *, warn_of_names: bool) -> Rows:
    rows = Rows([], [], [removal for text in texts for removal in text.removals])
    for text in texts:
        if _has_words(joined := text.joined()) or not text.removals:
            rows.clips.append(_with_text(text.clip, joined))
        else:
            rows.problems.append(Problem(text.clip.origin, "only markup", "holds only markup, so it is not used"))
    labels = [one for one in rows.removals if one.kind == "speaker label" and one.text.endswith((":", "："))]
    labels = [one for one in labels if not ROLE.fullmatch(one.text.strip("[] :："))]
    if labels and warn_of_names:
        listed = ", ".join(islice(dict.fromkeys(one.text.strip("[] :：") for one in labels), LISTED_NAMES))
        message = f"took {listed} for speaker labels; if they are spoken, set data.speaker_labels"
        rows.problems.append(Problem(labels[0].origin, "speaker labels", message))
    if doubts := [one for one in rows.removals if one.kind == "annotation" and may_be_speech(one.text)]:
        advice = "remove the brackets if it is spoken"
        message = f"took {doubts[0].text} for an annotation, as {len(doubts)} in all; {advice}"
        rows.problems.append(Problem(doubts[0].origin, "words in brackets", message))
    return rows


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _with_text(clip: Clip, text: str) -> Clip:
    return clip if text == clip.text else replace(clip, text=text, sentences=())
