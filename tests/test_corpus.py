import csv
import io
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, load_corpus, needs_shared, said, tone, write_tone

from whisper_adapt.core.errors import UserError, refuse
from whisper_adapt.core.languages import language_code
from whisper_adapt.core.tables import Columns, decode, read_table, write_table
from whisper_adapt.data_prep.capitals import lower_capitals
from whisper_adapt.data_prep.languages import assign_languages
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.data_prep.splits import assign_splits
from whisper_adapt.recipes.schema import Data

ROWS = [("a/1.wav", "Höhe prüfen, bitte", "007"), ("a/2.wav", "NA", "7")]
CLEAN = 'file_name,text,speaker\na/1.wav,"Höhe prüfen, bitte",007\na/2.wav,NA,7\n'
SAVED = {
    "clean.csv": CLEAN.encode(),
    "bom.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": "Flug 12\n\nFile Name;Text;SPEAKER\na\\1.wav;Höhe prüfen, bitte;007\n;;\na/2.wav;NA;7".encode(
        "cp1252"
    ),
    "unicode.tsv": "path\tsentence\tclient_id\na/1.wav\tHöhe prüfen, bitte\t007\na/2.wav\tNA\t7\n".encode("utf-16"),
    "decomposed.csv": CLEAN.replace("ö", "o\u0308").encode(),
    "nemo.jsonl": "\n".join(json.dumps({"audio_filepath": a, "text": t, "speaker": s}) for a, t, s in ROWS).encode(),
}


def read(path, **options):
    clips, problems, _ = read_corpus(path, **options)
    refuse("Broken:", [str(problem) for problem in problems if problem.broken])
    return clips


@pytest.fixture
def folder(tmp_path):
    write_tone(tmp_path / "a/1.wav", 2)
    write_tone(tmp_path / "a/2.wav", 1)
    return tmp_path


@pytest.mark.parametrize("name", SAVED)
def test_tables_as_people_save_them(folder, name):
    (folder / name).write_bytes(SAVED[name])
    clips = read(folder)
    assert [(clip.recording, clip.text, clip.speaker) for clip in clips] == ROWS
    assert [clip.seconds for clip in clips] == [2, 1]


@given(st.text("a 5€àòß→ọ你\n", max_size=9), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert decode(f"x{text}".encode(encoding), "t") == f"x{text}"


@pytest.mark.parametrize("data", ["Привет".encode("cp1251"), "prüfen".encode("mac_roman"), "ab".encode("utf-16-le")])
def test_other_encodings_are_refused_and_not_garbled(data):
    with pytest.raises(UserError, match="Save it as UTF-8"):
        decode(data, "t")


def test_a_lone_quote_in_tsv_swallows_no_row(folder):
    (folder / "t.tsv").write_text('path\tsentence\na/1.wav\t"Stop\na/2.wav\tnow"\n')
    assert [clip.text for clip in read(folder)] == ['"Stop', 'now"']


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file_name,text\na/1.wav,gear, down", "t.csv:2 has 3 cells"),
        ('file_name,text\na/1.wav,"gear\na/2.wav,down', "t.csv:2 has a stray double quote"),
        ("name,words\na/1.wav,gear", "needs a header with these columns: audio"),
        ("file_name,text\nx.wav,a\nt.csv,b", r"(?s)t.csv:2: .*x.wav does not exist.*t.csv:3: .*cannot be read"),
        ("file_name,text,split\na/1.wav,a,holdout", "'holdout' is not train"),
        ("file_name,text,start,end\na/1.wav,a,500,1500", "ends at 1500 s"),
        ("file_name,text,start,end\na/1.wav,a,1,0.5", "holds no audio"),
    ],
)
def test_broken_tables_are_refused_by_line(folder, table, message):
    (folder / "t.csv").write_text(table)
    with pytest.raises(UserError, match=message):
        read(folder)


CELLS = st.text("ab ä,;\"'=-+@\n|", max_size=8).map(str.strip)


@given(st.lists(st.tuples(CELLS, CELLS).filter(any), min_size=1, max_size=4))
def test_written_tables_read_back_and_hold_no_formula(tmp_path_factory, pairs):
    path, rows = tmp_path_factory.getbasetemp() / "round.csv", [{"a": a, "b": b} for a, b in pairs]
    write_table(path, rows)
    assert [row for _, row in read_table(path, Columns({"a": ["a"], "b": ["b"]}, ["a", "b"]))] == rows
    cells = [cell for row in csv.reader(io.StringIO(path.read_text("utf-8-sig"))) for cell in row]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_kaldi_folders_with_segments(folder):
    (kaldi := folder / "dev").mkdir()
    (kaldi / "wav.scp").write_text("rec ../a/1.wav\n")
    (kaldi / "segments").write_text("u1 rec 0 0.5\nu2 rec 0.5 -1\n")
    (kaldi / "text").write_text("u1 gear down\nu2\n")
    (kaldi / "utt2spk").write_text("u1 x\nu2 y\n")
    found = [(clip.text, len(clip.read()), clip.speaker, clip.split) for clip in read(folder)]
    assert found == [("gear down", 8000, "x", "validation"), ("", 24000, "y", "validation")]
    (kaldi / "wav.scp").write_text("rec sox a.sph -t wav - |\n")
    with pytest.raises(UserError, match="never run"):
        read(folder)


