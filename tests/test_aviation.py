import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whisper_adapt.normalizers import get_normalizer

AVIATION = {language: get_normalizer("aviation", language) for language in ("en", "de")}

SAME = """
en | FL 070 | fl70 | flight level seven zero | Flight Level 70 | flight level seventy
en | FL100 | flight level one hundred | flight level one zero zero
en | FL240 | flight level two forty | flight level 2-4-0
en | HDG 005° | heading zero zero five degrees | heading double oh five degrees
en | 121.905 | one two one decimal niner zero fife | one twenty-one point nine oh five
en | 124.300 | 124.3 | one two four decimal three | one two four point three zero
en | RWY 09R | runway zero nine right | runway 09 right | Runway 09 R | rwy09r
en | cleared to land 36C | cleared to land three six centre
en | runway 4L | runway four left
en | Speedbird 21L | speedbird two one lima | Speed Bird 21 Lima
en | DLH4MR | D L H four mike romeo
en | 11,500ft | one one thousand five hundred feet | eleven thousand five hundred feet | 11500 FT
en | 10000 ft | one zero thousand feet | ten thousand feet | 10 thousand feet
en | 2500 | two thousand five hundred | twenty-five hundred | two tousand five hundred
en | 5000 250 kt | five thousand two five zero knots | five thousand, two hundred and fifty knots
en | 1000 2000 | one thousand two thousand | a thousand, two thousand
en | 105 | one hundred and five | a hundred five | one oh five
en | D-EFGH | d-efgh | delta echo foxtrot golf hotel | D E F G H
en | OE-LBA | oscar echo lima bravo alfa
en | N172SP | november one seven two sierra papa
en | B777 | bravo triple seven
en | ILS DME | I.L.S. D.M.E. | ils dme | i l s d m e
en | CSA 1HHH | C S A one triple hotel
en | atc, ifr | A.T.C. I F R
en | 4,500 ft | four thousand, five hundred feet
en | EDDM | echo delta delta mike
en | CAT IIIb | cat three bravo | Cat 3B
en | M.78 | Mach 0.78 | mach decimal seven eight | mach point seven eight
en | -12°C | minus one two degrees celsius | minus twelve degrees Celsius
en | RVR 550m | r v r five five zero metres | RVR 550 meters
en | 8 NM | eight miles | 8nm | eight nautical miles
en | 1,500 ft/min | one thousand five hundred feet per minute | 1500 fpm
en | 998 hPa | niner niner eight hectopascals
en | 55% N1 | fifty-five per cent N one
en | we're going around, OK | We are going around. Okay.
en | go-around | er, go um around!
en | 2nd left | second left
de | Flugfläche eins null null | FL100 | FLUGFLÄCHE HUNDERT
de | 4.500 Fuß | viertausendfünfhundert Fuß | vier tausend fünf hundert FUSS | 4500 ft | 4,500 ft
de | 119,775 | 119.775 | eins eins neun Komma sieben sieben fünf
de | 121.500 | eins zwo eins Komma fünf
de | Piste 07L | Piste null sieben links
de | 321 kt | dreihunderteinundzwanzig Knoten
de | 1 NM | eine Meile
de | 2000 kg | zweitausend Kilo
de | 64,5 t | vierundsechzig Komma fünf Tonnen
de | VOR Anflug | V O R Anflug | vor anflug
de | äh, gear down, ähm, bitte | Gear down bitte
"""

DIFFERENT = """
en | heading 090 | heading 90 | heading 009 | heading 900
en | 121.5 | 12.15 | 1215 | 121.05 | 121.55
en | runway 09L | runway 09R | runway 09C | runway 09 | runway 9L | runway zero nine lima
en | FL100 | FL10 | FL110 | 100 feet
en | 4,500 | 4.5 | 45 | 4,050 | 405
en | twenty seven | twenty, seven | seventy two
en | -5 | 5 | +5 | .5
en | 1/2 | 12 | 1.2
en | climb to four zero | climb two four zero | climb to for zero
en | 5 miles | 5 kilometers | five mike | 5 knots
en | can | can't
en | uh-huh | uh | no
en | oscar | zero | oh
en | left engine (number one) | left engine
de | er steigt um zehn | steigt um zehn | er steigt zehn
de | 1,5 | 15 | 1.500 | 1,05
de | einundzwanzig | zwölf | zwanzig eins eins
de | ein Triebwerk | kein Triebwerk | eins Triebwerk
de | Achtung | acht | nacht
"""


