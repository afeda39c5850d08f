import json
import shutil

import numpy as np
import pytest
import soundfile
from support import RATE, SHARED, load_corpus, needs_shared, tone, write_tone

from whisper_adapt.commands.cache import cache as show_cache
from whisper_adapt.commands.check import check
from whisper_adapt.commands.cli import main
from whisper_adapt.commands.prepare import prepare
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.readers import read_corpus
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.transcript import Transcript


def test_every_fault_is_reported_at_once_with_its_row(tmp_path, capsys):
    for number in range(9):
        write_tone(tmp_path / f"{number}.wav", 20 if number in (3, 4) else 1, 300 + 10 * number)
    soundfile.write(tmp_path / "silent.wav", np.zeros(RATE), RATE)
    soundfile.write(tmp_path / "clipped.wav", np.clip(9 * tone(1), -1, 1), RATE)
    soundfile.write(tmp_path / "copy.flac", soundfile.read(tmp_path / "0.wav", dtype="int16")[0], RATE)
    soundfile.write(tmp_path / "cut.flac", np.random.default_rng(0).uniform(-0.1, 0.1, 5 * RATE), RATE)
    (tmp_path / "cut.flac").write_bytes((tmp_path / "cut.flac").read_bytes()[:30_000])
    (tmp_path / "junk.mp3").write_text("not audio")
    rows = [
        ("0.wav,We are cleared to land.,ann,train", []),
        ("gone.wav,x,ann,train", ["missing audio"]),
        ("junk.mp3,x,ann,train", ["unreadable audio"]),
        ("cut.flac,x,ann,train", ["unreadable audio"]),
        ("silent.wav,x,ann,train", ["silent audio"]),
        ("clipped.wav,Flaps are now set.,ann,train", ["clipped audio"]),
        ("copy.flac,x,bo,test", ["duplicate audio", "audio leak"]),
        ("1.wav,,ann,train", ["empty text"]),
        (f"2.wav,{'Far too much. ' * 9},ann,train", ["text too long"]),
        ("3.wav,Yes,ann,train", ["text too short"]),
        (f"4.wav,{'ਓ' * 300},ann,train", ["overlong text"]),
        ("5.wav,WE ARE ALL SHOUTING.,ann,train", ["mixed styles"]),
        ("6.wav,on/off,ann,train", ["suppressed character"]),
        ("7.wav,x,ann,test", ["speaker leak"]),
    ]
    (tmp_path / "t.csv").write_text("\n".join(["file,text,speaker,split", *(row for row, _ in rows)]), "utf-8")
    with pytest.raises(SystemExit, match="2"):
        main(["check", f"data.path={tmp_path}", "data.language=en", "--json"])
    report = json.loads(capsys.readouterr().out)
    expected = {(line, kind) for line, (_, kinds) in enumerate(rows, 2) for kind in kinds}
    assert {(problem["row"], problem["kind"]) for problem in report["problems"]} == {*expected, (None, "unused file")}
    assert {problem["row"] for problem in report["problems"] if problem["severity"] == "error"} == {3, 4, 5, 6, 12}
    assert (report["clips"], report["seconds"]) == (9, 28)
    assert report["hours"]["speaker"] == pytest.approx({"ann": 27 / 3600, "bo": 1 / 3600})


def test_a_clean_corpus_passes(corpus, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["check", f"data.path={corpus}"])
    assert "12 usable clip(s)" in capsys.readouterr().out


def test_copies_of_a_sound_are_never_cut_into_two_splits(tmp_path):
    for number in range(60):
        write_tone(tmp_path / f"{number}.wav", 0.2, 300 + number % 30).with_suffix(".txt").write_text(str(number % 30))
    clips = load_corpus(f"data.path={tmp_path}", "data.language=en").clips
    assert len({(clip.text, clip.split) for clip in clips}) == 30 and len({clip.split for clip in clips}) == 3


@needs_shared
def test_a_model_ranks_swapped_transcripts_first_and_speech_needs_text(tmp_path):
    clips = read_corpus(SHARED / "data/common-voice/de")[0][:9]
    texts = [clips[1].text, clips[0].text, *(clip.text for clip in clips[2:8]), ""]
    lines = (f"{clip.audio}\t{text}" for clip, text in zip(clips, texts, strict=True))
    (tmp_path / "t.tsv").write_text("\n".join(["path\ttext", *lines]), "utf-8")
    report = check(f"data.path={tmp_path}", "data.language=de", "model=tiny")
    assert {row["row"] for row in report["suspects"][:2]} == {2, 3}
    assert [problem["row"] for problem in report["problems"] if problem["severity"] == "error"] == [10]


def test_an_excluded_speaker_leaves_the_corpus_and_the_cache(corpus, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("WHISPER_ADAPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        Recognizer, "transcribe_all", lambda _, all, __, options: [Transcript(f"secret-{len(a())}-") for a in all]
    )
    copy = shutil.copytree(corpus, tmp_path / "corpus")
    check(f"data.path={copy}", f"model={checkpoint.name}")
    store = tmp_path / "cache/whisper-adapt-cache/heard/heard.sqlite"
    assert b"secret-8000-" in store.read_bytes() and store.parent.stat().st_mode & 0o077 == 0

    (copy / "0.wav").unlink()
    clips = load_corpus(f"data.path={copy}", "data.exclude_speakers=earhart0").clips
    assert len(clips) == 11 and b"secret-8000-" not in store.read_bytes() and b"secret-9600-" in store.read_bytes()
    with pytest.raises(UserError, match="no row has the speaker 'erhart3'"):
        load_corpus(f"data.path={copy}", "data.exclude_speakers=Erhart3")
    assert any(show_cache().values()) and not any(show_cache(delete=True).values())


def test_a_prepared_corpus_reads_back_the_same_and_is_not_overwritten(corpus, tmp_path):
    out, prepared = prepare(f"data.path={corpus}", f"out={tmp_path / 'out'}")
    assert (out / "metadata.csv").read_text("utf-8-sig").startswith("file_name,start,end,text,speaker,language,split")

    def labels(clips):
        return [(c.audio, c.start, c.end, c.text, c.speaker, c.language, c.split, c.columns) for c in clips]

    assert labels(load_corpus(f"data.path={out}").clips) == labels(prepared.clips)
    with pytest.raises(UserError, match="may have been edited"):
        prepare(f"data.path={corpus}", f"out={out}")
