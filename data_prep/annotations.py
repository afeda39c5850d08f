"""What transcribers write beside the speech: notes on sounds, and time stamps."""

from collections.abc import Sequence

import regex

SOUNDS = (
    r"inaudible|unintelligible|indistinct|crosstalk|laugh\w*|cough\w*|sighs?|applause|music|noise|silence|pause|static"
    r"|unverständlich|unv\.|lach\w*|hust\w*|räusper\w*|musik|geräusch\w*|\.+|\?+"
)
CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,-]\d+)?"
_FULL_CLOCK = r"\d{1,2}:\d\d:\d\d(?:[.,]\d+)?"
_TAG = rf"""</?[^\W\d][\w.:-]*(?: [\w-]+=(?:"[^"<>]*"|[^\s<>]+))* ?/?>|<(?:\w+ )*(?:{SOUNDS})(?: \w+)*>"""
ANNOTATION = regex.compile(
    rf"(?P<time_stamp>[(\[]{CLOCK}[)\]]|#{CLOCK}#)"
    rf"|\[[^\[\]\n]{{1,60}}\]|{_TAG}|\{{[^{{}}\n]{{1,40}}\}}|\(\([^()\n]{{0,60}}\)\)"
    rf"|\((?:{SOUNDS})(?:[ ,]+{CLOCK})?\)|\*(?:{SOUNDS})\*|[♪♫]",
    regex.IGNORECASE,
)
_SOUND = regex.compile(rf"(?<!\w)(?:{SOUNDS})(?!\w)", regex.IGNORECASE)
_WORDS_IN_BRACKETS = regex.compile(r"[\[{]\p{L}+(?: \p{L}+)+[\]}]")
LEADING_CLOCK = regex.compile(rf"^[ \t]*({_FULL_CLOCK}(?![\w.,])|{CLOCK}(?=[ \t]*$|\t)):?", regex.MULTILINE)


def may_be_speech(annotation: str) -> bool:
    """Whether it is several words in brackets, of which none names a sound."""
    return bool(_WORDS_IN_BRACKETS.fullmatch(annotation)) and not _SOUND.search(annotation)


def has_time_stamps(texts: Sequence[str]) -> bool:
    """Whether the clocks that start lines of these texts are stamps. A lone one is a time that someone said."""
    clocks = [clock for text in texts if ":" in text for clock in LEADING_CLOCK.findall(text)]
    if not any(map(str.isalpha, "".join(texts))) or not clocks:
        return False
    if all(clock.startswith(("00:", "0:")) and clock.count(":") == 2 for clock in clocks):
        return True
    parts = [[int(part) for part in regex.findall(r"\d+", clock)] for clock in clocks]
    in_order = parts == sorted(parts, key=lambda numbers: (len(numbers), numbers))
    return len(clocks) > 1 and in_order and 2 * len(clocks) >= len(texts)
