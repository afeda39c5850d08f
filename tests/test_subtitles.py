"""Cues that fit a screen."""

from itertools import pairwise

import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whisper_adapt.pipeline.formats import render
from whisper_adapt.pipeline.subtitles import cues_of, width
from whisper_adapt.pipeline.transcript import Segment, Transcript, Word


def timed(text, pace=0.3, start=0.0, pauses=None, **fields):
    """A segment whose words follow each other at a pace, with some pauses after the words that are named."""
    words = []
    for word in text.split():
        words.append(Word(f" {word}", start, start + pace))
        start += pace + (pauses or {}).get(word, 0)
    return Segment(text, words[0].start, words[-1].end, "en", tuple(words), **fields)


def texts(*segments):
    return [" ".join(cue.lines) for cue in cues_of(segments)]


def test_a_cue_ends_with_its_sentence_or_else_its_clause():
    first, second = "We met Dr. Okafor at the gate.", "She had waited there since the early morning train came in,"
    third = "and nobody had thought to tell her that the line was closed."
    assert texts(timed(f"{first} {second} {third}")) == [first, second, third]


def test_speech_without_punctuation_is_divided_at_its_pauses():
    first, second = "climb to six thousand feet and turn left", "contact the tower when you are established inbound"
    assert texts(timed(f"{first} {second}", pauses={"left": 0.5})) == [first, second]
    assert texts(timed("say again", pauses={"say": 3})) == ["say", "again"]


def test_a_cue_may_span_segments_and_starts_with_its_first_word():
    (cue,) = cues_of([timed("The pump on line", start=4), timed("four is leaking.", start=5.2)])
    assert (cue.start, cue.end, cue.lines) == (4, pytest.approx(6.1), ("The pump on line four is leaking.",))


def test_two_lines_part_at_a_clause():
    (cue,) = cues_of([timed("When the pressure drops, close the valve at the far end.")])
    assert cue.lines == ("When the pressure drops,", "close the valve at the far end.")


def test_unspaced_text_is_divided_at_its_own_punctuation_and_gains_no_spaces():
    clauses = ["今天早上我们在车站等了很长时间，", "可是火车一直没有来。", "后来工作人员告诉我们线路已经关闭了。"]
    cues = cues_of([Segment("".join(clauses), 0, 10, "zh")])
    assert [cue.lines for cue in cues] == [tuple(clauses[:2]), (clauses[2],)]


def test_channels_have_their_own_labelled_cues_and_turns():
    segments = timed("Are you there?", channel=1), timed("Yes.", start=0.5, channel=2)
    assert [(cue.start, *cue.lines) for cue in cues_of(segments)] == [(0, "[1] Are you there?"), (0.5, "[2] Yes.")]
    assert render(Transcript("", "en", segments), "a.wav", "txt") == "[1] Are you there? [2] Yes.\n"


PIECES = [
    "a",
    "word",
    " ",
    " ",
    ", ",
    ". ",
    "\n",
    "x" * 50,
    "今天",
    "。",
    "น้ำ",
    "เป็น",
    "ọ̀",
    "<i>",
    "-->",
    "\u0301" * 45,
]
SEGMENTS = st.tuples(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.floats(0, 30), st.floats(0, 3))


@given(st.lists(SEGMENTS, max_size=3), st.sampled_from([None, 12]))
def test_every_cue_fits_and_no_text_is_lost(drawn, channel):
    segments, now = [], 0.0
    for text, seconds, pause in drawn:
        segments.append(Segment(text, now, now + seconds, "en", channel=channel))
        now += seconds + pause
    cues = cues_of(segments)
    assert all(1 <= len(cue.lines) <= 2 and min(map(width, cue.lines)) > 0 for cue in cues)
    assert all(max(map(width, cue.lines)) <= 42 and 0.099 < cue.end - cue.start < 7.001 for cue in cues)
    assert all(before.end <= after.start for before, after in pairwise(cues))
    shown = "".join("".join(cue.lines).removeprefix("[12]") for cue in cues)
    assert "".join(shown.split()) == "".join("".join(text for text, _, _ in drawn).split())
    for format in ("srt", "vtt"):
        written = render(Transcript("", "en", tuple(segments)), "a.wav", format)
        assert len(pysubs2.SSAFile.from_string(written, format)) == len(cues)
