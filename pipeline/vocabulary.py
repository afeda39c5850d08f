"""A domain's terms: read from a file, and given to Whisper as a prompt."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import regex

from ..core.errors import UserError
from ..core.languages import language_code
from ..core.progress import note
from ..core.tokens import Tokens

PROMPT_TOKENS = 160  # the longest prompt in training
MAX_TERMS, MAX_TERM_LENGTH = 20_000, 200
HEADERS = {
    "term": ("term", "terms"),
    "language": ("language", "lang"),
    "variants": ("variants", "variant", "synonyms"),
    "pronunciation": ("pronunciation", "say"),
    "article": ("article",),
    "slot": ("slot", "slots"),
}


@dataclass(frozen=True)
class Term:
    text: str
    language: str = ""  # or any
    variants: tuple[str, ...] = ()  # other spellings and names that count as the term
    pronunciation: str = ""  # spelled so that a synthetic voice says it right
    article: str = ""
    slot: str = ""  # the part of a command that it is a value of

    @property
    def spellings(self) -> tuple[str, ...]:
        return self.text, *self.variants


def slot_names(terms: Sequence[Term]) -> list[str]:
    return list(dict.fromkeys(term.slot for term in terms if term.slot))


def read_terms(path: Path | None) -> list[Term]:
    """Read a table of terms, or a text file with one on each line. Without a path, there are none."""
    if path is None:
        return []
    terms: dict[tuple[str, str], Term] = {}
    slots: dict[str, str] = {}  # each one's first spelling, as "Size" and "size" are one
    for number, row in _rows(path):
        row = {name: " ".join(unicodedata.normalize("NFC", cell).split()) for name, cell in row.items()}
        try:
            term = _term(row)
            term = replace(term, slot=slots.setdefault(term.slot.casefold(), term.slot))
        except UserError as error:
            raise UserError(f"{path}:{number}: {error}") from None
        first = terms.setdefault(key := (term.text.casefold(), term.language), term)
        if first.slot and term.slot and first.slot != term.slot:
            advice = 'Give each its own words, such as "from Rome" and "to Rome".'
            raise UserError(f"{path}:{number}: {term.text!r} is in the slots {first.slot} and {term.slot}. {advice}")
        variants = tuple(dict.fromkeys(first.variants + term.variants))
        terms[key] = replace(first, variants=variants, slot=first.slot or term.slot)
        if len(terms) > MAX_TERMS:
            raise UserError(f"The vocabulary {path} has more terms than the limit, {MAX_TERMS:,}.")
    if not terms:
        raise UserError(f"The vocabulary {path} has no terms. Write one on each line.")
    return list(terms.values())


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    # Imported here, as it takes a tenth of the time that one clip takes from the command line.
    from ..core.tables import TABLE_SUFFIXES, Columns, read_lines, read_table

    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_table(path, Columns(HEADERS, ["term"], " Or save it as .txt, with one term on each line."))
    lines = enumerate(read_lines(path), 1)
    return ((number, {"term": line}) for number, line in lines if line.strip() and not line.startswith("#"))


def _term(row: dict[str, str]) -> Term:
    variants = tuple(filter(None, regex.split(r" ?(?:[|;]|, ) ?", row.get("variants", ""))))
    for text in (row["term"], *variants):
        if not regex.search(r"\w", text):
            raise UserError(f"the term {text!r} has no letter or digit.")
        if len(text) > MAX_TERM_LENGTH:
            raise UserError(f"a term has at most {MAX_TERM_LENGTH} characters. Write one on each line.")
    language = language_code(row["language"]) if row.get("language") else ""
    return Term(
        row["term"], language, variants, row.get("pronunciation", ""), row.get("article", ""), row.get("slot", "")
    )


def names(terms: Sequence[Term]) -> list[str]:
    return list(dict.fromkeys(term.text for term in terms))


def spoken_in(terms: Sequence[Term], language: str) -> list[Term]:
    """Return a language's terms, or all if it has none of its own: crews say English terms in German."""
    return [term for term in terms if term.language in ("", language)] or list(terms)


def _prompt_tokens(text: str, tokens: Tokens) -> list[int]:
    """Whatever is spelled like a special token is left out of a prompt."""
    return [token for token in tokens.encode(text) if token < tokens.special.eot]


def prompt_of_text(text: str, tokens: Tokens) -> tuple[int, ...]:
    """Return the prompt's tokens, with as much of the text's end as fits."""
    prompt = _prompt_tokens(text.strip(), tokens)[-PROMPT_TOKENS:]
    return (tokens.special.sot_prev, *prompt) if prompt else ()


def prompt_of(vocabulary: Sequence[Term], tokens: Tokens) -> tuple[int, ...]:
    """Return the prompt's tokens, with as many of the first terms as fit."""
    prompt: list[int] = []
    terms = names(vocabulary)
    for count, term in enumerate(terms):
        more = _prompt_tokens(term, tokens)
        more = [*tokens.special.encode(","), *more] if prompt else more
        if len(prompt) + len(more) > PROMPT_TOKENS:
            note(f"Only the first {count} of {len(terms)} vocabulary terms fit in the prompt.")
            break
        prompt += more
    return (tokens.special.sot_prev, *prompt) if prompt else ()
