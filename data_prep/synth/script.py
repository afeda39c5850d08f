"""What a synthetic corpus says: phrases, the user's sentences, and sentences for each term."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice, product
from pathlib import Path

from ...core.detection import detect_languages, guess_languages
from ...core.errors import UserError
from ...core.progress import note
from ...core.tables import read_lines
from ...normalizers import get_normalizer
from ...pipeline.grammar import Phrases, Sentence
from ...pipeline.matching import Matchers
from ...pipeline.vocabulary import Term, read_terms
from ...recipes.schema import Recipe
from ..clip import SPLITS
from ..languages import whisper_language
from ..splits import position
from .carriers import TERM, Carriers, load_carriers
from .word_pool import words_in

DRAWS_A_CLIP = 50  # before the templates count as used up
MAX_SENTENCES, MAX_SENTENCE_LENGTH = 200_000, 400
MIN_LANGUAGE_CONFIDENCE = 0.9  # of the language of a whole list

Script = dict[str, list[Sentence]]  # by split; a sentence stands once for each time that it is spoken
Words = Callable[[], Sequence[str]]  # of any language


def write_script(recipe: Recipe, words: Words) -> Script:
    """No sentence, and no sentence's template, is in two splits; only phrases share their templates."""
    settings, rng = recipe.synth, random.Random(recipe.synth.seed)
    sizes = {split: size * settings.sentences_a_clip for split, size in settings.clips}
    terms = read_terms(recipe.vocabulary)
    lines = _read_sentences(settings.sentences) if settings.sentences else []
    languages = _languages(recipe, [*lines, *(term.text for term in terms if not term.language)])
    terms = _in_languages(terms, languages if recipe.data.language else [], languages)

    if not (terms or lines or settings.phrases):
        raise UserError(f"The vocabulary has no term in {', '.join(languages)}. Give your own: vocabulary=FILE.")

    drawn = Phrases.load(settings.phrases).draw(rng, terms) if settings.phrases else None
    script = _from_phrases(drawn, sizes) if drawn else defaultdict(list)
    for line, language in zip(lines, _detected(lines, languages), strict=True):
        own = [term.text for term in terms if term.language == language] if TERM.search(line) else [""]
        for text in (term.join(TERM.split(line)[::2]) for term in own):
            script[_split_of(line)].append(Sentence("sentences", text, language, ((language, text),)))
    carriers = _CarrierSet(recipe, terms, words, rng)
    for split in SPLITS:
        carried = carriers.for_terms(split, script[split])
        if not (said := script[split] + carried):
            raise UserError(f"There are too few different sentences to fill the {split} split. Add more.")
        odds = settings.without_term / (1 - settings.without_term)
        if split == "validation" and recipe.corrector.mode == "term" and odds:
            odds = max(odds, 1)  # false alarms are rare, so a threshold needs many sentences without a term
        others = carriers.without_terms(split, round(odds * len(carried)))
        # Too few sentences are spoken again; but in training, strings of words stand in for repeated carriers.
        lacking = max(0, sizes[split] - len(said) - len(others))
        strings = round(lacking * (len(carried) + len(others)) / (len(said) + len(others))) if split == "train" else 0
        again = script[split] if split == "train" else said + others
        again = list(islice(cycle(rng.sample(again, len(again))), lacking - strings))
        script[split] = [*said, *others, *again, *carriers.strings(strings, settings.without_term)]
    if (total := sum(map(len, script.values()))) > MAX_SENTENCES:
        raise UserError(f"{total:,} sentences are over the limit, {MAX_SENTENCES:,}. Lower synth.sentences_a_term.")
    return {split: _pronounced(script[split], terms) for split in SPLITS}


