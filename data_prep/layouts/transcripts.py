"""A transcript file as rows: one for each timed stretch, or one for all of its text."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.errors import UserError
from ...core.tables import Row, read_lines
from ...core.text import printed
from ..clip import LABEL_COLUMN, is_model_labelled
from ..problems import Problem, Removal
from ..speaker_labels import MAX_NAME_WORDS
from .atco2 import is_atco2, read_atco2
from .chat import BULLET_MARK, read_chat
from .cues import Cue, has_cues, has_timed_lines, read_cues, read_timed_lines
from .elan import read_eaf
from .textgrid import read_textgrid

READERS = {".textgrid": read_textgrid, ".eaf": read_eaf, ".cha": read_chat, ".xml": read_atco2}
# Of two transcripts with one name, the first is used.
SUFFIXES = tuple(dict.fromkeys([".textgrid", ".srt", ".vtt", ".txt", ".lab", ".docx", *READERS]))
OVERLAP = 0.3  # seconds by which a cue may run into the next, and both still be clips of their own


def is_transcript(path: Path) -> bool:
    return (suffix := path.suffix.lower()) in SUFFIXES and (suffix != ".xml" or (path.is_file() and is_atco2(path)))


def read_transcript(path: Path) -> list[tuple[int, Row] | Problem | Removal]:
    """Rows with their lines, and all of the file's text that is in none. The content tells the format, not the name."""
    suffix = path.suffix.lower()
    written = _docx_lines(path) if suffix == ".docx" else read_lines(path)
    kept = BULLET_MARK if suffix == ".cha" else "\n"
    lines = [kept.join(map(printed, line.split(kept))) for line in written]
    if suffix in READERS:
        found = list(READERS[suffix]("".join(lines), str(path)))
    elif has_timed_lines(lines):
        found = list(read_timed_lines(lines, str(path)))
    elif suffix in (".srt", ".vtt") or has_cues(lines):
        found = list(read_cues(lines, str(path)))
    else:
        return [(1, {"text": "".join(lines)})]
    if all(isinstance(one, Removal) for one in found) and (found or suffix != ".eaf"):  # an empty one awaits its text
        found.append(Problem(str(path), "unreadable transcript", "holds no timed text", broken=True))
    cues = [one for one in found if isinstance(one, Cue)]
    rows = [(group[0].line, _row(group)) for group in _overlapping(cues)]
    return [*rows, *(other for other in found if not isinstance(other, Cue))]


def _overlapping(cues: Sequence[Cue]) -> list[list[Cue]]:
    """Cues that share audio go together, as a label must hold all that is said in its clip."""
    groups: list[list[Cue]] = []
    reached = 0.0
    for cue in sorted(cues, key=lambda cue: cue.start):
        if not groups or reached - cue.start <= min(OVERLAP, (cue.end - cue.start) / 2) or cue.end <= cue.start:
            groups.append([])
            reached = 0.0
        groups[-1].append(cue)
        reached = max(reached, cue.end)
    return groups


def _row(cues: Sequence[Cue]) -> Row:
    end, people = max(cue.end for cue in cues), filter(None, (cue.columns.get("speaker") for cue in cues))
    return {
        **next((cue.columns for cue in cues if is_model_labelled(cue.columns)), cues[0].columns),
        "speaker": ", ".join(dict.fromkeys(people)),
        "text": "\n".join(line for cue in cues for line in cue.lines),
        "start": f"{cues[0].start:.6f}",
        "end": f"{end:.6f}" if end < math.inf else "",
        LABEL_COLUMN: ", ".join(dict.fromkeys(speaker for cue in cues for speaker in cue.speakers)),
    }


def _docx_lines(path: Path) -> list[str]:
    try:
        return "\n\n".join(_paragraphs(path)).splitlines(keepends=True)
    except Exception as error:  # python-docx passes on the errors of zipfile and lxml
        raise UserError(f"cannot be read as .docx ({error})") from error


def _paragraphs(path: Path) -> Iterator[str]:
    """With the text of tracked insertions, which python-docx leaves out of a paragraph's own."""
    import docx

    def text_of(paragraphs: Sequence[object]) -> str:
        runs = (p.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom)]") for p in paragraphs)  # type: ignore[attr-defined]
        return "\n".join("".join(run.text for run in own) for own in runs).strip()

    for block in docx.Document(str(path)).element.body.xpath(".//w:p[not(ancestor::w:tc or ancestor::w:p)] | .//w:tr"):
        if block.tag.endswith("}p"):
            yield text_of([block])
        elif cells := [text for cell in block.tc_lst if (text := text_of(cell.p_lst))]:
            # A time, a speaker and the text, side by side.
            yield " ".join([*map(_marked, cells[:-1]), cells[-1]])


def _marked(cell: str) -> str:
    """A cell before the text, as a plain transcript would write it: a time in brackets, a name with a colon."""
    if not any(map(str.isalpha, cell)):
        return f"[{cell}]"
    return f"{cell.rstrip(':')}:" if len(cell.split()) <= MAX_NAME_WORDS else cell
