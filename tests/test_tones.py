import unicodedata

import hypothesis
import pytest
from hypothesis import strategies as st

from whisper_adapt.commands.cli import main
from whisper_adapt.commands.score import score
from whisper_adapt.core.errors import UserError
from whisper_adapt.eval.tones import MARKS, aligned_tones, strip_tones, syllables


@pytest.mark.parametrize(
    ("language", "text", "bare", "tones"),
    [
        ("yo", "ọ̀rẹ́ ṣe", "ọrẹ ṣe", ["low", "high", "unmarked"]),
        ("yo", "wọ́n ń bọ̀ n̄kan", "wọn n bọ nkan", ["high", "high", "low", "unmarked", "unmarked"]),
        ("vi", "việt đường ăn ngã", "viêt đương ăn nga", ["nặng", "huyền", "unmarked", "ngã"]),
        ("ig", "ṅụ́ nwā", "ṅụ nwa", ["high", "downstep"]),
    ],
)
def test_tone_marks_are_told_from_other_diacritics(language, text, bare, tones):
    assert strip_tones(text, language) == bare
    assert [one.tone for one in syllables(text, language)] == tones


def test_a_lost_syllable_shifts_no_tone_and_a_marks_place_is_no_error():
    assert list(aligned_tones("bàbá mi dé", "bá mì dé", "yo")) == [
        ("low", "high"),
        ("unmarked", "low"),
        ("high", "high"),
    ]
    assert list(aligned_tones("hoà", "hòa", "vi")) == [("huyền", "huyền")]


@hypothesis.given(st.text("abeọẹnm ṣăơ\u0300\u0301\u0304\u0323\u0309'1"), st.sampled_from(sorted(MARKS)))
def test_any_text_agrees_with_itself_in_either_unicode_form(text, language):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert syllables(composed, language) == syllables(decomposed, language)
    assert all(said == written for said, written in aligned_tones(composed, decomposed, language))
    assert {one.tone for one in syllables(strip_tones(text, language), language)} <= {"unmarked"}


def test_score_gives_rates_with_and_without_tones_and_their_confusions(tmp_path, capsys):
    (file := tmp_path / "pairs.csv").write_text("reference,hypothesis\nọkọ̀ mi,Ọkọ́ mi.\nọmọ dé,omo dé\n", "utf-8")
    (tones,) = score(file, language="yo")["tones"]
    assert (tones["wer"], tones["toneless_wer"], tones["accuracy"]) == (2 / 4, 1 / 4, 5 / 6)
    assert {"said": "low", "written": "high", "syllables": 1} in tones["confusion"]
    assert not score(file, language="fr")["tones"]
    with pytest.raises(SystemExit):
        main(["score", str(file), "--language=yo"])
    assert "In the reference" in capsys.readouterr().out


def test_semantic_accuracy_counts_the_judged_rows_of_each_system(tmp_path):
    def scored(*cells):
        lines = [f"{model},a,a,{cell}" for model, cell in zip(["base"] * 3 + ["tuned"] * 3, cells, strict=True)]
        (tmp_path / "p.csv").write_text("\n".join(["model,reference,hypothesis,Meaning", *lines]))
        return score(tmp_path / "p.csv")

    found = scored("no", "No", "YES", "y", "", "TRUE")
    assert [(one["count"], one["of"]) for one in found["meaning"]] == [(1, 3), (2, 2)]
    assert found["semantic_accuracy"] == 1
    assert scored("my car", "no", "a child", "my car", "no", "a child")["semantic_accuracy"] is None
    with pytest.raises(UserError, match=r"p\.csv:4: the meaning 'maybe'"):
        scored("no", "no", "maybe", "", "", "")
