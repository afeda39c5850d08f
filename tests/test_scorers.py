"""The scorers of the beam search, and the words that they compare."""

import math
from dataclasses import replace
from types import SimpleNamespace

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from whisper_adapt.core.errors import UserError
from whisper_adapt.pipeline.backends.beam_search import Candidates, beam_search
from whisper_adapt.pipeline.ngrams.arpa import write_arpa
from whisper_adapt.pipeline.ngrams.kneser_ney import estimate_ngrams
from whisper_adapt.pipeline.ngrams.lookahead import Lookahead
from whisper_adapt.pipeline.scorers.base import combine
from whisper_adapt.pipeline.scorers.terms import MAX_GAIN, TermList
from whisper_adapt.pipeline.scorers.text import DomainText, estimate_model
from whisper_adapt.pipeline.scorers.words import plain_words
from whisper_adapt.pipeline.vocabulary import Term

SENTENCES = [
    f"{verb} valve {number} on the {part}."
    for verb in ("Open", "Close")
    for number in (7, 25, 1000)
    for part in ("boiler", "intercooler", "Überlauf")
]
TERMS = [Term("intercooler", variants=("charge air cooler",)), Term("A320"), Term("Überlauf", "de"), Term("变速箱")]
WORDS = [
    "open",
    "Valve",
    "twenty",
    "five",
    "25",
    "a",
    "320",
    "thousand",
    "and",
    "intercooler",
    "Überlauf",
    "变速箱",
    "o'",
]
texts = st.lists(st.tuples(st.sampled_from([" ", ", ", "-", ". "]), st.sampled_from(WORDS)), max_size=8).map(
    lambda parts: "".join(gap + word for gap, word in parts)
)


def gains(steering, tokenizer, text, language="en"):
    scorer, found = steering.scorer(tokenizer, language), []
    state = scorer.start
    for token in [*(tokenizer.encode(text) if isinstance(text, str) else text), tokenizer.special.eot]:
        gain, state = scorer.advance(state, token)
        found.append(gain)
    return found


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Don’t STOP, now!", "dont stop now"),
        ("a twenty-five ounce cup", "a 25 ounce cup"),
        ("two thousand feet", "2,000 feet"),
        ("zweihundert Fuß", "200 FUSS"),
        ("U\u0308berlauf", "überlauf"),
        ("变速箱。", "变 速 箱"),
    ],
)
def test_case_punctuation_and_digits_do_not_matter(first, second):
    assert plain_words(first) == plain_words(second) != ()


@pytest.mark.parametrize("steering", [DomainText.of(SENTENCES), TermList(TERMS)], ids=["text", "terms"])
@hypothesis.settings(max_examples=100)
@hypothesis.given(text=texts)
def test_the_total_gain_is_that_of_the_words_however_the_tokens_divide_them(tokenizer, steering, text):
    scorer, expected = steering.scorer(tokenizer, "de"), 0.0
    memory = scorer.start[0]
    for word in plain_words(text):
        gain, memory = scorer.read(memory, word)
        expected += gain
    of_byte = {tokenizer.bytes_of(token)[0]: token for token in range(256)}
    for tokens in (tokenizer.special.encode(text), [of_byte[byte] for byte in text.encode()]):
        assert sum(gains(steering, tokenizer, tokens, "de")) == pytest.approx(expected + scorer.finish(memory))


@hypothesis.settings(max_examples=100)
@hypothesis.given(st.lists(st.lists(st.sampled_from(["a", "ab", "abc", "b"]), min_size=1), min_size=1), st.data())
def test_the_start_of_a_word_is_as_likely_as_all_that_it_can_become(sentences, data):
    model = Lookahead(tables := estimate_ngrams(sentences, 3))
    context = model.start
    for word in data.draw(st.lists(st.sampled_from(["a", "ab", "b", "z"]), max_size=3)):
        context = model.after(context, word)
    whole = {word: model.probability(context, word, whole=True) for word in tables.vocabulary if word != "<s>"}
    assert sum(whole.values()) == pytest.approx(1)
    expected = sum(probability for word, probability in whole.items() if word.startswith("ab"))
    assert model.probability(context, "ab", whole=False) == pytest.approx(expected)


