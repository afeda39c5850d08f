"""ELAN's annotation files. Most of their tiers describe the speech, as translations and glosses do."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from lxml.etree import _Element

from ...core.errors import UserError
from ...core.tables import Row, read_lines
from ..clip import CHECKED
from ..unchecked import DRAFT, Certainty, with_verdict
from .cues import Cue, Found
from .tiers import Tier, have_same_times, spoken_cues
from .xml_files import parse_xml

# Words in the name or type of a tier, with the markers of Toolbox, FLEx and SayMore.
_OTHER = re.compile(
    r"transl\w*|tradu\w*|übersetzung|free|lit|ft\w?|gloss\w*|gls|g[elnr]|mb|morph\w*|ps|pos|notes?|nt|comment\w*|ref"
    r"|segnum|title|paragraph|gest\w*|gaze|phones?|phonemes?|syllables?"
)
_SPOKEN = re.compile(r"txt?|text|transcri\w*|ortho?\w*|utterances?")
_IDENTIFIER = re.compile(r"\S*\d")
# The columns of drafts stand in dependent tiers of this type.
COLUMN_TYPE, COLUMN_TIERS = "column", (CHECKED, DRAFT, *Certainty._fields, "language", "channel", "recording")


def read_eaf(text: str, name: str) -> Found:
    """In each tree of tiers, the speech is the highest one that holds words and is not named as something else."""
    if (document := parse_xml(text)).tag != "ANNOTATION_DOCUMENT":
        raise UserError("is not an ELAN file")
    elements = {str(tier.get("TIER_ID")): tier for tier in document.iterfind("TIER")}
    types = {one.get("LINGUISTIC_TYPE_ID"): one for one in document.iterfind("LINGUISTIC_TYPE")}
    times, tiers = _times(document), dict[str, Tier]()
    cells = _pop_cells(elements)

    def depth(tier: str) -> int:
        return len(_ancestors(tier, elements))

    for tier in sorted(elements, key=depth):
        element, above = elements[tier], _ancestors(tier, elements)
        cues = _cues(element, times, cells)
        is_analysis = any(tiers[one].may_be_speech for one in above if one in tiers)
        is_analysis |= any(_is_symbolic(types.get(elements[one].get("LINGUISTIC_TYPE_REF"))) for one in (tier, *above))
        has_words = not all(_IDENTIFIER.fullmatch(cue.lines[0]) for cue in cues)
        tiers[tier] = Tier(tier, has_words and not is_analysis and not _is_named(element, _OTHER), cues)
    named = [tier for tier in tiers.values() if tier.may_be_speech and _is_named(elements[tier.name], _SPOKEN, 1)]
    for one in tiers.values():
        if not any(one is own for own in named) and any(have_same_times(one, own) for own in named):
            tiers[one.name] = one._replace(may_be_speech=False)
    return spoken_cues([*tiers.values()], name)


def linked_recording(path: Path) -> Path | None:
    """Return the recording that the file names, where it says that is, or else beside it."""
    with suppress(UserError, OSError, ValueError):
        for medium in _media(parse_xml("".join(read_lines(path)))):
            given = (medium.get(key, "") for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL"))
            urls = (form for url in given for form in (url, unquote(url)))
            places = [Path(url.removeprefix("file:").replace("\\", "/")) for url in urls if url]
            for place in (*places, *(Path(one.name) for one in places)):
                if (path.parent / place).is_file():
                    return path.parent / place
    return None


def _pop_cells(elements: dict[str, _Element]) -> dict[str, Row]:
    """Take out the tiers that hold the columns of drafts, and return their cells for each annotation."""
    cells: defaultdict[str, Row] = defaultdict(dict)
    for name, tier in [*elements.items()]:
        if (column := name.partition("@")[0]) in COLUMN_TIERS and tier.get("LINGUISTIC_TYPE_REF") == COLUMN_TYPE:
            for one in elements.pop(name).iter("REF_ANNOTATION"):
                cells[one.get("ANNOTATION_REF", "")][column] = one.findtext("ANNOTATION_VALUE", "").strip()
    return {annotation: {CHECKED: "", **row} for annotation, row in cells.items()}


def _media(document: _Element) -> list[_Element]:
    """Sound files first, as those are preferred to video."""
    return sorted(document.iterfind("HEADER/MEDIA_DESCRIPTOR"), key=lambda one: "audio" not in one.get("MIME_TYPE", ""))


def _ancestors(tier: str, elements: dict[str, _Element]) -> list[str]:
    above: list[str] = []
    while (tier := elements[tier].get("PARENT_REF", "")) in elements and tier not in above:
        above.append(tier)
    return above


def _is_named(tier: _Element, words: re.Pattern[str], parts: int = 2) -> bool:
    """Whether such a word is in its name, before any speaker's, or with two `parts` in its type's."""
    names = [tier.get(key, "").partition("@")[0] for key in ("TIER_ID", "LINGUISTIC_TYPE_REF")][:parts]
    return any(words.fullmatch(word) for word in re.findall(r"[^\W\d_]+", " ".join(names).lower()))


def _is_symbolic(kind: _Element | None) -> bool:
    """Whether its annotations are labels from a list, or parts of their parent that have no times."""
    is_part = kind is not None and kind.get("CONSTRAINTS") == "Symbolic_Subdivision"
    return is_part or (kind is not None and bool(kind.get("CONTROLLED_VOCABULARY_REF")))


def _times(document: _Element) -> dict[str, tuple[float, float]]:
    """Return the seconds of each annotation that has them, or whose parent has."""
    try:
        origin = int(next((one.get("TIME_ORIGIN", 0) for one in _media(document)), 0))
        given = ((slot.get("TIME_SLOT_ID"), slot.get("TIME_VALUE")) for slot in document.iter("TIME_SLOT"))
        slots = {slot: (int(value) + origin) / 1000 for slot, value in given if value}
    except ValueError as error:
        raise UserError(f"has a time that is not in whole milliseconds ({error})") from None
    times = {}
    for one in document.iter("ALIGNABLE_ANNOTATION"):
        if (first := one.get("TIME_SLOT_REF1")) in slots and (last := one.get("TIME_SLOT_REF2")) in slots:
            times[one.get("ANNOTATION_ID", "")] = slots[first], slots[last]
    parents = {one.get("ANNOTATION_ID", ""): one.get("ANNOTATION_REF", "") for one in document.iter("REF_ANNOTATION")}
    while known := [one for one, parent in parents.items() if parent in times]:
        times |= {one: times[parents.pop(one)] for one in known}
    return times


def _cues(tier: _Element, times: dict[str, tuple[float, float]], cells: dict[str, Row]) -> list[Cue]:
    """An annotation without times gets none to last, so that it is reported if it is speech."""
    speaker = tier.get("PARTICIPANT", "").strip() or tier.get("TIER_ID", "").partition("@")[2]
    # A letter or a number tells the speakers of one file apart, and a name those of the corpus.
    about = {"speaker": speaker} if len(speaker) > 1 and speaker.lower() != "unknown" else {}
    speakers, cues = (speaker,) if speaker else (), []
    for one in tier.iterfind("ANNOTATION/*"):
        if said := one.findtext("ANNOTATION_VALUE", "").strip():
            start, end = times.get(one.get("ANNOTATION_ID", ""), (0.0, 0.0))
            row = with_verdict({**cells.get(one.get("ANNOTATION_ID", ""), {}), "text": said})
            cues.append(Cue(one.sourceline or 0, start, end, [said], speakers, about | row))
    return cues
