"""Every layout and audio format gives the same clips."""

import datetime
import shutil

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, encode, load_corpus, said, write_tone

from whisper_adapt.core.audio import audio_seconds, read_audio
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.markup import lift_markup
from whisper_adapt.data_prep.readers import parse_time, read_corpus

CUES = [(1.0, 2.5, "Höhe prüfen, bitte."), (3.0, 4.0, "Gear down & locked")]


def timed(path, **options):
    clips, problems, _ = read_corpus(path, **options)
    assert {problem.kind for problem in problems} <= {"unused file"}
    return [(clip.start, clip.end, clip.text) for clip in lift_markup(clips, None, annotations=True)[0]]


@pytest.fixture
def talk(tmp_path):
    return write_tone(tmp_path / "Talk.WAV", 5)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_u8", 8000),
        ("a.wav", "pcm_s24le", 96000),
        ("a.flac", "flac", 44100),
        ("a.mp3", "libmp3lame", 44100),
        ("a.opus", "libopus", 48000),
        ("a.m4a", "aac", 44100),
        ("a.mp4", "aac", 48000),
        ("a.mkv", "libopus", 48000),
        ("a.webm", "libopus", 48000),
    ],
)
def test_a_stretch_of_any_format_is_read_at_the_right_time(tmp_path, name, codec, rate):
    time = np.arange(20 * rate) / rate
    beep = (0.5 * np.sin(2 * np.pi * 500 * time) * ((time > 13.5) & (time < 14))).astype(np.float32)
    encode(tmp_path / name, codec, beep, rate, video=name in ("a.mp4", "a.mkv"))
    assert audio_seconds(tmp_path / name) == pytest.approx(20, abs=0.06)
    for start in (0, 13):
        audio = read_audio(tmp_path / name, start, 15)
        loud = start + np.flatnonzero(np.abs(audio) > 0.25) / RATE
        assert (start + len(audio) / RATE, loud[0], loud[-1]) == pytest.approx((15, 13.5, 14), abs=0.015)