def rows(table):
    return [[cell.strip() for cell in line.split("|")] for line in table.strip().splitlines()]


@pytest.mark.parametrize("row", rows(SAME), ids=lambda row: row[1])
def test_forms_of_one_value_agree(row):
    assert len({AVIATION[row[0]](form) for form in row[1:]}) == 1


@pytest.mark.parametrize("row", rows(DIFFERENT), ids=lambda row: row[1])
def test_different_values_stay_different(row):
    assert len({AVIATION[row[0]](form) for form in row[1:]}) == len(row) - 1


def test_each_digit_and_spelled_letter_is_a_token():
    assert AVIATION["en"]("HB-JVA, QNH 0998, 118.1") == "h b j v a q n h 0 9 9 8 1 1 8 point 1"


def test_short_words_are_not_taken_for_abbreviations():
    words = "the and off who she pre ask old own its act end ich ist und uns uhr ihr als oft"
    assert AVIATION["en"](words) == words


ONES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TEENS = ["ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
EINER = ["", "ein", "zwei", "drei", "vier", "fünf", "sechs", "sieben", "acht", "neun", "zehn", "elf", "zwölf"]
ZEHNER = ["", "", "zwanzig", "dreißig", "vierzig", "fünfzig", "sechzig", "siebzig", "achtzig", "neunzig"]


def english(n):
    for scale, name in ((1000, "thousand"), (100, "hundred")):
        if n >= scale:
            return f"{english(n // scale)} {name} {english(n % scale) if n % scale else ''}"
    return (ONES + TEENS)[n] if n < 20 else f"{TENS[n // 10]} {ONES[n % 10] if n % 10 else ''}"


def german(n):
    for scale, name in ((1000, "tausend"), (100, "hundert")):
        if n >= scale:
            return f"{german(n // scale)}{name}{german(n % scale)}"
    if n < 20:
        return EINER[n] if n < 13 else {16: "sech", 17: "sieb"}.get(n, EINER[n - 10]) + "zehn"
    return (f"{EINER[n % 10]}und" if n % 10 else "") + ZEHNER[n // 10]


@given(st.integers(1, 999_999))
def test_any_cardinal_gives_its_digits(number):
    digits = " ".join(str(number))
    assert AVIATION["en"](english(number)) == AVIATION["en"](f"{number:,}") == digits
    assert AVIATION["de"](german(number) + ("s" if number % 100 == 1 else "")) == digits


@given(st.text("0123456789", min_size=1, max_size=8))
def test_any_digit_string_survives_being_spoken(digits):
    assert AVIATION["en"](" ".join(ONES[int(digit)] for digit in digits)) == AVIATION["en"](digits) == " ".join(digits)


FRAGMENTS = sorted(
    {word for row in rows(SAME + DIFFERENT) for form in row[1:] for word in form.split()}
    | {
        "uh",
        "oh",
        "a",
        "and",
        "india",
        "cat",
        "kilo",
        "x",
        "ray",
        "0",
        "00",
        "m",
        "l",
        "take",
        "off",
        "[x]",
        "it",
        "'s",
    }
)
PHRASES = st.lists(st.tuples(st.sampled_from(FRAGMENTS), st.sampled_from([" ", " ", " ", ", ", "-", ""])), max_size=7)


@settings(max_examples=2000)
@given(PHRASES, st.sampled_from(["en", "de"]))
def test_it_is_idempotent_and_blind_to_case(phrase, language):
    normalize, text = AVIATION[language], "".join(word + gap for word, gap in phrase)
    once = normalize(text)
    assert normalize(once) == once == normalize(text.upper()) == normalize(text.lower())
