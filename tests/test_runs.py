"""Whole commands, on small random models."""

import csv
import shutil
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
import torch
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from support import QUICK, RATE, results, tone, tone_clips

from whisper_adapt.commands.cli import main
from whisper_adapt.commands.evaluate import evaluate
from whisper_adapt.commands.score import score
from whisper_adapt.commands.train import train
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.exports import export_untuned
from whisper_adapt.core.errors import UserError
from whisper_adapt.eval.decoding import CorpusDecoder
from whisper_adapt.eval.report.summary import Summary
from whisper_adapt.experiment import evaluation


def test_the_run_folder(run, checkpoint):
    from peft import PeftModel

    names = {"recipe.yaml", "adapter", "model", "results.json", "report.html", "README.md", "private", ".gitignore"}
    assert {path.name for path in run.iterdir()} == names
    assert (run / "private").stat().st_mode & 0o077 == 0
    found = results(run)
    assert found["format"] == 1 and found["train"]["clips_per_second"] == pytest.approx(8 / found["train"]["seconds"])
    assert {(row["model"], row["language"]) for row in found["scores"]} == {
        (model, language) for model in ("base", "tuned") for language in ("all", "de", "en")
    }
    loaded = PeftModel.from_pretrained(checkpoint.load(torch.float32), run / "adapter")
    assert all(weight.any() for name, weight in loaded.named_parameters() if "lora_B" in name)


def test_no_features_are_stored(run, cache):
    stored = [path for folder in (run, cache) for path in folder.rglob("*") if path.is_file()]
    others = [path for path in stored if {"corpora", "models"}.isdisjoint(path.parts) and path.parent.name != "model"]
    assert max(path.stat().st_size for path in others) < 80 * 3000 * 2  # one padded clip, in half precision


def test_public_files_quote_nothing(run, corpus):
    for name in ("report.html", "README.md", "results.json", "model/whisper_adapt.json", "model/README.md"):
        text = (run / name).read_text(encoding="utf-8")
        assert not [secret for secret in ("zebra", "Earhart", "Yeager", "acme", "audio/mpeg") if secret in text]
        assert str(corpus.parent) not in text


def test_pages_are_self_contained_and_keep_transcripts_as_text(run):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((run / "report.html").read_text("utf-8") + (errors := (run / "private/errors.html").read_text("utf-8")))
    assert {"img", "audio", "mark"} <= {tag for tag, _ in tags} and "script" not in {tag for tag, _ in tags}
    assert all(link.startswith("data:") for _, found in tags for key, link in found.items() if key in ("src", "href"))
    assert "&lt;script&gt;" in errors


def test_predictions_are_safe_in_spreadsheets_and_score_the_same(run):
    with (run / "private/predictions.csv").open(encoding="utf-8-sig") as file:
        assert [row["reference"][:7] for row in csv.DictReader(file)] == ["zebra c", "'=zebra"] * 2
    assert score(run / "private/predictions.csv")["cer"] == Summary(results(run)).score("tuned")["cer"]


def test_the_export_loads_offline_with_the_special_ids_of_training(run, tokenizer, tmp_path, monkeypatch):
    monkeypatch.setattr("tokenizers.Tokenizer.from_pretrained", None)
    model = WhisperModel(str(shutil.copytree(run / "model", tmp_path / "moved")), local_files_only=True)
    served = Tokenizer(model.hf_tokenizer, model.model.is_multilingual, "transcribe", "de")
    assert [*served.sot_sequence, served.no_timestamps] == tokenizer.prefix("de", timed=False)
    assert {"de", "en", "yo"} <= {language for language, _ in model.detect_language(tone(1))[2]}


def test_a_half_precision_checkpoint_with_128_bins(make_model, corpus, tmp_path):
    run = train(f"data.path={corpus}", f"model={make_model(128, torch.float16)}", *QUICK, f"out={tmp_path}")
    model = WhisperModel(str(run / "model"))
    segments, _ = model.transcribe(tone(1), language="en", temperature=0, beam_size=1, without_timestamps=True)
    assert model.feature_extractor.mel_filters.shape[0] == model.model.n_mels == 128 and list(segments)
    assert np.isfinite(results(run)["train"]["losses"]).all()


def test_the_same_command_shows_its_finished_run(run, settings, capsys):
    before = (run / "results.json").stat().st_mtime_ns
    for repeat in (settings, [f"recipe={run / 'recipe.yaml'}"]):
        with pytest.raises(SystemExit, match="0"):
            main(["train", *repeat, f"out={run}"])
        printed = capsys.readouterr().out
        assert "base" in printed and "tuned" in printed and f"WhisperModel('{run / 'model'}')" in printed
    assert (run / "results.json").stat().st_mtime_ns == before


