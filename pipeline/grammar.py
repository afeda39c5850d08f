"""A grammar of phrase templates, whose sentences feed both synthesis and the beam search."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

from ..core.errors import UserError, suggest
from ..core.yaml_files import load_yaml
from .vocabulary import Term, spoken_in

SLOT = re.compile(r"\{(?P<again>=)?(?P<name>\w[\w -]*)\}")
MAX_DEPTH = 20
LEAST_SAMPLE, MOST_SAMPLE, DRAWS_AN_OPTION = 10_000, 200_000, 40

Options = Annotated[list[str], Field(min_length=1)]


@dataclass(frozen=True)
class Sentence:
    scenario: str
    text: str
    language: str  # that of most of its words
    speech: tuple[tuple[str, str], ...]  # each stretch's language, and its text as a voice should read it


class Phrases(BaseModel):
    """A file of templates; recipes/phrases/cockpit.yaml shows the form."""

    model_config = ConfigDict(extra="forbid")

    sentences: Annotated[dict[str, Annotated[dict[str, Options], Field(min_length=1)]], Field(min_length=1)]
    slots: dict[str, Options] = {}
    say: dict[str, dict[str, str]] = {}

    @classmethod
    def load(cls, path: Path) -> Self:
        return load_yaml(path, cls)

    def sample(self, terms: Sequence[Term] = ()) -> list[str]:
        """Return enough sentences to show which words follow each other, for an n-gram model."""
        options = len(terms) + sum(map(len, self.slots.values()))
        count = min(max(LEAST_SAMPLE, DRAWS_AN_OPTION * options), MOST_SAMPLE)
        return [sentence.text for sentence in islice(self.draw(random.Random(0), terms), count)]

    def draw(self, rng: random.Random, terms: Sequence[Term] = ()) -> Iterator[Sentence]:
        """Sentences without end, from templates chosen evenly. They may repeat.

        The vocabulary's slots serve those that the file lacks.
        """
        slots = cache(lambda language: _listed_slots(terms, language) | self.slots)
        templates = [
            (scenario, languages.split("+"), template)
            for scenario, by_language in self.sentences.items()
            for languages, options in by_language.items()
            for template in options
        ]
        while True:
            scenario, languages, template = rng.choice(templates)
            stretches = re.split(r"[\[\]]", fill(template, slots(languages[0]), rng))
            spans = [(languages[-(place % 2)], text) for place, text in enumerate(stretches)]
            words: Counter[str] = Counter()
            for language, text in spans:
                words[language] += len(re.findall(r"\w\S*", text))
            speech = tuple((language, self._said(text, language)) for language, text in spans if re.search(r"\w", text))
            yield Sentence(scenario, as_sentence("".join(stretches)), words.most_common(1)[0][0], speech)

    def _said(self, text: str, language: str) -> str:
        say = self.say.get(language, {})
        return re.sub(r"[\w-]+", lambda word: say.get(word[0], word[0]), text).lstrip(" ,")


def _listed_slots(terms: Sequence[Term], language: str) -> dict[str, list[str]]:
    slots = defaultdict[str, list[str]](list)
    for term in spoken_in(terms, language):
        if term.slot:
            slots[term.slot] += term.spellings
    return slots


def fill(template: str, slots: Mapping[str, Sequence[str]], rng: random.Random) -> str:
    given: dict[str, str] = {}  # what each slot last gave

    def filled(text: str, depth: int) -> str:
        if depth > MAX_DEPTH:
            raise UserError(f"A slot in the phrase {template!r} holds itself.")
        return SLOT.sub(lambda slot: option(slot["name"], bool(slot["again"]), depth), text)

    def option(name: str, again: bool, depth: int) -> str:
        if name not in slots:
            raise UserError(f"The phrases have no slot {{{name}}}.{suggest(name, slots)}")
        if not (again and name in given):
            given[name] = filled(rng.choice(slots[name]), depth + 1)
        return given[name]

    return re.sub(r" +(?=[ ,.?]|$)", "", filled(template, 0))  # an option may be empty


def as_sentence(text: str, *, capital: bool = True) -> str:
    starts = r"(^|[?!.] )(\w)" if capital else r"([?!.] )(\w)"
    text = re.sub(starts, lambda start: start[1] + start[2].upper(), text.strip())
    return text if text.endswith((".", "?", "!")) else f"{text}."
