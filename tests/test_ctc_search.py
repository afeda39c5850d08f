"""The CTC alphabet, search and alignment, on distributions that the tests write."""

import math
from collections import defaultdict
from itertools import groupby, product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from whisper_adapt.core.alphabet import BLANK, FRAME_SAMPLES, Alphabet, spoken_form
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.align.forced import TranscriptCursor
from whisper_adapt.pipeline.ctc import prefix_search as searching
from whisper_adapt.pipeline.ctc.alignment import timed_words
from whisper_adapt.pipeline.ctc.backend import CtcBackend
from whisper_adapt.pipeline.ctc.prefix_search import best_path, prefix_search
from whisper_adapt.pipeline.ctc.search import spaced_at_pauses
from whisper_adapt.pipeline.scorers.base import combine
from whisper_adapt.pipeline.scorers.terms import TermList
from whisper_adapt.pipeline.scorers.text import DomainText
from whisper_adapt.pipeline.vocabulary import Term

LATIN = Alphabet.of(["abcdefghijklmnopqrstuvwxyz\u0301\u0300"])


def frames(*spelt):
    """A frame for each symbol, or for each {symbol: probability}, with a blank after it."""
    rows = np.full((2 * len(spelt), LATIN.end), 1e-6)
    rows[1::2, BLANK] = 1
    for row, one in zip(rows[::2], spelt, strict=True):
        for symbol, probability in (one if isinstance(one, dict) else {one: 1}).items():
            row[LATIN.places[symbol]] = probability
    return np.log(rows).astype(np.float32)


def decoded(scores, steering=None):
    scorer = steering.scorer(LATIN, "en") if steering else combine([])
    return LATIN.decode(prefix_search(scores, scorer, 20)[0].symbols)


@pytest.mark.parametrize(
    ("text", "language", "spoken"),
    [
        ("Ẹ káàárọ̀, Ọba!", "yo", "ẹ káàárọ̀ ọba"),
        ("“L’été” — 118.7, well-known.", "fr", "l'été 118.7 well-known"),
        ("IŞIK Straße", "tr", "ışık straße"),
        ("...", "en", ""),
    ],
)
def test_the_spoken_form_has_no_capitals_and_no_punctuation_between_words(text, language, spoken):
    assert spoken_form(text, language) == spoken


def test_a_tone_mark_is_one_symbol_on_whichever_vowel():
    assert Alphabet.of(["bá bí"]).letters == ("a", "b", "i", "\u0301")


@given(st.text(max_size=30))
def test_any_text_is_written_back_from_its_own_alphabet(text):
    spoken = spoken_form(text, "en")
    alphabet = Alphabet.of([spoken])
    assert alphabet.decode(alphabet.encode(spoken)) == spoken


def test_an_alphabet_is_read_back_from_its_file_and_a_damaged_one_is_refused(tmp_path):
    alphabet = Alphabet.of(["ẹ́ 1 0 中"])
    alphabet.write(tmp_path / "tokens.txt")
    assert Alphabet.read(tmp_path / "tokens.txt") == alphabet
    (tmp_path / "tokens.txt").write_text("a 0\n")
    with pytest.raises(UserError, match="is damaged"):
        Alphabet.read(tmp_path / "tokens.txt")


@pytest.mark.parametrize("seed", range(5))
def test_an_unpruned_search_sums_all_the_paths_of_each_text(seed, monkeypatch):
    monkeypatch.setattr(searching, "SYMBOL_REACH", 99)
    monkeypatch.setattr(searching, "PREFIX_REACH", 99)
    alphabet, scores = Alphabet.of(["ab"]), log_softmax(np.random.default_rng(seed).normal(size=(6, 4)), 1)
    exact = defaultdict(float)
    for path in product(range(4), repeat=6):
        exact[alphabet.decode([symbol for symbol, _ in groupby(path)])] += math.exp(scores[range(6), path].sum())
    found = {alphabet.decode(one.symbols): one.score for one in prefix_search(scores, combine([]), 10_000)}
    total = np.logaddexp.reduce([*found.values()])
    assert {text: math.exp(score - total) for text, score in found.items()} == pytest.approx(exact)


