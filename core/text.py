"""Text utilities that several packages share: letter case, scripts, words, speaking rate and loops."""

import re
import unicodedata

import regex

# Scripts that put no spaces between words, for the `regex` package.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_WIDE_MARK = r"[，。！？、；：]"
_CJK = rf"(?:[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ー]|{_WIDE_MARK})"
# Before a space; after a wide punctuation mark; and before a letter of an unspaced script, unless it is a Thai or Lao
# consonant after the vowel that is written first, or one that is stacked under another.
_WORD_EDGE = regex.compile(
    rf"(?= )|(?<={_WIDE_MARK})(?=[\w\p{{Ps}}\p{{Pi}}])(?!\p{{M}})"
    rf"|(?<={UNSPACED})(?<![เ-ไເ-ໄ\u17d2\u1039])(?={UNSPACED})(?=\p{{L}})(?![ะาำๆະາຳ])"
)
_CJK_LINE_BREAK = regex.compile(rf"(?<={_CJK})[ \t]*\n\s*(?={_CJK})")
_UNPRINTED = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\xad\ue000\ufeff]")  # colour codes, controls and the like
_ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u202f]")

# Abbreviations whose full stop seldom ends a sentence, without it.
ABBREVIATION = r"Mrs?|Ms|Dr|Prof|St|Sr|Sra|Hr|Fr|Nr|bzw|ca|vs|e\.g|i\.e|z\.B"

QUICK_SPEECH, IMPOSSIBLE_SPEECH = 20, 35  # characters a second

_DOTLESS_I = str.maketrans({"I": "ı", "İ": "i"})
# A phrase said eight times running, or a few characters twenty times. People repeat less: "mayday" three
# times, "zero" four times in a squawk.
_LOOP = re.compile(r"(.{1,3}?)\1{19,}|(.{4,80}?)\2{7,}", re.DOTALL)


def lower(text: str, language: str) -> str:
    """Lower case. Turkish and Azerbaijani pair I with ı, and İ with i."""
    return (text.translate(_DOTLESS_I) if language in ("tr", "az") else text.replace("İ", "i")).lower()


def capitalized(word: str, language: str) -> str:
    """Return a word, which may follow a space, with its first letter as a capital. "iPhone" has its own, and stays."""
    if word != word.lower():
        return word
    space, letters = word[: word.startswith(" ")], word.removeprefix(" ")
    return space + ("İ" if letters[:1] == "i" and language in ("tr", "az") else letters[:1].title()) + letters[1:]


def printed(text: str) -> str:
    """Return the text as a reader sees it: in NFC, with plain spaces, and without invisible characters."""
    return unicodedata.normalize("NFC", _ODD_SPACE.sub(" ", _UNPRINTED.sub("", text)))


def one_line(text: str) -> str:
    """Return the text with single spaces. A line break within Chinese or Japanese is dropped instead."""
    return " ".join((text if text.isascii() else _CJK_LINE_BREAK.sub("", text)).split())


def spaced_words(text: str) -> list[str]:
    """The units at which a text may be cut: words, or in unspaced scripts letters. Each keeps the space before it.

    Joined, they are " " and `one_line(text)`.
    """
    line = one_line(text)
    return [f" {word}" for word in line.split()] if line.isascii() else _WORD_EDGE.split(f" {line}")[1:]


def too_fast(text: str, seconds: float) -> bool:
    """Whether nobody could say the text in the time."""
    return len(text) > IMPOSSIBLE_SPEECH * seconds + 10


def cut_loops(text: str) -> str:
    """Return the text with each runaway repetition reduced to one occurrence."""
    words = text.split()
    if len(words) - len(set(words)) < 5 and max(map(len, words), default=0) < 20:
        return text  # the usual case, which the search is slow to rule out
    return _LOOP.sub(lambda loop: loop[1] or loop[2], text)
