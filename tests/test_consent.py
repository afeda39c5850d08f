"""We delete only what we wrote, a speaker who withdraws is gone from everywhere, and no public file names anyone."""

import json
import shutil

import pyarrow.parquet
import pytest
from support import results, said, write_tone

from whisper_adapt.commands.cache import cache
from whisper_adapt.commands.check import check
from whisper_adapt.commands.corrector import corrector
from whisper_adapt.commands.export import export
from whisper_adapt.commands.train import train
from whisper_adapt.core.cache import KINDS, cache_folder, cache_root
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.sources import Sources
from whisper_adapt.eval.breakdowns import breakdowns
from whisper_adapt.experiment.job import plan_job
from whisper_adapt.normalizers import Rules
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.recipes.loader import load_recipe


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WHISPER_ADAPT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def permitted(path, names):
    recipe = load_recipe([f"data.path={path}", f"data.exclude_speakers={names}"])
    return [clip.text for clip in Sources(recipe).read("data.path", str(path)).clips]


def table(folder, rows, header="text,speaker", hertz=300):
    lines = [f"{write_tone(folder / f'{n}.wav', 1, hertz + 9 * n).name},{row}" for n, row in enumerate(rows)]
    (folder / "metadata.csv").write_text("\n".join([f"file_name,{header}", *lines]))
    return folder


def test_the_users_own_files_in_the_caches_place_are_never_deleted(own_cache):
    mine = [write_tone(own_cache / kind / "a.wav", 1, 300 + number) for number, kind in enumerate(KINDS)]
    (own_cache / "t.csv").write_text("file,text,speaker\naudio/a.wav,one,anna\nmodels/a.wav,two,ben")
    (ours := cache_folder("audio") / "b.wav").touch()
    assert permitted(own_cache / "t.csv", "anna") == ["two"]
    cache(delete=True)
    assert all(file.is_file() for file in mine) and not ours.exists()


def test_a_folder_with_our_name_and_without_our_mark_is_left_alone(own_cache):
    mine = write_tone(cache_root() / "audio/a.wav")
    with pytest.raises(UserError, match="not marked as whisper-adapt's cache"):
        cache(delete=True)
    assert mine.is_file()


@pytest.mark.parametrize("label", ["{}: ", "<v {}>", "[{}] ", "- {}: "])
def test_a_turn_lasts_until_the_next_label(tmp_path, label):
    turns = ["Ben", "", "", "ANNA", "", "", "", "Ben", ""]
    cues = [
        f"00:0{n}.000 --> 00:0{n}.900\n{name and label.format(name)}This is cue {n}.\n" for n, name in enumerate(turns)
    ]
    write_tone(tmp_path / "talk.wav", 10).with_suffix(".vtt").write_text("\n".join(["WEBVTT\n", *cues]))
    assert permitted(tmp_path, "anna") == [f"This is cue {n}." for n in (0, 1, 2, 7, 8)]


def test_a_row_of_several_speakers_goes_and_a_namesake_stays(tmp_path):
    speakers = ['"anna, ben"', "ben;Anna", "Ben & ANNA ", "Anna (she/her)", "ben", "Annabel", "Anna Berg"]
    folder = table(tmp_path, [f"row {n},{name}" for n, name in enumerate(speakers)] + ["Ben said Anna: hello,ben"])
    assert permitted(folder, "anna") == ["row 4", "row 5", "row 6"]


def test_another_speakers_row_goes_where_it_shares_her_audio(tmp_path):
    write_tone(tmp_path / "a.wav", 9)
    rows = ["a.wav,hers,anna,2,4", "a.wav,before,ben,0,2.1", "a.wav,over,ben,3,6", "a.wav,after,ben,6,9"]
    (tmp_path / "t.csv").write_text("\n".join(["file,text,speaker,start,end", *rows]))
    assert permitted(tmp_path, "anna") == ["before", "after"]


def test_cached_audio_is_erased_also_once_her_rows_are_gone(tmp_path, own_cache):
    sounds = {name: write_tone(tmp_path / "a.wav", 1, 300 + len(name)).read_bytes() for name in ("anna", "ben")}
    rows = [
        {"audio": {"bytes": sound, "path": "a.wav"}, "text": "go", "speaker": name} for name, sound in sounds.items()
    ]
    for name, own in (("all", rows), ("rest", rows[1:])):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(own), tmp_path / f"{name}.parquet")

    def cached():
        return {file.read_bytes() for file in own_cache.rglob("*.wav")}

    check(f"data.path={tmp_path / 'all.parquet'}", "data.language=en")
    assert cached() == set(sounds.values())
    with pytest.raises(UserError, match="is erased"):
        check(f"data.path={tmp_path / 'rest.parquet'}", "data.language=en", "data.exclude_speakers=anna")
    assert cached() == {sounds["ben"]}
    assert permitted(tmp_path / "all.parquet", "anna") == ["go"] and cached() == {sounds["ben"]}