def test_the_text_settles_a_doubtful_letter_and_lets_other_words_through():
    text = DomainText.of(["the cat sat", "the cat ran", "a cat sat"])
    doubtful = frames(*"the c", {"o": 0.6, "a": 0.4}, *"t sat")
    assert (decoded(doubtful), decoded(doubtful, text)) == ("the cot sat", "the cat sat")
    assert decoded(frames(*"the zebra sat"), text) == "the zebra sat"


def test_the_text_settles_a_doubtful_tone():
    doubtful = frames(*"ba", {"\u0301": 0.6, "\u0300": 0.4}, *"ba")
    assert (decoded(doubtful), decoded(doubtful, DomainText.of(["bàba"]))) == ("bába", "bàba")


def test_a_term_settles_a_doubtful_letter():
    doubtful = frames(*"sl", {"e": 0.7, "a": 0.3}, *"ts")
    assert decoded(doubtful, TermList([Term("slats")])) == "slats"


def test_words_get_the_times_and_the_probabilities_of_their_symbols():
    scores = frames("", *"too ", {"b": 0.25, "p": 0.75}, "e")
    first, second = timed_words(scores, LATIN.encode("too be"), LATIN)
    assert first == (" too", pytest.approx(0.04), pytest.approx(0.14), pytest.approx(1))
    assert second == (" be", pytest.approx(0.2), pytest.approx(0.26), pytest.approx(0.5))
    assert LATIN.decode(best_path(scores)) == "too pe"


@pytest.mark.parametrize("count", [1, 249, 250, 251, 400, 401, 1500])
def test_chunks_give_each_frame_once_and_none_is_longer_than_the_model_knows(count):
    def run(_, inputs):
        lengths.append(inputs["audio"].size // FRAME_SAMPLES)
        return [np.append(inputs["audio"][0, ::FRAME_SAMPLES], -1)[None, :, None]]

    backend, lengths = object.__new__(CtcBackend), []
    backend._chunk, backend._session = 250, SimpleNamespace(run=run)
    found = backend.log_probabilities(np.arange(count).repeat(FRAME_SAMPLES))
    assert found[:, 0].tolist() == [*range(count), -1]
    assert max(lengths) <= 250


def test_forced_alignment_romanizes_and_passes_over_unspoken_text_and_untranscribed_speech():
    """The model knows neither the vowels' letters nor the tones, and writes no spaces."""
    first, unspoken, second = "ngá mwε móoyεlε okili íkya", "nzambé áyεsέ ítúu", "otωmbíli apóa ómiyεminε oyúru"
    stray = "whatever was said between them stands in no text"
    spoken = frames(*f"ngamwemooyeleokiliikya {stray} otombiliapoaomiyemineoyuru")
    cursor = TranscriptCursor(f"{first} {unspoken} {second}".split(), "mdw", Alphabet(LATIN.letters[:26]))
    found = cursor.find(spoken[:, :28], 10)
    assert [word.text for word in found] == f"{first} {second}".split()
    assert found[5].start == pytest.approx(10 + 0.04 * (24 + len(stray)))


def test_forced_alignment_finds_nothing_of_another_recordings_transcript():
    cursor = TranscriptCursor(["ngá", "mwε", "móoyεlε", "okili", "íkya"], "mdw", LATIN)
    assert not cursor.find(frames(*"whatever was said here stands in no text"), 0)


@pytest.mark.parametrize(("blanks", "text"), [(5, "to be"), (15, "to b e")])
def test_a_long_pause_ends_a_word(blanks, text):
    assert decoded(spaced_at_pauses(frames(*"to ", *[""] * 20, "b", *[""] * blanks, "e"))) == text
