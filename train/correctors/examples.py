"""The GGUF corrector's training examples: Whisper's real errors, and sentences with synthetic ones."""

import random
from collections.abc import Iterable, Sequence
from itertools import cycle, islice, product

from ...data_prep.clip import Clip
from ...data_prep.splits import rank
from ...data_prep.synth.script import CarrierSet, Words, in_languages
from ...eval.decoding import CorpusDecoder
from ...eval.schema import BASE
from ...eval.validation import ValidationSet
from ...pipeline.correctors.prompt import NO_TERM
from ...pipeline.correctors.rescoring import MAX_WORDS
from ...pipeline.correctors.terms import exact_term
from ...pipeline.grammar import Sentence
from ...pipeline.matching import Matchers, words_of
from ...pipeline.transcript import Transcript
from ...pipeline.vocabulary import Term
from ...recipes.schema import Recipe
from .base import TrainingData
from .perturbation import perturb

ERROR_SHARE, CORRECT_SHARE = 0.5, 0.15  # of the examples, at most; the rest are perturbed sentences
ALTERNATIVES = 2  # hypotheses that are taken from each N-best list, besides the best
PASSES = 2  # at most, where there are too few examples
UNTUNED_CLIPS = 0.075  # training clips that the base model decodes, for each example
DRAWS, SNR_STEP = 2, 3  # noise draws for each validation clip, and the decibels by which each later one is louder

Example = tuple[str, str]  # a hypothesis, and the right answer
DecodedClips = Iterable[tuple[Clip, Transcript]]


def find_errors(recipe: Recipe, data: TrainingData) -> DecodedClips:
    """Yield clips with their hypotheses. Each model decodes only speech that it was not tuned on."""
    validation, conditions = ValidationSet.of(recipe, data.validation).clips, (None, *data.snrs)
    for snr, draw in product(data.snrs, range(DRAWS)) if validation else ():
        yield from zip(validation, data.decoder.decode(validation, snr - SNR_STEP * draw, draw=draw), strict=True)
    untuned = CorpusDecoder.load(BASE, data.untuned, recipe.eval.beam_size, data.decoder.noise, cached=True)
    count = round(UNTUNED_CLIPS * recipe.corrector.examples) + len(conditions)
    sample = sorted(data.corpus.split("train"), key=rank)[:count]
    for place, level in enumerate(conditions):
        some = sample[place :: len(conditions)]
        yield from zip(some, untuned.decode(some, level), strict=True)


def make_examples(
    recipe: Recipe, terms: Sequence[Term], training: Sequence[Clip], errors: DecodedClips, words: Words
) -> list[Example]:
    """Return at most `corrector.examples` pairs of a hypothesis and its answer, shuffled."""
    rng, matchers, count = random.Random(recipe.train.seed), Matchers(terms), recipe.corrector.examples
    term_mode = recipe.corrector.mode == "term"

    def examples(said: str, language: str, texts: Iterable[str]) -> list[Example]:
        if not term_mode:
            return [(text, said) for text in texts if text]
        # Where a term stands word for word, the model is never asked.
        asked = (text for text in texts if text == said or (text and not exact_term(text, matchers[language])))
        return [(text, matchers[language].find(said) or NO_TERM) for text in asked]

    def some(found: Iterable[Example], most: float) -> list[Example]:
        pool = list(dict.fromkeys(found))
        return rng.sample(pool, min(len(pool), round(most)))

    sentences = _sentences(recipe, terms if term_mode else [], training, words, rng)
    sentences = rng.sample(sentences, min(len(sentences), count))
    short = ((clip, transcript) for clip, transcript in errors if len(words_of(clip.text)) <= MAX_WORDS)
    mistakes = (x for clip, transcript in short for x in examples(clip.text, clip.language, _texts(transcript)))
    chosen = some(mistakes, ERROR_SHARE * count)
    correct = (x for one in sentences for x in examples(one.text, one.language, [one.text]))
    chosen += some(correct, CORRECT_SHARE * count)
    perturbed = (x for one in sentences for x in examples(one.text, one.language, perturb(one.text, rng)))
    chosen += some(perturbed, count - len(chosen))
    rng.shuffle(chosen)
    return list(islice(cycle(chosen), min(count, PASSES * len(chosen))))


def _texts(transcript: Transcript) -> list[str]:
    others = transcript.segments[0].alternatives if len(transcript.segments) == 1 else ()
    return [transcript.text, *(text for text, _ in others[:ALTERNATIVES])]


def _sentences(
    recipe: Recipe, terms: Sequence[Term], training: Sequence[Clip], words: Words, rng: random.Random
) -> list[Sentence]:
    """Return the training text, and carrier sentences with and without the terms that it seldom holds."""
    texts = dict.fromkeys((text.strip(), clip.language) for clip in training for _, _, text in clip.timed_text())
    sentences = [Sentence("", text, language, ()) for text, language in texts if 0 < len(words_of(text)) <= MAX_WORDS]
    carriers = CarrierSet(recipe, in_languages(terms, [], sorted({clip.language for clip in training})), words, rng)
    carried = carriers.for_terms("train", sentences)
    count = len(carried) // 4
    return sentences + carried + carriers.without_terms("train", count) + carriers.strings(count, 1)