class _CarrierSet:
    """The recipe's carriers, for terms that each have a language."""

    def __init__(self, recipe: Recipe, terms: Sequence[Term], words: Words, rng: random.Random) -> None:
        self._terms, self._wanted, self._matchers = terms, dict(recipe.synth.sentences_a_term), Matchers(terms)
        self._rng = rng
        templates, pool = load_carriers(recipe.synth.carriers), cache(lambda language: words_in(language, words()))
        self._carriers = {}
        for language, split in product(dict.fromkeys(term.language for term in terms), SPLITS):
            own = templates.get(language, templates["any"])
            self._carriers[language, split] = Carriers(own, language, split, partial(pool, language), rng)

    def for_terms(self, split: str, given: Sequence[Sentence]) -> list[Sentence]:
        """As many as each term lacks among the given sentences."""
        held = Counter(term.text for one in given for term in self._matchers[one.language].find_all(one.text))
        sentences: list[Sentence] = []
        for term in self._terms:
            lacking = max(0, self._wanted[split] - held[term.text])
            sentences += islice(self._carriers[term.language, split].holding(term), lacking)
        return sentences

    def strings(self, count: int, without_term: float) -> list[Sentence]:
        return [
            self._carriers[term.language, "train"].among_words(None if self._rng.random() < without_term else term)
            for term in islice(cycle(self._terms), count)
        ]

    def without_terms(self, split: str, count: int) -> list[Sentence]:
        streams = {language: own.without() for (language, owner), own in self._carriers.items() if owner == split}
        drawn = (next(streams[term.language]) for term in islice(cycle(self._terms), DRAWS_A_CLIP * count))
        return list(islice((one for one in drawn if not self._matchers[one.language].find(one.text)), count))


def _in_languages(terms: Sequence[Term], only: Sequence[str], candidates: Sequence[str]) -> list[Term]:
    """The terms of the `only` languages, if any are given. One that names no language is said in each candidate."""
    kept = [replace(t, language=code) for t in terms for code in ([t.language] if t.language else candidates)]
    return [term for term in kept if term.language in only or not only]


def _languages(recipe: Recipe, texts: Sequence[str]) -> list[str]:
    """Those of text that names none."""
    if recipe.data.language or not texts:
        return list(dict.fromkeys(whisper_language(name, recipe.data.stand_in) for name in recipe.data.language))
    ((language, probability),) = guess_languages([" ".join(texts[:: len(texts) // 200 + 1])])
    if probability < MIN_LANGUAGE_CONFIDENCE:
        raise UserError("The terms and sentences do not settle their language. Say which, as in data.language=en.")
    note(f"The text reads as {language}. If that is wrong, set data.language.")
    return [whisper_language(language)]


def _detected(lines: Sequence[str], languages: Sequence[str]) -> list[str]:
    return [found or languages[0] for found in detect_languages(lines, languages)]


def _read_sentences(path: Path) -> list[str]:
    lines = {" ".join(line.split()): number for number, line in enumerate(read_lines(path), 1)}
    for line, number in lines.items():
        if len(line) > MAX_SENTENCE_LENGTH:
            raise UserError(
                f"{path}:{number} has over {MAX_SENTENCE_LENGTH} characters. Write a sentence on each line."
            )
    if not (spoken := [line for line in lines if re.search(r"\w", line) and not line.startswith("#")]):
        raise UserError(f"{path} has no sentences. Write one on each line.")
    return spoken


def _split_of(text: str) -> str:
    """A sentence has one split, whatever the seed and the sizes."""
    place = position(get_normalizer("multilingual")(text))
    return "test" if place < 0.15 else "validation" if place < 0.25 else "train"


def _from_phrases(drawn: Iterator[Sentence], sizes: dict[str, int]) -> defaultdict[str, list[Sentence]]:
    found: dict[str, dict[str, Sentence]] = {split: {} for split in SPLITS}
    for sentence in islice(drawn, DRAWS_A_CLIP * sum(sizes.values())):
        if len(own := found[split := _split_of(sentence.text)]) < sizes[split]:
            own[sentence.text] = sentence
        if all(len(found[split]) == sizes[split] for split in SPLITS):
            break
    return defaultdict(list, {split: list(own.values()) for split, own in found.items()})


def _pronounced(sentences: Sequence[Sentence], terms: Sequence[Term]) -> list[Sentence]:
    if not (said := {(t.language, t.text.lower()): t.pronunciation for t in terms if t.pronunciation}):
        return list(sentences)
    spellings = sorted({text for _, text in said}, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, spellings))})(?!\w)", re.IGNORECASE)

    def spoken(language: str, text: str) -> tuple[str, str]:
        return language, pattern.sub(lambda term: said.get((language, term[0].lower()), term[0]), text)

    return [replace(one, speech=tuple(spoken(*stretch) for stretch in one.speech)) for one in sentences]