def test_no_run_is_overwritten(run, settings, corpus, tmp_path):
    with pytest.raises(UserError, match=r"holds another run, which differs in: train\.epochs"):
        train(*settings, "train.epochs=2", f"out={run}")
    with pytest.raises(UserError, match="holds another run"):
        evaluate(f"model={run}", f"out={run}")
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        train(*settings, f"out={tmp_path}")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_changed_data_gets_a_new_folder_and_a_failure_costs_no_training(settings, corpus, tmp_path, monkeypatch, heard):
    monkeypatch.chdir(tmp_path)
    table = shutil.copytree(corpus, tmp_path / "corpus") / "metadata.csv"
    first = train(*settings, "data.path=corpus")
    table.write_text(table.read_text().replace("crossing 1,", "crossing one,"))
    with monkeypatch.context() as patch:
        patch.setattr(evaluation, "build_results", None)
        with pytest.raises(TypeError):
            train(*settings, "data.path=corpus")
    monkeypatch.setattr("whisper_adapt.train.step.Stepper.step", None)
    second = train(*settings, "data.path=corpus")
    assert sorted(tmp_path.glob("runs/*")) == sorted({first.resolve(), second.resolve()}) and first != second


def test_a_run_that_does_not_beat_its_base_says_so(settings, tmp_path, heard):
    run = train(*settings, f"out={tmp_path / 'run'}")  # the base model "hears" one word in three
    assert "did not beat the untuned model" in (run / "report.html").read_text(encoding="utf-8")
    assert {language for _, language in heard} == {"en", "de"}


def test_the_test_split_has_no_say_in_training(run, settings, corpus, tmp_path, heard):
    table = shutil.copytree(corpus, tmp_path / "corpus") / "metadata.csv"
    table.write_text(table.read_text().replace("zebra crossing 10", "something else"))
    other = train(*settings, f"data.path={table}", f"out={tmp_path / 'run'}")
    weights = "adapter/adapter_model.safetensors"
    assert (other / weights).read_bytes() == (run / weights).read_bytes()
    assert results(other)["validation"]["epochs"] == results(run)["validation"]["epochs"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("data.path=nowhere", "does not exist"),
        ("data.path=", "There is no corpus"),
        ("data.language=Klingon", "not a known language"),
        ("model=tinny", "Did you mean tiny"),
        ("augment.noise=nowhere", "no noise recording"),
        ("eval.by=senario", "Did you mean scenario"),
    ],
)
def test_bad_input_gets_one_message_and_no_folder(settings, tmp_path, capsys, setting, message):
    with pytest.raises(SystemExit, match="2"):
        main(["train", *settings, setting, f"out={tmp_path / 'run'}"])
    assert message in capsys.readouterr().err and not (tmp_path / "run").exists()


def test_evaluate_gives_every_system_the_same_mixtures_and_caches_the_base(run, tmp_path, heard):
    folder = evaluate(f"model={run}", "eval.snr=[5,-5]", f"out={tmp_path / 'a'}")
    assert Summary(results(folder)).distinct("condition") == ["clean", "snr5", "snr-5"]
    # Two clips in three conditions, noise alone and an ordinary sentence, each given to both models.
    assert list(Counter(audio.tobytes() for audio, _ in heard).values()) == [2] * 8
    evaluate(f"model={run}", "eval.snr=[5,-5]", "eval.normalizer=basic", f"out={tmp_path / 'b'}")
    assert len(heard) == 24


def test_evaluate_leaves_out_what_the_run_was_trained_on(run, corpus, tmp_path, heard):
    table = shutil.copytree(corpus, tmp_path / "corpus") / "metadata.csv"
    table.write_text(table.read_text().replace("split", "unused"))
    found = results(evaluate(f"model={run / 'model'}", f"data.path={table}", f"out={tmp_path / 'a'}"))
    assert (found["corpus"]["clips"], found["left_out"]) == (2, 10)


def test_broken_rows_stop_training_unless_they_are_to_be_skipped(settings, corpus, tmp_path, heard):
    table = shutil.copytree(corpus, tmp_path / "corpus") / "metadata.csv"
    table.write_text(table.read_text().replace("\n1.wav", "\ngone.wav").replace("Earhart4,en", "Earhart4,xx"))
    command = [*settings, f"data.path={table}", f"out={tmp_path / 'run'}"]
    with pytest.raises(UserError, match=r"(?s)csv:3: .*gone\.wav does not exist.*csv:6: Whisper has no language"):
        train(*command)
    run = train(*command, "data.skip_broken=true")
    assert (results(run)["train"]["clips"], results(run)["data"]["skipped_rows"]) == (6, 2)
    assert (run / "private/problems.csv").read_text("utf-8").count(",error,") == 2


def test_evaluation_hears_the_whole_of_a_long_clip(checkpoint, tmp_path, heard):
    decoder = CorpusDecoder.load("base", export_untuned(find_checkpoint(checkpoint.name), "int8"), 1)
    decoder.decode(tone_clips(tmp_path, ["long"], seconds=45))
    assert len(heard[0][0]) == 45 * RATE


def test_validation_reports_and_compares_the_exports_as_they_are_served(run, tmp_path):
    served = Summary(results(evaluate(f"model={run}", "eval.split=validation", f"out={tmp_path}")))
    validation = results(run)["validation"]
    assert (validation["base"], validation["rate"]) == (served.score("base")["wer"], served.score("tuned")["wer"])