SRT = "1\n00:00:01,000 --> 00:00:02,500\nCPT: <i>Höhe prüfen,</i>\nbitte.\n\n"
SRT += "2\n00:00:03,000 --> 00:00:04,000\n- Gear down & locked\n"
VTT = """WEBVTT

NOTE made by hand

first
00:01.000 --> 00:02.500 align:start
<v Anna Berg>Höhe prüfen, bitte.</v>

cue-2
00:00:03.000 --> 00:00:04.000
Gear down &amp; [click] locked
"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "text"), [("talk.srt", SRT), ("Talk.de.vtt", VTT)], ids=["srt", "vtt"])
def test_subtitles_keep_their_own_times(talk, name, text, encoding):
    (talk.parent / name).write_text(text, encoding, newline="\r\n")
    (talk.parent / "talk.txt").write_text("untimed, so second best")
    assert timed(talk.parent) == timed(talk) == timed(talk.parent / name) == CUES


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_textgrids(talk, form):
    from praatio.textgrid import IntervalTier, Textgrid

    grid = Textgrid()
    for name, entries in (("Anna", CUES[:1]), ("Ben", CUES[1:]), ("Ben - phones", [(3, 3.1, "g")])):
        grid.addTier(IntervalTier(name, entries, 0, 5))
    grid.save(str(talk.with_suffix(".TextGrid")), form, includeBlankSpaces=True)
    assert timed(talk.parent) == CUES
    assert [clip.columns["speaker_label"] for clip in read_corpus(talk)[0]] == ["Anna", "Ben"]


def test_text_and_word_files_in_split_folders_and_what_has_no_partner(tmp_path):
    import docx

    for name in ("train/day 1/a", "test/b", "lonely"):
        write_tone(tmp_path / f"{name}.wav")
    (tmp_path / "train/day 1/a.txt").write_text("Gear\ndown.\n")
    document = docx.Document()
    document.add_paragraph("Flaps one.")
    for cell, text in zip(document.add_table(1, 3).rows[0].cells, ["0:01", "FO", "Checked."], strict=True):
        cell.text = text
    document.save(tmp_path / "test/b.docx")
    for name in ("README.txt", "orphan.txt", "notes.csv"):
        (tmp_path / name).write_text("a,b")
    clips, problems, _ = read_corpus(tmp_path)
    found = {(clip.split, clip.text) for clip in lift_markup(clips, None, annotations=True)[0]}
    assert found == {("train", "Gear down."), ("test", "Flaps one. Checked.")}
    assert [problem.kind for problem in problems] == ["no transcript", "no audio"]


def test_split_folders_may_differ_in_layout(tmp_path):
    write_tone(tmp_path / "train/a.wav").with_name("metadata.csv").write_text("file_name,text\na.wav,one")
    write_tone(tmp_path / "test/b.wav").with_suffix(".txt").write_text("two")
    assert {(clip.split, clip.text) for clip in read_corpus(tmp_path)[0]} == {("train", "one"), ("test", "two")}


def test_workbooks_with_a_title_typed_cells_and_odd_columns(talk):
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active.append(["just notes"])
    sheet = workbook.create_sheet("Test")
    for row in (
        ["Flight 12"],
        ["Aufnahme", "Start (s)", "End", "Gesagt", "Text", "Speaker"],
        [talk.name, datetime.time(0, 0, 1), 2.5, CUES[0][2], "not this", 7],
        [],
        [talk.name, "3,0", datetime.timedelta(seconds=4), CUES[1][2], "nor this", "007"],
    ):
        sheet.append(row)
    workbook.save(table := talk.with_name("list.xlsx"))
    columns = {"audio": "Aufnahme", "text": "gesagt"}
    assert timed(talk.parent, columns=columns) == CUES
    assert [(clip.speaker, clip.split) for clip in read_corpus(table, columns)[0]] == [("7", "test"), ("007", "test")]
    with pytest.raises(UserError, match=r"data\.columns"):
        read_corpus(table)


@given(st.integers(0, 36_000_000), st.sampled_from(".,"))
def test_times_in_any_form(milliseconds, mark):
    seconds, rest = divmod(milliseconds, 1000)
    clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    for form in (seconds, clock, f"{seconds // 60}:{seconds % 60:02}"):
        assert parse_time(f"{form}{mark}{rest:03}") == pytest.approx(milliseconds / 1000)


@pytest.mark.parametrize("form", ["parquet", "saved", "hub"])
def test_hugging_face_datasets(tmp_path, monkeypatch, form):
    import datasets
    import pyarrow

    def part(numbers):
        sounds = [write_tone(tmp_path / "gone" / f"{n}.flac", 1, 300 + n).read_bytes() for n in numbers]
        columns = {"audio": [{"bytes": sound, "path": "x.flac"} for sound in sounds], "lang": [1] * len(numbers)}
        table = pyarrow.table(columns | {"sentence": [f"Satz {n}" for n in numbers]})
        features = {"audio": datasets.Audio(), "lang": datasets.ClassLabel(names=["en", "de"])}
        return datasets.Dataset(table).cast(datasets.Features(features | {"sentence": datasets.Value("string")}))

    splits = datasets.DatasetDict(train=part([0, 1]), dev=part([2]), test=part([3]))
    shutil.rmtree(tmp_path / "gone")
    monkeypatch.chdir(tmp_path)
    if form == "parquet":
        for name, rows in splits.items():
            rows.to_parquet(f"corpus/data/{name}-00000-of-00001.parquet")
    elif form == "saved":
        splits.save_to_disk("corpus")
    else:
        monkeypatch.setattr(datasets, "load_dataset", lambda *name: {("owner/speech", "de"): splits}[name])
    clips = load_corpus(f"data.path={'owner/speech:de' if form == 'hub' else 'corpus'}").clips
    expected = [("Satz 0", "train"), ("Satz 1", "train"), ("Satz 2", "validation"), ("Satz 3", "test")]
    assert sorted((clip.text, clip.split) for clip in clips) == expected
    assert all(clip.language == "de" and len(clip.read()) == RATE for clip in clips)


def test_corpora_mix_with_weights_and_keep_their_own_splits(tmp_path, corpus):
    for number in range(6):
        write_tone(tmp_path / f"{number}.wav", 1, 900 + number).with_suffix(".txt").write_text("extra")
    clips = load_corpus(f"data.path=[{corpus},{tmp_path}]", "data.weights=1,3", "data.language=en").clips
    assert {(clip.text == "extra", clip.weight) for clip in clips} == {(False, 1), (True, 3)}
    assert {clip.split for clip in clips if clip.text == "extra"} == {"train", "validation", "test"}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["CPT: Gear [inaudible] down. F/O: Down (laughs).", "<unk> Go"], ["Gear down. Down.", "Go"]),
        (["Anna Berg: Hallo", "Ben: Ja"] * 3, ["Hallo", "Ja"] * 3),
        (["00:01:02 Speaker 1: at 12:30 (local)"], ["at 12:30 (local)"]),
        (["Achtung: Vögel", "QNH: 1013", "Flaps: set", "a < b > c"], None),
    ],
)
def test_labels_and_annotations_are_lifted_and_speech_is_not(texts, expected):
    clips = lift_markup([said(text) for text in texts], None, annotations=True).clips
    assert [clip.text for clip in clips] == (expected or texts)


def test_a_row_of_only_an_annotation_is_listed_and_not_trained_as_silence():
    clips, problems, _ = lift_markup([said("ATC: [unintelligible]", origin="t:2")], None, annotations=True)
    assert not clips and problems[0].origin == "t:2"


def test_limits_are_refused_without_reading_on(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("file,text\n" + "a,b\n" * 1_000_100)
    with pytest.raises(UserError, match="1,000,000"):
        read_corpus(tmp_path / "t.csv")
    soundfile.write(tmp_path / "long.wav", np.zeros(11 * 3600 * 10), 10)
    (tmp_path / "long.txt").write_text("x")
    assert "the limit is 10" in read_corpus(tmp_path / "long.wav")[1][0].message
