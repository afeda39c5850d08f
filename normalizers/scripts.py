"""One spelling for words that a language may write in several scripts, or with marks that are optional."""

from collections.abc import Callable
from functools import cache

import regex

# Short vowels and cantillation, which most text leaves out. Tone marks and other diacritics are not among these.
_ARABIC_VOWELS = r"[\u0610-\u061a\u064b-\u0652\u0670\u06d6-\u06dc\u06df-\u06e4\u06e7\u06e8\u06ea-\u06ed]"
_HEBREW_POINTS = r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]"
_STRESS = r"(?<=[аеёиоуыэюяіїє])\u0301"
_OPTIONAL = regex.compile(f"{_ARABIC_VOWELS}|{_HEBREW_POINTS}|{_STRESS}")
SPELLED_WITH_MARKS = ("yi", "ks", "sd")  # Yiddish, Kashmiri and Sindhi tell words apart by these marks and letters

# Keyboards differ in these Arabic letters and digits, and writers often leave the hamza off an alef.
_SAME = dict(zip("أإٱیک" + "٠١٢٣٤٥٦٧٨٩" + "۰۱۲۳۴۵۶۷۸۹", "ااايك" + "0123456789" * 2, strict=True))
_PERSIAN = {"ي": "ی", "ی": "ی", "ك": "ک", "ک": "ک"}
_SERBIAN = "a b v g d đ e ž z i j k l lj m n nj o p r s t ć u f h c č dž š"
_BY_LANGUAGE = {
    "fa": _PERSIAN,
    "ur": _PERSIAN,
    "ps": _PERSIAN | {"ي": "ي"},  # Pashto tells the two forms of yeh apart
    "ru": {"ё": "е"},
    "sr": dict(zip("абвгдђежзијклљмнњопрстћуфхцчџш", _SERBIAN.split(), strict=True)),
}
_HAN, _KANA = regex.compile(r"\p{Han}"), regex.compile(r"[\p{Hiragana}\p{Katakana}]")


def respell(text: str, language: str) -> str:
    """For text in lower case. Chinese becomes simplified, and Serbian Latin."""
    if text.isascii() or language in SPELLED_WITH_MARKS:
        return text
    text = _OPTIONAL.sub("", text)
    if language != "ja" and _HAN.search(text) and not _KANA.search(text):
        text = _HAN.sub(lambda letter: _simplified(letter[0]), text)
    return text.translate(_letters(language))


@cache
def _letters(language: str) -> dict[int, str]:
    return str.maketrans(_SAME | _BY_LANGUAGE.get(language, {}))


@cache
def _simplified(letter: str) -> str:
    """A letter at a time, so that its neighbours, which a hypothesis may get wrong, do not change it."""
    convert = _converter()
    return convert(convert(letter))


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("tw2s").convert
    return convert
