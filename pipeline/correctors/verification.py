"""What the language model is asked about the terms that the spotter is unsure of."""

from collections.abc import Mapping

from rapidfuzz import fuzz

INSTRUCTION = "Each line has words from speech recognition, a term, and its score. Was the term said?\n\n"
YES, NO = "yes", "no"
# The spotter's log-odds between which the language model can change the answer, and how many terms it is asked about.
LEAST_ODDS, MOST_ODDS, ASKED_TERMS = -3.0, 5.0, 2


def questions_about(text: str, log_odds: Mapping[str, float]) -> dict[str, str]:
    """Return a question for each term in doubt. Its score is a digit."""
    likeliest = sorted(log_odds.items(), key=lambda item: -item[1])[:ASKED_TERMS]
    return {
        term: f"{_words_like(term, text)} | {term} | {int(odds - LEAST_ODDS)}"
        for term, odds in likeliest
        if LEAST_ODDS <= odds < MOST_ODDS
    }


def _words_like(term: str, text: str) -> str:
    """Return the words that are spelled most like the term. From whole texts, the model would learn the carriers."""
    found = fuzz.partial_ratio_alignment(term, text, processor=str.lower)
    start, end = (found.dest_start, found.dest_end) if found else (0, len(text))
    return text[text.rfind(" ", 0, start + 1) + 1 : end] + text[end:].partition(" ")[0]