@pytest.mark.parametrize("key", ["train.replay", "distill.audio", "eval.retain"])
def test_she_withdraws_from_every_path_to_audio(settings, run, tmp_path, heard, key):
    other = table(tmp_path / "other", ["ciao,Gina,it", "ciao,Dante,it"], "text,speaker,language", 2000)
    given = [*settings, f"{key}={other}", *([f"distill.teacher={run}"] if key == "distill.audio" else [])]

    def speakers(*more):
        job = plan_job(load_recipe([*given, *more]))
        return {clip.speaker for clip in (*job.corpus.clips, *job.replay, *job.evaluation.retained_clips)}

    assert {"Gina", "Dante"} <= speakers()
    assert {"Gina", "Dante"} & speakers("data.exclude_speakers=gina") == {"Dante"}
    with pytest.raises(UserError, match=r"no row has the speaker 'gena'\. Did you mean gina"):
        speakers("data.exclude_speakers=Gena")
    if key == "distill.audio":
        assert (cache_root() / "heard/heard.sqlite").read_bytes().count(b'{"text": "zebra", "language"') == 1


def test_her_recording_is_known_in_a_folder_that_names_nobody(settings, corpus, tmp_path):
    write_tone(tmp_path / "radio/other.wav", 1, 3000)
    shutil.copyfile(corpus / "2.wav", tmp_path / "radio/renamed.wav")
    recipe = load_recipe([*settings, f"train.replay={tmp_path / 'radio'}", "data.exclude_speakers=Earhart2"])
    assert [clip.audio.name for clip in plan_job(recipe).replay] == ["other.wav"]


def test_a_model_that_learnt_from_her_is_not_built_on(settings, run, tmp_path):
    given = [*settings, f"model={run}", "data.exclude_speakers=earhart3", f"out={tmp_path / 'next'}"]
    with pytest.raises(UserError, match="learnt from a speaker"):
        train(*given)
    with pytest.raises(UserError, match="learnt from a speaker"):
        corrector(*given, "corrector.mode=ngram")


def test_breakdowns_show_no_free_text_and_no_small_group():
    accents = ["Scottish"] * 5 + ["I grew up at 4 Elm Street"] * 6 + ["Welsh"] * 2
    speakers = [*"abcde", *"ffffff", *"gh"]
    clips = [
        said("go", speaker=speaker, columns={"accents": accent, "scenario": "taxi" if n > 1 else "my talk with Dr Lee"})
        for n, (speaker, accent) in enumerate(zip(speakers, accents, strict=True))
    ]
    cuts = breakdowns(clips, [], Rules())
    assert (set(cuts["accents"]), set(cuts["scenario"])) == ({"Scottish", "(other)"}, {"taxi", "(other)"})


def test_an_ngram_model_that_is_not_served_stays_private_and_can_still_be_asked_for(run, tmp_path, heard):
    paired = corrector(f"model={run}", "corrector.mode=ngram", f"out={tmp_path / 'paired'}")
    assert results(paired)["served"]["corrector"] == "none"
    assert [file.parent.name for file in paired.rglob("ngrams.bin")] == ["private"]
    assert Recognizer(paired, corrector="ngram").correct.name == "ngram"
    with pytest.raises(UserError, match="private folder"):
        Recognizer(shutil.copytree(paired / "model", tmp_path / "field"), corrector="ngram")


def test_a_scored_model_never_changes(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    before = {file.name: file.read_bytes() for file in (copy / "model").iterdir()}
    assert export(copy, language="de") == copy / "model-int8"
    assert json.loads((copy / "model-int8/whisper_adapt.json").read_text())["languages"] == ["de"]
    with pytest.raises(UserError, match="never changes"):
        export(copy, out=copy / "model")
    assert {file.name: file.read_bytes() for file in (copy / "model").iterdir()} == before


def test_a_table_of_untranscribed_audio_says_who_speaks(tmp_path):
    folder = table(tmp_path, ["anna", "ben"], "speaker")
    recipe = load_recipe([f"train.replay={folder}", "data.exclude_speakers=anna"])
    assert [clip.speaker for clip in Sources(recipe).read("train.replay", str(folder)).clips] == ["ben"]
