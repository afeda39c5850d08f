import gzip
import math
import shutil
from types import SimpleNamespace

import hypothesis
import pytest
from hypothesis import strategies as st
from support import results, said

from whisper_adapt.commands.corrector import corrector
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.corpus import Corpus
from whisper_adapt.eval.decoding import CorpusDecoder
from whisper_adapt.eval.results import select
from whisper_adapt.pipeline.correctors.ngram_model import KenLM, NgramModel, Ngrams
from whisper_adapt.pipeline.ngrams.arpa import read_arpa
from whisper_adapt.pipeline.ngrams.kneser_ney import estimate_ngrams
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.transcript import Segment, Transcript
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.train.correctors.ngram import Trainer

ARPA = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-2\t<unk>
-99\t<s>\t-0.5
-1\t</s>
-0.7\tọmọ\t-0.25
-0.9\tDÉ\t-0.125

\\2-grams:
-0.2\t<s> ọmọ\t-0.1
-0.3\tọmọ DÉ\t-0.05
-0.4\tDÉ </s>

\\3-grams:
-0.01\t<s> ọmọ DÉ

\\end\\
"""
WORDS = st.lists(st.sampled_from("abcd"), max_size=7)


def total(model, text):
    return sum(score for score, _ in model.score(text.split())) / math.log(10)


@hypothesis.given(st.lists(WORDS, min_size=1, max_size=40).filter(any), WORDS)
def test_after_any_words_the_probabilities_add_up_to_one(sentences, context):
    model, known = Ngrams.of(estimate_ngrams(sentences)), {word for words in sentences for word in words}
    following = [model.score([*context, word])[len(context)][0] for word in [*known, "unseen"]]
    assert sum(map(math.exp, [*following, model.score(context)[-1][0]])) == pytest.approx(1, abs=1e-5)


def test_it_sees_five_words_and_counts_the_contexts_that_a_word_follows():
    sentences = [[*"abcde"], [*"xbcdy"]] * 3 + [["san", "francisco"]] * 9 + [[w, "tea"] for w in "abx"]
    model = Ngrams.of(estimate_ngrams(sentences))
    assert total(model, "a b c d e") > total(model, "a b c d y") + 0.5
    assert model.score(["c", "tea"])[1][0] > model.score(["c", "francisco"])[1][0]


@pytest.mark.parametrize("name", ["model.arpa", "model.arpa.gz"])
def test_an_arpa_file_backs_off(tmp_path, name):
    content = ARPA.replace("\n", "\r\n").encode("utf-8-sig")
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    model = Ngrams.of(read_arpa(tmp_path / name))
    assert total(model, "ọmọ dé") == pytest.approx(-0.2 - 0.01 - 0.05 - 0.4)
    assert total(model, "dé zebra") == pytest.approx(-0.5 - 0.9 - 0.125 - 2 - 1)


def test_kenlm_scores_a_file_as_we_do(tmp_path):
    (file := tmp_path / "model.arpa").write_text(ARPA, "utf-8")
    for text in ("ọmọ dé", "dé zebra", "ọmọ ọmọ dé dé", ""):
        assert total(KenLM(file), text) == pytest.approx(total(Ngrams.of(read_arpa(file)), text))


@hypothesis.given(st.integers(0, len(ARPA)), st.integers(0, 40), st.text("\\1-=\t\n .e9<s>nan", max_size=5))
def test_a_damaged_arpa_file_is_refused_or_gives_numbers(tmp_path_factory, place, lost, added):
    (file := tmp_path_factory.getbasetemp() / "d.arpa").write_text(ARPA[:place] + added + ARPA[place + lost :], "utf-8")
    try:
        assert math.isfinite(total(Ngrams.of(read_arpa(file)), "ọmọ dé zebra"))
    except UserError as error:
        assert "d.arpa" in str(error)


@pytest.mark.parametrize(
    ("key", "content", "message"),
    [
        ("ngrams", ARPA.partition("\\3-grams")[0], "cut short"),
        ("ngrams", ARPA.replace("-0.3\t", "x\t"), r"given:15 is not"),
        ("ngrams", "some plain text", "give corrector.text"),
        ("ngrams", "mmap lm http", "given"),
        ("text", "...\n", "has no words"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, key, content, message):
    (tmp_path / "given").write_text(content, "utf-8")
    with pytest.raises(UserError, match=message):
        Trainer(load_recipe([f"corrector.{key}={tmp_path / 'given'}"]), [])


def test_held_out_sentences_stay_out_of_the_model(tmp_path):
    (tmp_path / "text.txt").write_text("A secret, test!\nplain words\n", "utf-16")
    clips = [said("a secret test", split="test"), said("spoken words", split="train")]
    trainer = Trainer(load_recipe([f"corrector.text={tmp_path / 'text.txt'}"]), [])
    trainer.fit(SimpleNamespace(corpus=Corpus(clips)), tmp_path / "ngrams.bin")
    model = NgramModel(tmp_path / "ngrams.bin")
    assert model("secret") == model("abcdef") < min(model("Plain."), model("spoken"))


@pytest.mark.parametrize("helps", [True, False])
def test_rescoring_is_served_where_it_helped_and_travels_with_the_export(run, tmp_path, monkeypatch, helps):
    def doubtful(best, other):
        return Transcript(best, "en", (Segment(best, 0, 1, "en", alternatives=((other, -0.5),)),))

    def decode(self, clips, snr=None, **_):
        pairs = [(clip.text, clip.text.replace("crossing", "grossing")) for clip in clips]
        return [doubtful(*(reversed(pair) if helps else pair)) for pair in pairs]

    monkeypatch.setattr(CorpusDecoder, "decode", decode)
    monkeypatch.setattr("whisper_adapt.eval.statistics.MIN_GROUPS", 2)
    folder = corrector(f"model={run}", "corrector.mode=ngram", f"out={tmp_path / 'run'}")
    found = results(folder)
    assert found["served"]["corrector"] == ("ngram" if helps else "none")
    alone, rescored = select(found["scores"], model="tuned", normalizer="multilingual", language="all")
    assert (rescored["wer"] < alone["wer"]) == helps
    correct = Recognizer(shutil.copytree(folder / "model", tmp_path / "field")).correct
    assert correct(doubtful("Zebra grossing.", "Zebra crossing.")).text == f"Zebra {'c' if helps else 'g'}rossing."


def test_text_in_the_search_is_served_at_the_weight_that_helped(run, tmp_path, monkeypatch):
    def decode(self, clips, snr=None, **_):
        helps = [one.weight for one in self.options.steering] == [0.5]
        return [
            Transcript(text := clip.text if helps else "wrong", "en", (Segment(text, 0, 1, "en"),)) for clip in clips
        ]

    monkeypatch.setattr(CorpusDecoder, "decode", decode)
    monkeypatch.setattr("whisper_adapt.eval.statistics.MIN_GROUPS", 2)
    (tmp_path / "text.txt").write_text("Mind the okapi.\n", "utf-8")
    folder = corrector(f"model={run}", f"corrector.text={tmp_path / 'text.txt'}", f"out={tmp_path / 'run'}")
    found = results(folder)
    (steered,) = select(found["scores"], model="tuned", corrector="text", normalizer="multilingual", language="all")
    assert found["served"]["corrector"] == "text" and steered["wer"] == 0
    field = shutil.copytree(folder / "model", tmp_path / "field")
    assert total(KenLM(field / "text.arpa"), "mind the okapi") > total(KenLM(field / "text.arpa"), "okapi the mind")
    options = {}, {"text": ["Other words."]}, {"corrector": "none"}
    assert [[one.weight for one in Recognizer(field, **own).options.steering] for own in options] == [[0.5], [1], []]