def test_the_text_favours_its_sentences_and_yields_to_other_speech(tokenizer):
    text, other = DomainText.of(SENTENCES), "We walked home slowly after dinner"
    assert sum(gains(text, tokenizer, "close valve seven on the intercooler")) > 10
    assert -1 < sum(gains(text, tokenizer, other)) < 0
    assert sum(gains(text, tokenizer, f"{other}. Open valve 25 on the boiler.")) > 5


def test_a_stored_text_gains_as_much_times_its_weight(tokenizer, tmp_path):
    write_arpa(estimate_model(SENTENCES), tmp_path / "text.arpa")
    stored, fresh = DomainText.read(tmp_path / "text.arpa", 0.5, 0, is_learnt=False), DomainText.of(SENTENCES)
    halves = [gain / 2 for gain in gains(fresh, tokenizer, SENTENCES[5])]
    assert gains(stored, tokenizer, SENTENCES[5]) == pytest.approx(halves, abs=0.01)


def test_a_text_is_a_file_or_a_list_and_needs_words(tmp_path):
    (tmp_path / "text.txt").write_text("\r\n".join(SENTENCES), "utf-16")
    assert DomainText.of(str(tmp_path / "text.txt")).model.start == DomainText.of(SENTENCES).model.start
    for text, message in ((["..."], "no words"), ([], "no words"), ("Open the valve", "not a file")):
        with pytest.raises(UserError, match=message):
            DomainText.of(text)


def test_a_term_gains_once_in_any_spelling_and_its_start_alone_gains_nothing(tokenizer):
    def total(text, language="en"):
        return sum(gains(TermList(TERMS), tokenizer, text, language))

    for text in ("The Intercooler", "a charge-air cooler", "A three twenty", "intercooler, intercooler", "是变速箱吗"):
        assert total(text) == pytest.approx(MAX_GAIN), text
    assert gains(TermList(TERMS), tokenizer, "charge air")[0] > 0
    assert [total("charge air"), total("intercoolers"), total("Überlauf")] == pytest.approx([0, 0, 0])
    assert total("Überlauf", "de") == pytest.approx(MAX_GAIN)


def test_on_a_long_list_a_rare_word_gains_less_and_a_common_one_hardly_at_all(tokenizer):
    terms = TermList([Term("the"), Term("xylophagous"), *(Term(f"part {number}") for number in range(20_000))])
    assert sum(gains(terms, tokenizer, "the")) < 0.01 and 2 < sum(gains(terms, tokenizer, "xylophagous")) < MAX_GAIN


def test_scorers_add_up_in_the_search_and_each_window_has_its_own():
    def predict(beams, kept):
        rows = [[0.6, 0.39, 0.01] if len(beam.tokens) < 2 else [0.01, 0.01, 0.98] for own in beams for beam in own]
        return Candidates(np.tile([0, 1, 2], (len(rows), 1)), np.log(rows))

    liking = SimpleNamespace(start=None, reach=0.3, advance=lambda state, token: (0.3 * (token == 1), state))
    found = beam_search(predict, [combine([liking] * count) for count in (0, 1, 2)], 2, 5, end=2)
    assert [beams[0].tokens for beams in found] == [(0, 0), (0, 0), (1, 1)]
    assert found[2][0].acoustic == pytest.approx(math.log(0.39 * 0.39 * 0.98))


def test_a_text_that_was_learnt_only_penalizes_what_it_lacks(tokenizer):
    learnt = replace(DomainText.of(SENTENCES), is_learnt=True)
    assert sum(gains(learnt, tokenizer, SENTENCES[0])) == pytest.approx(0, abs=1e-9)
    assert sum(gains(learnt, tokenizer, "Open valve 7 on the banana.")) < -3
