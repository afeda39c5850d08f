"""What transcribers write that nobody said: speaker labels, annotations and time stamps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import regex

from .clip import Clip
from .problems import Problem

_ROLES = regex.compile(
    r"CPT|CAPT|CAP|F/?O|PF|PM|PNF|PIC|CM[12]|ATCO?|TWR|CAM-?\d|RDO-?\d|[IB]\d?|Q|A|S\d+|P\d+"
    r"|(?i:(?:speaker|sprecher(?:in)?|spk|participant)[ _]?(?:\d+|[a-z])|interviewer(?:in)?|interviewee|interpreter"
    r"|captain|first officer|co-?pilot|pilot|controller|moderator)"
)
_PREFIX = regex.compile(
    r"(?:^[ \t>-]*|(?<=[.!?,] +))"
    r"((?:(?:Mrs?|Ms|Dr|Prof)\. )?\p{Lu}[\w/'()-]*(?: [\p{Lu}\d(][\w/'()-]*){0,3}) ?[:：](?!\d)",
    regex.MULTILINE,
)
_SOUNDS = (
    r"inaudible|unintelligible|indistinct|crosstalk|laugh\w*|cough\w*|sighs?|applause|music|noise|silence|pause|static"
    r"|unverständlich|unv\.|lach\w*|hust\w*|räusper\w*|musik|geräusch\w*|\.+|\?+"
)
_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,-]\d+)?"
_ANNOTATION = regex.compile(
    rf"\[[^\[\]\n]{{1,60}}\]|</?[^\W\d][^<>\n]{{0,40}}>|\{{[^{{}}\n]{{1,40}}\}}|\(\([^()\n]{{0,60}}\)\)"
    rf"|\((?:{_SOUNDS}|{_CLOCK})(?:[ ,]+{_CLOCK})?\)|\*(?:{_SOUNDS})\*|#{_CLOCK}#|[♪♫]"
    rf"|^\d{{1,2}}:\d\d:\d\d(?:[.,]\d+)?:?|^{_CLOCK}$",
    regex.IGNORECASE | regex.MULTILINE,
)
LABELLED_LINES = 0.5  # the share of lines with a prefix, from which a corpus counts as labelled
MIN_TURNS = 3  # that an unknown prefix has on average, if it is a name and not a checklist's item


def lift_markup(
    clips: Sequence[Clip], labels: Sequence[str] | None, *, annotations: bool
) -> tuple[list[Clip], list[Problem]]:
    """Take markup out of the text. Labels go to the column `speaker_label`: they are often roles, not people.

    With `labels=None`, they are found from the corpus. Only long clips keep their line breaks.
    """
    texts = [_ANNOTATION.sub(" ", clip.text) if annotations else clip.text for clip in clips]
    labels = _find_labels(texts) if labels is None else labels
    label = regex.compile(r"(?:^[ \t>-]*|(?<=\s))(\L<labels>) ?[:：](?!\d)", regex.MULTILINE, labels=labels)
    lifted, problems = [], []
    for clip, text in zip(clips, texts, strict=True):
        if labels and (found := label.findall(text)):
            columns = {**clip.columns, "speaker_label": ", ".join(dict.fromkeys(found))}
            clip, text = replace(clip, columns=columns), label.sub("\n\n", text)
        if text != clip.text:
            text = regex.sub(r" +(?=[,.;!?](?:\s|$))", "", text).lstrip(" ,.;\n")
            if not any(map(str.isalnum, text)):
                problems.append(Problem(clip.origin, "only markup", "holds only an annotation, so it is not used"))
                continue
        text = text.strip() if clip.is_long else " ".join(text.split())
        lifted.append(clip if text == clip.text else replace(clip, text=text, sentences=()))
    if unusual := [name for name in labels if not _ROLES.fullmatch(name)]:
        first = next((clip.origin for clip in lifted if "speaker_label" in clip.columns), "data.speaker_labels")
        message = f"took {', '.join(unusual[:10])} for speaker labels; if they are spoken, set data.speaker_labels"
        problems.append(Problem(first, "speaker labels", message))
    return lifted, problems


def _find_labels(texts: Sequence[str]) -> list[str]:
    prefixes = Counter(prefix for text in texts if ":" in text or "：" in text for prefix in _PREFIX.findall(text))
    if not prefixes:
        return []
    # A turn may run over several lines, so paragraphs are counted where a text has them.
    lines = sum(len(regex.findall(r"\n\s*\n" if "\n\n" in text else r"\n", text.strip())) + 1 for text in texts)
    labelled = prefixes.total() >= max(LABELLED_LINES * lines, MIN_TURNS * len(prefixes))
    return [prefix for prefix in prefixes if labelled or _ROLES.fullmatch(prefix)]
