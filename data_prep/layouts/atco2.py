"""ATCO2's transcripts (Zuluaga-Gomez et al., 2022): XML with a segment for each transmission."""

import re
from pathlib import Path

from ...core.errors import UserError
from ...core.tables import read_opening
from ..problems import Removal
from .cues import Cue, Found
from .xml_files import parse_xml

_ENTITY = re.compile(r"\[/?#\w+\]")  # marks a call sign, a command or a value
_NOT_ENGLISH, _NOT_ENGLISH_END = r"\[NE\b[^\]]*\]", r"\[[/\\]NE\b[^\]]*\]"
_FOREIGN = re.compile(rf"{_NOT_ENGLISH}((?!{_NOT_ENGLISH_END}).)*({_NOT_ENGLISH_END})?", re.IGNORECASE)
_PRONOUNCED = re.compile(r"[^\s()]*[^\s_(]\(([^()]*)\)")  # as in "04R(zero four right)"


def is_atco2(path: Path) -> bool:
    """Cameras and recorders also write XML beside their files."""
    return b"<segment>" in read_opening(path)


def read_atco2(text: str, name: str) -> Found:
    """A greeting in another language stays in its English transmission. Events, such as [hes], are removed later."""
    for segment in parse_xml(text).iter("segment"):
        line, tagged = segment.sourceline or 0, " ".join(_ENTITY.sub(" ", segment.findtext("text", "")).split())
        try:
            start, end = (float(segment.findtext(edge, "").replace(",", ".")) for edge in ("start", "end"))
        except ValueError:
            raise UserError(f"the segment at line {line} needs a start and an end in seconds") from None
        said = _PRONOUNCED.sub(r"\1", re.sub(f"(?i){_NOT_ENGLISH}|{_NOT_ENGLISH_END}", " ", tagged)).replace("_", " ")
        speaker = segment.findtext("speaker_label", "").strip() or segment.findtext("speaker", "").strip()
        if _FOREIGN.fullmatch(tagged):
            yield Removal(f"{name}:{line}", "other language", tagged)
        elif said.strip():
            yield Cue(line, start, end, [" ".join(said.split())], (speaker,) if speaker else (), {"language": "en"})
