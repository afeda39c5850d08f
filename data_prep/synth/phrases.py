"""Sentences from phrase templates."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ...core.errors import UserError, suggest
from ...core.tables import read_lines
from ...recipes.loader import parse_yaml

SLOT = re.compile(r"\{(\w+)\}")
MAX_DEPTH = 20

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

    def draw(self, rng: random.Random) -> Iterator[Sentence]:
        """Sentences without end, from templates chosen evenly. They may repeat."""
        templates = [
            (scenario, languages.split("+"), template)
            for scenario, by_language in self.sentences.items()
            for languages, options in by_language.items()
            for template in options
        ]
        while True:
            scenario, languages, template = rng.choice(templates)
            stretches = re.split(r"[\[\]]", fill(template, self.slots, rng))
            spans = [(languages[-(place % 2)], text) for place, text in enumerate(stretches)]
            words: Counter[str] = Counter()
            for language, text in spans:
                words[language] += len(re.findall(r"\w\S*", text))
            speech = tuple((language, self._said(text, language)) for language, text in spans if re.search(r"\w", text))
            yield Sentence(scenario, as_sentence("".join(stretches)), words.most_common(1)[0][0], speech)

    def _said(self, text: str, language: str) -> str:
        say = self.say.get(language, {})
        return re.sub(r"[\w-]+", lambda word: say.get(word[0], word[0]), text).lstrip(" ,")


def load_yaml[T](path: Path, form: type[T]) -> T:
    try:
        return TypeAdapter(form).validate_python(parse_yaml("".join(read_lines(path)), str(path)))
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def fill(template: str, slots: Mapping[str, Sequence[str]], rng: random.Random) -> str:
    def option(slot: re.Match[str]) -> str:
        if slot[1] not in slots:
            raise UserError(f"The phrases have no slot {slot[0]}.{suggest(slot[1], slots)}")
        return rng.choice(slots[slot[1]])

    text = template
    for _ in range(MAX_DEPTH):
        text, filled = SLOT.subn(option, text)
        if not filled:
            return text
    raise UserError(f"A slot in the phrase {template!r} holds itself.")


def as_sentence(text: str, *, capital: bool = True) -> str:
    starts = r"(^|[?!.] )(\w)" if capital else r"([?!.] )(\w)"
    text = re.sub(starts, lambda start: start[1] + start[2].upper(), text.strip())
    return text if text.endswith((".", "?", "!")) else f"{text}."
