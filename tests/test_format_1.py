"""What users stored with the first release opens in this one.

fixtures/format-1.tar.xz was written by commit a4d2c87, from a random model with a tokenizer of bytes and a corpus of
tones: a finished run with an n-gram model, a stopped run, an export and a prepared corpus. It is never made again.
"""

import tarfile
from pathlib import Path

import pytest
from support import load_corpus, results, rows, tone

from whisper_adapt.commands.compare import compare
from whisper_adapt.commands.evaluate import evaluate
from whisper_adapt.commands.export import export
from whisper_adapt.commands.terminal import show_results
from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import UserError
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.recognizer import Recognizer

STORED_AT = "/srv/project"
SETTINGS = ["data.path=corpus", "model=./base", "data.language=en", "data.test=0.3", "lora.rank=2", "eval.beam_size=2"]
SETTINGS += ["train={epochs: 2, batch_size: 4, precision: fp32}"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("fixtures") / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = (tmp_path / "project").resolve()
    for file in (file for file in folder.rglob("*") if file.suffix in (".csv", ".json", ".yaml")):
        file.write_bytes(file.read_bytes().replace(STORED_AT.encode(), str(folder).encode()))
    monkeypatch.chdir(folder)


def splits(table):
    return [(row["text"], row["split"]) for row in rows(Path(table))]


@pytest.mark.parametrize("model", ["run", "export"])
def test_a_run_and_an_export_transcribe_with_their_corrector(model):
    recognizer = Recognizer(model, 2, vad=False, corrector="ngram")
    assert (recognizer.manifest.quantization, recognizer.vocabulary[0].text) == ("int8", "zebra")
    assert recognizer.transcribe(tone(1)).language == "en"
    backend = recognizer.whisper.backends.ctranslate2(many=False)
    assert backend.generate(backend.encode([tone(1)], 150), [backend.tokens.prefix("en", timed=False)], 2, 8)[0].tokens


def test_a_prepared_corpus_keeps_its_rows():
    assert [(c.text, c.split) for c in load_corpus("data.path=prepared").clips] == splits("prepared/metadata.csv")


def test_a_finished_run_is_shown_scored_compared_exported_and_built_on(capsys):
    stored = Path("run/results.json").read_bytes()
    show_results(train("recipe=run/recipe.yaml", "out=run"))
    assert "the base model" in capsys.readouterr().out and Path("run/results.json").read_bytes() == stored
    scored = evaluate("model=run", "data.path=corpus", "data.language=en", "out=scored")
    assert (results(scored)["corpus"]["clips"], results(scored)["left_out"]) == (3, 9)
    assert len(results(compare(["run", scored], Path("compared")))["runs"]) == 2
    assert Recognizer(export("run", "float32")).manifest.correction.mode == "ngram"
    assert results(train(*SETTINGS, "data.path=prepared", "model=run", "out=next"))["corpus"]["clips"] == 3


def test_a_stopped_run_resumes_with_the_splits_that_it_drew(capsys):
    drawn = splits("stopped/private/splits.csv")
    assert drawn != [(clip.text, clip.split) for clip in load_corpus(*SETTINGS).clips]
    with pytest.raises(UserError, match=r"give recipe=.*stopped/recipe\.yaml"):  # the defaults have changed
        train(*SETTINGS, "out=stopped")
    run = train("recipe=stopped/recipe.yaml", "train.style=corpus", "out=stopped")
    assert "Resuming after step 2 of 4" in capsys.readouterr().err
    assert {row["reference"] for row in rows(run / "private/predictions.csv")} == {t for t, s in drawn if s == "test"}


def test_a_stopped_run_does_not_resume_on_an_edited_corpus():
    table = Path("corpus/metadata.csv")
    table.write_text(table.read_text().replace("crossing 1,", "crossing one,"))
    with pytest.raises(UserError, match="holds another run"):
        train("recipe=stopped/recipe.yaml", "out=stopped")


def test_an_export_keeps_the_stand_in_of_a_three_letter_code_that_whisper_has(tmp_path):
    (tmp_path / "whisper_adapt.json").write_text('{"format": 1, "languages": ["hau"], "stand_ins": {"hau": "sw"}}')
    assert (Manifest.read(tmp_path).languages, Manifest.read(tmp_path).stand_ins) == (["ha"], {"ha": "sw"})
