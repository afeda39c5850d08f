"""English and German number words as digits, one token each.

Radio speech strings numbers together ("two seven zero, ten knots"), so digits are never added up or
stripped of zeros: each spoken number is written out, and what follows it starts another.
"""

import re
from functools import lru_cache

BREAK = ","  # stands for punctuation, which ends a number
HUNDRED, THOUSAND, MILLION = 100, 1_000, 1_000_000

_ENGLISH = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million"
)
_GERMAN = (
    "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn "
    "siebzehn achtzehn neunzehn zwanzig dreissig vierzig fünfzig sechzig siebzig achtzig neunzig hundert tausend "
    "millionen"
)
_VALUES = [*range(20), *range(20, 100, 10), HUNDRED, THOUSAND, MILLION]
_GERMAN_VALUES = dict(zip(_GERMAN.split(), _VALUES, strict=True)) | {"zwo": 2}
_GERMAN_VALUES |= {word.replace("ü", "ue").replace("ö", "oe"): value for word, value in _GERMAN_VALUES.items()}
_WORD_VALUES = {
    **dict(zip(_ENGLISH.split(), _VALUES, strict=True)),
    **{"wun": 1, "tree": 3, "fower": 4, "fife": 5, "niner": 9, "tousand": THOUSAND},  # as ICAO has them said
    **_GERMAN_VALUES,
}
_GERMAN_PARTS = _GERMAN_VALUES | {"ein": 1}
_GERMAN_PART = re.compile("|".join(sorted([*_GERMAN_PARTS, "und"], key=len, reverse=True)))
_REPEATS = {"double": 2, "triple": 3, "treble": 3, "doppel": 2}
_ARTICLES = {"a", "ein", "eine"}  # one, before a hundred or a thousand
_LINKS = {"and", "und"}
_MODIFIERS = {"oh", *_REPEATS, *_ARTICLES}

Item = int | str  # a number word's value, or any other word


@lru_cache(maxsize=2**16)
def _items(word: str) -> tuple[Item, ...]:
    """The values in a word: German writes "zweitausendfünfhundert" as one."""
    if word in _WORD_VALUES:
        return (_WORD_VALUES[word],)
    parts = _GERMAN_PART.findall(word)
    if len(parts) < 2 or "".join(parts) != word or "und" in (parts[0], parts[-1]) or parts[-1] == "ein":
        return (word,)
    values: list[int] = []
    for before, part in zip(["", *parts], parts, strict=False):
        if part == "und":
            continue
        value = _GERMAN_PARTS[part]
        if before == "und" and values[-1] < 10 and 20 <= value < HUNDRED:
            values[-1] += value
        else:
            values.append(value)
    return tuple(values)


def is_number(word: str) -> bool:
    """Whether a word holds a digit, or is a number."""
    return any(map(str.isdecimal, word)) or isinstance(_items(word)[0], int)


def is_in_number(word: str) -> bool:
    """Whether the word can be part of a number that a following word changes."""
    return word.isdecimal() or word in _MODIFIERS or word in _LINKS or isinstance(_items(word)[0], int)


def to_digits(words: list[str]) -> list[str]:
    """The words with every number, spoken or written, as single digits, and with no BREAK."""
    items = [item for word in words for item in _items(word)]
    if not _MODIFIERS.isdisjoint(words):
        items = _resolve_modifiers(items)
    result: list[str] = []
    index = 0
    while index < len(items):
        item = items[index]
        if isinstance(item, int) or (item.isdecimal() and _scale_at(items, index + 1)):
            digits, index = _read_number(items, index)
            result += digits
            continue
        if item.isdecimal():
            result += item
        elif item != BREAK:
            result.append(item)
        index += 1
    return result


def _value_at(items: list[Item], index: int) -> int:
    """The value there, or -1."""
    item = items[index] if 0 <= index < len(items) else ""
    return item if isinstance(item, int) else -1


def _scale_at(items: list[Item], index: int) -> int:
    value = _value_at(items, index)
    return value if value >= HUNDRED else 0


def _resolve_modifiers(items: list[Item]) -> list[Item]:
    """Read "oh", "double" and "a" as parts of a number, where number words stand beside them."""
    resolved: list[Item] = []
    for index, item in enumerate(items):
        following = _value_at(items, index + 1)
        next_is_oh = items[index + 1 : index + 2] == ["oh"]
        in_number = _value_at(resolved, len(resolved) - 1) >= 0
        if item == "oh" and (in_number or 0 <= following < 10 or (next_is_oh and _value_at(items, index + 2) >= 0)):
            resolved.append(0)
        elif item in _REPEATS and (0 <= following < 10 or next_is_oh):
            resolved += [max(following, 0)] * (_REPEATS[str(item)] - 1)
        elif item in _ARTICLES and following >= HUNDRED:
            resolved.append(1)
        else:
            resolved.append(item)
    return resolved


def _links(items: list[Item], index: int, scale: int) -> bool:
    """Whether the item joins a number's parts: "and", or the comma in "four thousand, five hundred feet"."""
    following = items[index : index + 4]
    if scale == THOUSAND and following[:1] == [BREAK] and following[2:3] == [HUNDRED]:
        return following[3:] in ([], [BREAK], ["feet"], ["ft"], ["fuss"])
    return bool(following) and following[0] in _LINKS


def _read_small(items: list[Item], index: int) -> tuple[int, int]:
    """A number under a hundred, and the index after it."""
    value, unit = _value_at(items, index), _value_at(items, index + 1)
    if value >= 20 and value % 10 == 0 and 1 <= unit <= 9:
        return value + unit, index + 2
    return value, index + 1


def _read_number(items: list[Item], index: int, below: int = MILLION * 10) -> tuple[str, int]:
    """The digits of the number that starts at the index, with no scale from `below` up, and the index after it."""
    if _scale_at(items, index):
        digits = "1"
    elif isinstance(written := items[index], str):
        digits, index = written, index + 1
    else:
        value, index = _read_small(items, index)
        digits = str(value)
    last = 0
    while last < (scale := _scale_at(items, index)) < below:
        # Text, not arithmetic: "one zero thousand" is a 1, then a 0 with three more.
        zeros, index, last = len(str(scale)) - 1, index + 1, scale
        start = index + _links(items, index, scale)
        rest = ""
        if 0 < _value_at(items, start) < scale:
            rest, end = _read_number(items, start, scale)
            # "four thousand two five zero" and "one thousand two thousand" are two numbers each.
            starts_another = (len(rest) == 1 and 0 <= _value_at(items, end) < 10) or _scale_at(items, end) == scale
            rest, index = ("", index) if starts_another or len(rest) > zeros else (rest, end)
        digits += rest.zfill(zeros)
    return digits, index