def test_audio_becomes_16_khz_mono(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.stack([tone(1, rate=44100)] * 2, axis=1), 44100)
    (tmp_path / "t.csv").write_text("file;text;start;end\na.flac;x;0,25;0:00:00.75")
    assert np.allclose(read(tmp_path)[0].read()[100:-100], tone(1)[4100:11900], atol=0.01)


def corpus_of(speakers, rows=3):
    return [said("x", speaker=f"s{s}", recording=f"{s}-{r}.wav") for s in range(speakers) for r in range(rows)]


@given(st.integers(3, 60))
def test_splits_are_never_empty_and_share_no_speaker(speakers):
    clips = assign_splits(corpus_of(speakers))
    assert {clip.split for clip in clips} == {"train", "validation", "test"}
    assert len({(clip.speaker, clip.split) for clip in clips}) == speakers


@pytest.mark.parametrize("speakers", [True, False])
def test_adding_rows_moves_none(speakers):
    small, large = ([c if speakers else replace(c, speaker="") for c in corpus_of(n, n // 10)] for n in (40, 90))
    after = {clip.recording: clip.split for clip in assign_splits(large[::-1])}
    assert all(after[clip.recording] == clip.split for clip in assign_splits(small))


def test_one_speaker_is_cut_by_recording_and_one_recording_by_row():
    clips = [said("x", speaker="s", recording=f"{n % 9}.wav", start=n) for n in range(90)]
    assert len({(clip.recording, clip.split) for clip in assign_splits(clips)}) == 9
    assert len({clip.split for clip in assign_splits([replace(clip, recording="a") for clip in clips])}) == 3


def test_given_splits_are_kept():
    clips = [replace(clip, split="test" if clip.speaker == "s0" else "train") for clip in corpus_of(20)]
    assert {clip.speaker for clip in assign_splits(clips) if clip.split == "test"} == {"s0"}


def test_the_seed_changes_the_split_and_strata_get_their_share():
    clips = [replace(c, columns={"accent": "rare" if int(c.speaker[1:]) < 10 else "usual"}) for c in corpus_of(50, 1)]
    assert assign_splits(clips, Data(seed=1)) != assign_splits(clips)
    for seed in range(5):
        cut = assign_splits(clips, Data(seed=seed, stratify="Accent"))
        assert Counter(clip.columns["accent"] for clip in cut if clip.split == "test") == {"rare": 1, "usual": 4}


def test_rows_get_their_main_language():
    texts = ["Wir machen jetzt bitte die landing checklist", "contact the tower now, tschüss", "Das passt so", "123"]
    clips, _ = assign_languages(
        [*(said(text, "") for text in texts), said("x", "Italian"), said("x", "de-AT")], ["en", "de"]
    )
    assert [clip.language for clip in clips] == ["de", "en", "de", "de", "it", "de"]


def test_english_is_never_assumed():
    german = [said("Wir müssen das Fahrwerk heute von Hand ausfahren.", "")]
    assert assign_languages(german, [])[0][0].language == "de"
    with pytest.raises(UserError, match=r"data\.language"):
        assign_languages([said("A 1", "")], [])


def test_capitals_are_lowered_only_where_they_are_the_style():
    assert [c.text for c in lower_capitals([said("GEAR DOWN"), said("IŞIK", "tr")])[0]] == ["gear down", "ışık"]
    cased = [said("TCAS RA"), *[said("Gear down.")] * 9]
    assert lower_capitals(cased) == (cased, [])


@needs_shared
@pytest.mark.parametrize(
    ("name", "language", "count"),
    [
        ("accented-en", "en", 960),
        ("yoruba", "yo", 350),
        ("common-voice/vi", "vi", 33),
        ("common-voice/de", "de", 48),
        ("common-voice/it", "it", 57),
        ("spelled-en", "en", 770),
    ],
)
def test_real_corpora_load_as_they_are(name, language, count):
    clips = load_corpus(f"data.path={SHARED / 'data' / name}").clips
    assert Counter(clip.language for clip in clips) == {language: count}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("deu", "de"),
        ("fre", "fr"),
        ("hau", "ha"),
        ("tgl", "tl"),
        ("jav", "jw"),
        ("mdw", "mdw"),
        ("prs", "prs"),
        ("und", "und"),
    ],
)
def test_a_three_letter_code_gives_that_same_languages_usual_code(name, code):
    assert language_code(name) == code
