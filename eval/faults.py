"""Faults that an error rate hides: loops, hallucination, translation and missed terms."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import regex

from ..core.detection import DETECTABLE, detect_languages
from ..core.text import UNSPACED, cut_loops
from ..pipeline.vocabulary import Term
from .counts import normalize_all
from .schema import Record
from .scoring import Aligned, Scorer, System

TRANSLATED_WER = 0.5  # a clip that is mostly right was not translated, whatever it reads like
_PIECE = regex.compile(rf"{UNSPACED}|(?:(?!{UNSPACED})\S)+")


def share(count: int, total: int) -> Record:
    return {"count": count, "of": total, "rate": count / total if total else None}


def find_faults(scorer: Scorer, system: System, aligned: Aligned, normalizer: str, terms: Sequence[Term]) -> Record:
    """How often each fault occurs, among the clips or terms where it could."""
    clips = scorer.clips
    rows = zip(clips, system.hypotheses, system.looped, strict=True)
    loops = sum((cut or cut_loops(text) != text) and cut_loops(clip.text) == clip.text for clip, text, cut in rows)
    on_silence = [text for reference, text in zip(aligned.references, aligned.hypotheses, strict=True) if not reference]
    said, found = count_terms(scorer, aligned, normalizer, terms)
    return {
        "loops": share(loops, len(clips)),
        "text_on_silence": share(sum(map(bool, on_silence)), len(on_silence)),
        "untranscribed": share(sum(map(bool, system.untranscribed)), sum(clip.is_long for clip in clips)),
        "translation": _translations(scorer, system, aligned),
        "vocabulary_recall": share(found.total(), said.total()),
    }


def count_terms(
    scorer: Scorer, aligned: Aligned, normalizer: str, terms: Sequence[Term]
) -> tuple[Counter[str], Counter[str]]:
    """How often each term is in the references, and how many of those the same clip's hypothesis has.

    A variant counts as its term.
    """
    spellings = [(spelling, term.text) for term in terms for spelling in term.spellings]
    said: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for language, rows in scorer.by_language().items() if terms else ():
        if language == "all":
            continue
        plain = normalize_all([text for text, _ in spellings], [language] * len(spellings), normalizer, scorer.rules)
        names = {tuple(_PIECE.findall(text)): term for text, (_, term) in zip(plain, spellings, strict=True) if text}
        sizes = set(map(len, names))
        for row in rows:
            if in_reference := _occurrences(aligned.references[row], names, sizes):
                said.update(in_reference)
                found.update(in_reference & _occurrences(aligned.hypotheses[row], names, sizes))
    return said, found


def _occurrences(text: str, names: dict[tuple[str, ...], str], sizes: set[int]) -> Counter[str]:
    """A variant that lies within another spelling of its term does not count again."""
    pieces, found, reached = tuple(_PIECE.findall(text)), Counter[str](), dict[str, int]()
    for first, size in product(range(len(pieces)), sorted(sizes, reverse=True)):
        term = names.get(run := pieces[first : first + size])
        if term and len(run) == size and first >= reached.get(term, 0):
            found[term] += 1
            reached[term] = first + size
    return found


def _translations(scorer: Scorer, system: System, aligned: Aligned) -> Record:
    """Count the clips whose hypothesis reads as English or another corpus language, and the reference does not."""
    candidates = sorted({"en", *scorer.languages} & DETECTABLE.keys())
    if len(candidates) < 2:
        return share(0, 0)
    words = aligned.counts["wer"]
    rows = [row for row, language in enumerate(scorer.languages) if language in candidates and words.lengths[row]]
    errors = words.errors
    suspects = [row for row in rows if errors[row] >= TRANSLATED_WER * words.lengths[row]]
    spoken = detect_languages([scorer.clips[row].text for row in suspects], candidates)
    written = detect_languages([system.hypotheses[row] for row in suspects], candidates)
    detected = zip(suspects, spoken, written, strict=True)
    translated = sum(said == scorer.languages[row] and given not in (None, said) for row, said, given in detected)
    return share(translated, len(rows))
