"""What a corrector is trained on: Whisper's real mistakes, and sentences with made-up ones."""

import random
from collections.abc import Iterable, Sequence
from itertools import cycle, islice

from ...data_prep.clip import Clip
from ...data_prep.synth.phrases import Sentence
from ...data_prep.synth.script import CarrierSet, Words, in_languages
from ...pipeline.correctors.prompt import NO_TERM
from ...pipeline.correctors.rescoring import MAX_WORDS
from ...pipeline.correctors.terms import plain_term
from ...pipeline.matching import Matchers, words_of
from ...pipeline.transcript import Transcript
from ...pipeline.vocabulary import Term
from ...recipes.schema import Recipe
from .gguf import Lesson
from .perturbation import perturb

MISTAKES, CORRECT = 0.5, 0.15  # shares of the lessons, at most; the rest are perturbed
ALTERNATIVES = 2  # from each beam, beside its best
PASSES = 2  # over too few lessons


def write_lessons(
    recipe: Recipe,
    terms: Sequence[Term],
    training: Sequence[Clip],
    heard: Iterable[tuple[Clip, Transcript]],
    words: Words,
) -> list[Lesson]:
    """At most `corrector.examples`, shuffled."""
    rng, matchers, count = random.Random(recipe.train.seed), Matchers(terms), recipe.corrector.examples
    term_mode = recipe.corrector.mode == "term"

    def lessons(said: str, language: str, texts: Iterable[str]) -> list[Lesson]:
        if not term_mode:
            return [(text, said) for text in texts if text]
        # Where a term stands word for word, the model is never asked.
        asked = (text for text in texts if text == said or (text and not plain_term(text, matchers[language])))
        return [(text, matchers[language].find(said) or NO_TERM) for text in asked]

    def some(found: Iterable[Lesson], most: float) -> list[Lesson]:
        pool = list(dict.fromkeys(found))
        return rng.sample(pool, min(len(pool), round(most)))

    sentences = _sentences(recipe, terms if term_mode else [], training, words, rng)
    sentences = rng.sample(sentences, min(len(sentences), count))
    mistakes = (
        lesson
        for clip, transcript in heard
        if len(words_of(clip.text)) <= MAX_WORDS
        for lesson in lessons(clip.text, clip.language, _texts(transcript))
    )
    chosen = some(mistakes, MISTAKES * count)
    chosen += some((x for one in sentences for x in lessons(one.text, one.language, [one.text])), CORRECT * count)
    made_up = (x for one in sentences for x in lessons(one.text, one.language, perturb(one.text, rng)))
    chosen += some(made_up, count - len(chosen))
    rng.shuffle(chosen)
    return list(islice(cycle(chosen), min(count, PASSES * len(chosen))))


def _texts(transcript: Transcript) -> list[str]:
    others = transcript.segments[0].alternatives if len(transcript.segments) == 1 else ()
    return [transcript.text, *(text for text, _ in others[:ALTERNATIVES])]


def _sentences(
    recipe: Recipe, terms: Sequence[Term], training: Sequence[Clip], words: Words, rng: random.Random
) -> list[Sentence]:
    """The training text; and, for terms that it seldom holds, carriers with and without them."""
    texts = dict.fromkeys((text.strip(), clip.language) for clip in training for _, _, text in clip.timed_text())
    sentences = [Sentence("", text, language, ()) for text, language in texts if 0 < len(words_of(text)) <= MAX_WORDS]
    carriers = CarrierSet(recipe, in_languages(terms, [], sorted({clip.language for clip in training})), words, rng)
    carried = carriers.for_terms("train", sentences)
    return (
        sentences
        + carried
        + carriers.without_terms("train", len(carried) // 4)
        + carriers.strings(len(carried) // 4, 1)
    )
