import math
import random

import hypothesis
import hypothesis.strategies as st
import pytest
from sklearn.metrics import precision_recall_fscore_support

from whisper_adapt.core.errors import UserError
from whisper_adapt.eval.statistics import Groups
from whisper_adapt.eval.terms import score_terms
from whisper_adapt.pipeline.correctors.base import CorrectorConfig, TermRule
from whisper_adapt.pipeline.correctors.fuzzy import Fuzzy
from whisper_adapt.pipeline.correctors.rescoring import Rescorer, rewritten
from whisper_adapt.pipeline.matching import Matcher, words_of
from whisper_adapt.pipeline.transcript import Segment, Transcript, Word
from whisper_adapt.pipeline.vocabulary import Term, read_terms
from whisper_adapt.recipes.loader import load_recipe

INDUSTRIAL = read_terms(load_recipe(["recipe=industrial"]).vocabulary)
WORDS = st.text("abcdeéßあ", min_size=1, max_size=6)


def terms(*texts):
    return [Term(text) for text in texts]


def heard(text, *alternatives, language="en"):
    return Transcript(text, language, (Segment(text, 0, 2, language, alternatives=alternatives),))


@pytest.mark.parametrize(
    ("language", "text", "term"),
    [
        ("en", "Two CRACKS here.", "crack"),
        ("en", "a scratch", "scratches"),
        ("en", "negative-bulges", "negative bulge"),
        ("en", "the cracked firecracker", None),
        ("it", "due bolli positivi", "bollo positivo"),
        ("it", "buchi", "buco"),
        ("it", "dei graffi", "graffio"),
        ("it", "una traccia", "tracce"),
        ("it", "buccia d’arancia", "effetto buccia d'arancia"),
        ("it", "un'ondulazione", "ondulazione"),
        ("it", "una buca, un crack", None),
    ],
)
def test_matching_ignores_case_and_plurals_and_knows_variants(language, text, term):
    assert Matcher(INDUSTRIAL, language).find(text) == term


def test_of_several_terms_the_longest_wins_and_then_the_first():
    find = Matcher(terms("Crack", "hairline crack", "dent", "dents", "裂纹"), "en").find
    texts = ("A dent, a hairline-crack.", "a DENT and a crack", "two dents", "the president", "有裂纹吗")
    assert [*map(find, texts)] == ["hairline crack", "dent", "dents", None, "裂纹"]


@hypothesis.given(st.lists(WORDS, min_size=1, max_size=3), st.lists(WORDS, max_size=3), st.sampled_from(["en", "it"]))
def test_a_term_is_found_among_any_words(term, others, language):
    term = " ".join(term)
    matcher, text = Matcher([Term(term)], language), " ".join([*others, f"{term.upper()},", *others])
    assert matcher.find(text) == term and matcher.similar(text, 0.5)[0].similarity == 1


def test_a_table_and_a_list_give_the_same_terms(tmp_path):
    (tmp_path / "a.txt").write_text("# defects\r\n O\u0308ldruck \r\n\r\nglue  residue\r\nÖLDRUCK", "utf-16")
    (tmp_path / "a.csv").write_text("Term;Language;Variants\nÖldruck;;\nglue residue;;\n", "cp1252")
    assert read_terms(tmp_path / "a.txt") == read_terms(tmp_path / "a.csv") == terms("Öldruck", "glue residue")
    (tmp_path / "b.csv").write_text('term,language,variants\ndent,EN-gb,"ding, dint|dimple"\n,en,x\n')
    with pytest.raises(UserError, match=r"b\.csv:3.*no letter"):
        read_terms(tmp_path / "b.csv")
    (tmp_path / "b.csv").write_text('term,language,variants\ndent,EN-gb,"ding, dint|dimple"\n')
    assert read_terms(tmp_path / "b.csv") == [Term("dent", "en", ("ding", "dint", "dimple"))]


def fuzzy(vocabulary, **rule):
    return Fuzzy(None, vocabulary, CorrectorConfig("term", rules={"fuzzy": TermRule(**rule)}))


def test_a_sentence_without_a_term_gets_none():
    correct = fuzzy(INDUSTRIAL)
    found = [correct(heard(text)) for text in ("some glue resi dews here", "Where is the canteen?")]
    assert [one.term for one in found] == ["glue residues", None] and min(one.confidence for one in found) > 0.6
    assert correct(Transcript("")).term is None


def test_a_term_inside_another_gives_way_to_the_longer_one_even_garbled():
    correct, texts = fuzzy(terms("crack", "hairline crack")), ("a hairline crack", "a hair lin crack", "a long crack")
    assert [correct(heard(text)).term for text in texts] == ["hairline crack", "hairline crack", "crack"]


def test_whispers_doubt_lowers_the_confidence():
    doubtful = heard("a crack", ("A crack.", -1.0), ("a dent", 0.0), ("the roof", -9.0))
    assert fuzzy(terms("crack", "dent"), n_best=False)(doubtful).confidence == 1
    found = fuzzy(terms("crack", "dent"), n_best=True, threshold=0.5)(doubtful)
    assert (found.term, found.confidence) == ("crack", pytest.approx((1 + 1 / math.e) / (2 + 1 / math.e)))


def test_scores_are_scikit_learns_on_the_clips_that_hold_a_term():
    rng = random.Random(0)
    said, answers = ([rng.choice(options) for _ in range(200)] for options in ([*"abc", None], [*"abz", None]))
    scores = score_terms(said, answers, Groups.of([""] * 200, [""] * 200))
    pairs = [(term, answer or "none") for term, answer in zip(said, answers, strict=True) if term]
    wanted = precision_recall_fscore_support(
        *zip(*pairs, strict=True), labels=[*"abc"], average="macro", zero_division=0
    )
    assert [scores[name] for name in ("precision", "recall", "f1")] == pytest.approx(wanted[:3])
    assert scores["f1_interval"][0] < scores["f1"] < scores["f1_interval"][1]
    alarms = sum(cell["clips"] for cell in scores["confusion"] if cell["said"] is None and cell["answer"])
    assert (scores["false_alarms"]["count"], scores["false_alarms"]["of"]) == (alarms, said.count(None))


def repaired(segment, wish):
    class Wishful(Rescorer):
        def log_probabilities(self, _, texts):
            return [math.log(0.99 if wish in text else 0.001) for text in texts]

    correct = Wishful(None, terms("slats low", "TOGA"), CorrectorConfig("transcript", weight=1, margin=1))
    return correct(Transcript(segment.text, "en", (segment,))).text


def test_a_repair_takes_a_term_or_another_hypothesis_and_keeps_word_times():
    words = (Word(" Sled", 0, 1), Word(" low,", 1, 2), Word(" check", 2, 3))
    segment = Segment("Sled low, check", 0, 3, "en", words, alternatives=(("Sled low, checked", -1.0),))
    assert [repaired(segment, wish) for wish in ("lats", "checked", "zebra")] == [
        "Slats low, check",
        "Sled low, checked",
        "Sled low, check",
    ]
    assert rewritten(segment, "Slats low, check").words == (Word(" Slats", 0, 1), *words[1:])


@hypothesis.given(st.lists(WORDS | st.sampled_from(["sled", "low", "toca"]), min_size=1, max_size=70), WORDS)
def test_whatever_the_model_wishes_no_word_is_its_own(words, wish):
    segment = Segment(" ".join(words), 0, 3, "en")
    after = words_of(repaired(segment, wish))
    assert set(after) <= {*words_of(segment.text), "slats", "low", "toga"}
    assert len(after) >= len(words_of(segment.text)) - 3
