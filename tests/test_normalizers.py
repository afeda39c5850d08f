import csv
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishNumberNormalizer, EnglishTextNormalizer

from whisper_adapt.core.errors import UserError
from whisper_adapt.normalizers import Rules, get_normalizer

MULTILINGUAL = get_normalizer("multilingual")


def test_pairs_are_equated_or_kept_apart_as_listed():
    """The pairs are model-written."""
    with (ROOT / "tests/fixtures/normalizer-cases.tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    failed = [
        (name, case["a"], normalize(case["a"]), normalize(case["b"]))
        for case in cases
        for name in case["normalizers"].split()
        for normalize in [get_normalizer(name, case["language"])]
        if (normalize(case["a"]) == normalize(case["b"])) != (case["expect"] == "same")
    ]
    assert cases and not failed


@pytest.mark.parametrize(
    ("name", "original"),
    [("basic", BasicTextNormalizer), ("number", EnglishNumberNormalizer), ("english", EnglishTextNormalizer)],
)
def test_whispers_normalizers_are_unchanged_even_by_rules(name, original):
    text = " Ähm, Mr. Smith's twenty-one [noise] colours (sic)! "
    assert get_normalizer(name, "de", Rules(fillers={"all": ["sic", "mr"]}))(text) == original()(text)


def test_none_changes_nothing():
    assert get_normalizer("none")(" Gear,  DOWN! ") == " Gear,  DOWN! "


@pytest.mark.parametrize(
    ("name", "language", "text", "expected"),
    [
        ("proposed1", "en", "Uh, line-up via ECHO, twenty-two metres", "lineup via e 22 meters"),
        ("proposed1", "en", "Oscar two", "o 2"),
        ("proposed2", "en", "Oscar two", "02"),
        ("proposed3", "en", "Oscar two", "o 2"),
        ("proposed1", "de", "Ähm, schön", "schön"),
        ("proposed2", "de", "Ähm, schön", "schon"),
        ("proposed3", "de", "Ähm, schön", "schon"),
        ("proposed2", "en", "we're at 4,500 and 5%", "we are at 4500 and 5%"),
    ],
)
def test_the_papers_normalizers_and_the_faults_they_keep(name, language, text, expected):
    assert get_normalizer(name, language)(text) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("hi", "यह किताब है।", "यह किताब है"),
        ("yo", "Ọ̀rọ̀ náà!", "ọ̀rọ̀ náà"),
        ("de", "Um zehn wär's schön.", "um zehn wär's schön"),
        ("en", "-5, 118.7 or 11.87; 007", "-5 118.7 or 11.87 007"),
        ("en", "“Well-known” [sic] 5% (roughly)…", "well known sic 5 % roughly"),
        ("tr", "IŞIK İÇİN", "ışık için"),
        ("el", "ΟΔΟΣ οδος", "οδοσ οδοσ"),
        ("zh", "你好，世界！ＡＢＣ", "你好世界abc"),
        ("th", "สวัสดี ครับ", "สวัสดีครับ"),
        ("ko", "안녕, 세상.", "안녕 세상"),
        ("ar", "مرحـــبًا، بك؟", "مرحبا بك"),
        ("fa", "می\u200cروم", "میروم"),
        ("he", 'צה"ל', "צהל"),
        ("hy", "Ինչպե՞ս", "ինչպես"),
        ("ca", "Col·legi", "col·legi"),
        ("en", "10² m", "10² m"),
    ],
)
def test_multilingual_drops_only_case_and_punctuation(language, text, expected):
    assert get_normalizer("multilingual", language)(text) == unicodedata.normalize("NFC", expected)


SCRIPTS = st.text("aAéÉọ̀ß İıΣςकिा्你ーกิ،'’-.,:% 05 ", max_size=20)


@given(SCRIPTS)
def test_multilingual_is_idempotent_and_blind_to_unicode_form(text):
    once = MULTILINGUAL(text)
    assert MULTILINGUAL(once) == once == MULTILINGUAL(unicodedata.normalize("NFD", text))


@given(st.text(max_size=30), st.sampled_from([*map(get_normalizer, ["multilingual", "aviation", "proposed1"])]))
def test_any_text_gives_one_tidy_line(text, normalize):
    result = normalize(text)
    assert result == " ".join(result.split())


@pytest.mark.parametrize("name", ["proposed1", "proposed2", "proposed3", "multilingual", "aviation"])
def test_users_rules_apply(name):
    rules = Rules(["Fuel flow"], {"German": ["halt"], "all": ["you know"]}, {"A/THR": "autothrust"})
    german, english = (get_normalizer(name, language, rules) for language in ("de", "en"))
    assert german("halt, you know, fuel-flow A/THR") == german("fuelflow autothrust") == "fuelflow autothrust"
    assert english("halt") == "halt"


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(UserError, match="Did you mean aviation"):
        get_normalizer("aviaton")


def test_the_command_keeps_lines_and_imports_no_torch():
    program = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules));"
    program += "from whisper_adapt.commands.cli import main; main()"
    command = [sys.executable, "-c", program, "normalize", "aviation", "--language", "de"]
    done = subprocess.run(command, input="Piste fünf\r\n\r\nÄhm, schön".encode("cp1252"), capture_output=True)
    assert done.stdout.decode().splitlines() == ["piste 5", "", "schön", "False"]


@pytest.mark.parametrize(
    ("language", "one", "other", "agree"),
    [
        ("zh", "后来他们开车", "後來他們開車", True),
        ("en", "里面很热", "裡面很熱", True),
        ("ja", "機械", "机械", False),
        ("ar", "ذَهَبَ الوَلَدُ إِلَى ٣", "ذهب الولد الى 3", True),
        ("he", "שָׁלוֹם", "שלום", True),
        ("ru", "ещё за́мок", "еще замок", True),
        ("sr", "Љубав и џем", "ljubav i džem", True),
        ("yo", "ọkọ̀", "ọkọ́", False),
        ("vi", "má", "mà", False),
        ("th", "ไม้", "ไม่", False),
    ],
)
def test_spellings_of_the_same_words_agree_and_tone_marks_count(language, one, other, agree):
    normalize = get_normalizer("multilingual", language)
    assert (normalize(one) == normalize(other)) == agree
