"""Sentences around a term, and like ones without any."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from ...core.yaml_files import load_yaml
from ...pipeline.grammar import SLOT, Options, Sentence, as_sentence, fill
from ...pipeline.vocabulary import Term
from ...recipes.loader import SHIPPED

GENERIC = SHIPPED / "phrases/carriers.yaml"
TERM = re.compile(r"\{(a_)?term\}")
MARK = "\ue000"  # holds a term's place while slots are filled, as a term is not a template
OTHERS = ("test", "validation", "train", "train")  # the splits that `others` are dealt to, in turn
STRING = (3, 7)  # words
OWN_SHARE = 0.4  # of those, which come from the carriers, and so include the short and common ones


class Templates(BaseModel):
    """One language of a file of carriers."""

    model_config = ConfigDict(extra="forbid")

    train: Options
    validation: Options
    test: Options
    slots: dict[str, Options] = {}
    others: list[str] = []


def load_carriers(path: Path | None) -> dict[str, Templates]:
    """By language. The generic ones serve the languages that the file lacks."""
    return load_yaml(GENERIC, dict[str, Templates]) | (load_yaml(path, dict[str, Templates]) if path else {})


class Carriers:
    """One split of one language. `words` gives words of the language, of any kind."""

    def __init__(
        self, templates: Templates, language: str, split: str, words: Callable[[], Sequence[str]], rng: random.Random
    ) -> None:
        self._slots, self._language, self._words, self._rng = templates.slots, language, words, rng
        own: list[str] = getattr(templates, split)
        self._holding = [template for template in own if TERM.search(template)] or ["{term}"]
        self._plain = [template for template in own if not TERM.search(template)]
        self._others = [other for other, owner in zip(templates.others, cycle(OTHERS)) if owner == split]
        texts = [*own, *self._others, *(option for options in templates.slots.values() for option in options)]
        self._own_words = [word for text in texts for word in re.findall(r"\w[\w'’]*", SLOT.sub("", text))]

    def holding(self, term: Term) -> Iterator[Sentence]:
        """Each template in turn, without end."""
        return (self._with(term, template) for template in cycle(self._rng.sample(self._holding, len(self._holding))))

    def among_words(self, term: Term | None) -> Sentence:
        """A string of random words, with the term anywhere in it.

        A model that hears a few carriers many times recites them, terms and all, whenever it is unsure.
        """
        rng = self._rng
        pools = [self._own_words if rng.random() < OWN_SHARE else self._words() for _ in range(rng.randint(*STRING))]
        words = [rng.choice(pool or self._words()) for pool in pools]
        if term:
            words[rng.randrange(len(words))] = rng.choice(["{term}", "{a_term}"])
        string = self._with(term, " ".join(words)) if term else self._sentence(" ".join(words), "", "", "")
        return replace(string, scenario="words")

    def without(self) -> Iterator[Sentence]:
        """Sentences with something else where a term would be, and other sentences, in turn."""
        kinds = ["other" if self._others else "word"] + ["plain"] * bool(self._plain)
        for kind in cycle(kinds):
            if kind == "plain":
                yield self._sentence(self._rng.choice(self._plain), "no term", "", "")
                continue
            other = self._rng.choice(self._others or self._words())
            yield self._sentence(self._rng.choice(self._holding), "no term", re.sub(r"^\w+[ ']", "", other), other)

    def _with(self, term: Term, template: str) -> Sentence:
        space = "" if term.article.endswith(("'", "’")) else " "
        with_article = f"{term.article}{space}{term.text}".strip()
        return self._sentence(template, "term", self._rng.choice([term.text, *term.spellings]), with_article)

    def _sentence(self, template: str, scenario: str, bare: str, with_article: str) -> Sentence:
        marked = TERM.sub(lambda slot: MARK * (2 if slot[1] else 1), template)
        slots = {"word": self._words(), **self._slots} if "{word}" in template else self._slots
        filled = fill(marked, slots, self._rng)
        text = re.sub(f"{MARK}+", lambda mark: with_article if mark[0] != MARK else bare, filled)
        # A term such as "pH" keeps its case at the start.
        written = as_sentence(text, capital=not marked.startswith(MARK) or text.split()[0].islower())
        return Sentence(scenario, written, self._language, ((self._language, text),))
