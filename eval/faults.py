"""Faults that an error rate hides: loops, invented text, translation and missed terms."""

from collections import Counter
from collections.abc import Sequence

import regex

from ..core.detection import DETECTABLE, detect_languages
from ..core.text import UNSPACED, cut_loops
from .counts import normalize_all
from .scoring import Aligned, Record, Scorer, System

TRANSLATED_WER = 0.5  # a clip that is mostly right was not translated, whatever it reads like
_PIECE = regex.compile(rf"{UNSPACED}|(?:(?!{UNSPACED})\S)+")


def share(count: int, total: int) -> Record:
    return {"count": count, "of": total, "rate": count / total if total else None}


def find_faults(scorer: Scorer, system: System, aligned: Aligned, normalizer: str, terms: Sequence[str]) -> Record:
    """How often each fault occurs, among the clips or terms where it could."""
    clips = scorer.clips
    loops = sum(
        (cut or cut_loops(text) != text) and cut_loops(clip.text) == clip.text
        for clip, text, cut in zip(clips, system.hypotheses, system.looped, strict=True)
    )
    on_silence = [text for reference, text in zip(aligned.references, aligned.hypotheses, strict=True) if not reference]
    said, found = count_terms(scorer, aligned, normalizer, terms)
    return {
        "loops": share(loops, len(clips)),
        "text_on_silence": share(sum(map(bool, on_silence)), len(on_silence)),
        "translation": _translations(scorer, system, aligned),
        "vocabulary_recall": share(found.total(), said.total()),
    }


def count_terms(
    scorer: Scorer, aligned: Aligned, normalizer: str, terms: Sequence[str]
) -> tuple[Counter[str], Counter[str]]:
    """How often each term is in the references, and how many of those the same clip's hypothesis has."""
    said: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for language, rows in scorer.by_language().items() if terms else ():
        if language == "all":
            continue
        plain = normalize_all(terms, [language] * len(terms), normalizer, scorer.rules)
        names = {tuple(_PIECE.findall(text)): term for text, term in zip(plain, terms, strict=True) if text}
        sizes = set(map(len, names))
        for row in rows:
            if in_reference := _occurrences(aligned.references[row], names, sizes):
                said.update(in_reference)
                found.update(in_reference & _occurrences(aligned.hypotheses[row], names, sizes))
    return said, found


def _occurrences(text: str, names: dict[tuple[str, ...], str], sizes: set[int]) -> Counter[str]:
    pieces = tuple(_PIECE.findall(text))
    runs = (pieces[first : first + size] for size in sizes for first in range(len(pieces) - size + 1))
    return Counter(names[run] for run in runs if run in names)


def _translations(scorer: Scorer, system: System, aligned: Aligned) -> Record:
    """Clips whose reference reads as their language, and whose hypothesis as English or another of the corpus's."""
    candidates = sorted({"en", *scorer.languages} & DETECTABLE.keys())
    if len(candidates) < 2:
        return share(0, 0)
    words = aligned.counts["wer"]
    rows = [row for row, language in enumerate(scorer.languages) if language in candidates and words.lengths[row]]
    errors = words.errors
    suspects = [row for row in rows if errors[row] >= TRANSLATED_WER * words.lengths[row]]
    spoken = detect_languages([scorer.clips[row].text for row in suspects], candidates)
    written = detect_languages([system.hypotheses[row] for row in suspects], candidates)
    translated = sum(
        reference == scorer.languages[row] and hypothesis not in (None, reference)
        for row, reference, hypothesis in zip(suspects, spoken, written, strict=True)
    )
    return share(translated, len(rows))
