"""Stand-in tokens, the frozen encoder, and the recipe."""

import pytest
import torch
from support import QUICK, load_corpus, results, rows, tone, weights, write_corpus

from whisper_adapt.commands.evaluate import evaluate
from whisper_adapt.commands.export import export
from whisper_adapt.commands.train import train
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.prepared import HASHES
from whisper_adapt.pipeline.backends.base import Backend
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.train.seq2seq.labels import LabelTokenizer


@pytest.fixture(scope="module")
def igbo(tmp_path_factory, checkpoint):
    table = write_corpus(tmp_path_factory.mktemp("igbo")) / "metadata.csv"
    table.write_text(table.read_text().replace(",de,", ",Igbo,"))
    return [f"data.path={table}", f"model={checkpoint.name}", *QUICK]


def test_a_language_that_whisper_lacks_is_refused_with_the_way_out(igbo):
    with pytest.raises(UserError, match=r"no language 'Igbo'.*data\.stand_in=auto"):
        load_corpus(*igbo)
    with pytest.raises(UserError, match="en and ig cannot share"):
        load_corpus(*igbo, "data.stand_in=English")
    with pytest.raises(UserError, match="no language 'tw' either"):
        load_corpus(*igbo, "data.stand_in={ig: tw}")


def test_auto_takes_the_free_token_that_the_model_detects_most(igbo, monkeypatch):
    votes = iter(["ha", "sw", "sw", "yo", "sw"])
    monkeypatch.setattr(Backend, "detect", lambda _, __, free: [next(votes) if "en" not in free[0] else "en"])
    clips = load_corpus(*igbo, "data.stand_in=auto").clips
    assert {(clip.language, clip.stand_in) for clip in clips} == {("en", ""), ("ig", "sw")}


def test_the_stand_in_is_trained_and_exported_while_users_see_their_own_code(igbo, tmp_path, monkeypatch):
    label, trained = LabelTokenizer.label, set()

    def noted(self, *arguments, **options):
        made = label(self, *arguments, **options)
        trained.update(made.inputs)
        return made

    monkeypatch.setattr(LabelTokenizer, "label", noted)
    run = train(*igbo, "data.stand_in={ig: yo}", "corrector.mode=ngram", f"out={tmp_path / 'run'}")
    recognizer = Recognizer(folder := export(run, "float32"), corrector="ngram", vad=False)
    token = recognizer.whisper.tokens.tokenizer.token_to_id("<|yo|>")
    assert token in trained and token in recognizer.whisper.tokens.prefix("ig", timed=False)
    assert (Manifest.read(folder).stand_ins, sorted(Manifest.read(folder).languages)) == ({"ig": "yo"}, ["en", "ig"])
    assert recognizer.transcribe(tone(1), "Igbo").language == "ig"
    backend = recognizer.whisper.backends.ctranslate2(many=False)
    states = backend.encode([tone(1)], 200)
    assert {backend.detect(states, [[other, "ig"]])[0] for other in ("en", "de", "fr", "ja", "it", "sw")} >= {"ig"}
    assert results(run)["corpus"]["languages"] == ["en", "ig"] and "yo stands in" in (run / "README.md").read_text()
    again = evaluate(f"model={run}", "data.stand_in=auto", "eval.stock=true", f"out={tmp_path / 'again'}")
    assert rows(again / "private/predictions.csv") == [
        row | {name: other[name] for name in HASHES}
        for row, other in zip(
            rows(run / "private/predictions.csv"), rows(again / "private/predictions.csv"), strict=True
        )
    ]


def test_the_encoder_is_frozen_for_the_first_steps_only(settings, tmp_path, monkeypatch, heard):
    from whisper_adapt.train.step import Stepper

    step, moved = Stepper.step, []

    def noted(self, batches, lr):
        before = {name: weight.clone() for name, weight in self.model.adapter().items()}
        loss = step(self, batches, lr)
        changed = [name for name, weight in self.model.adapter().items() if not torch.equal(weight, before[name])]
        moved.append({part for part in ("encoder", "decoder") for name in changed if f".{part}." in name})
        return loss

    monkeypatch.setattr(Stepper, "step", noted)
    run = train(*settings, "train.epochs=2", "train.frozen_encoder=0.5", f"out={tmp_path / 'run'}")
    assert moved[1:] == [{"decoder"}] * 2 + [{"encoder", "decoder"}] * 2  # after the trial step
    assert all(weight.any() for weight in weights(run).values())


def test_the_recipe_runs_on_synthetic_speech_in_a_tonal_language(checkpoint, tmp_path):
    small = ["synth.clips={train: 6, validation: 2, test: 2}", f"model={checkpoint.name}", *QUICK]
    found = results(run := train("recipe=low_resource", *small, f"out={tmp_path / 'run'}"))
    assert found["synthetic"] and {(one["language"], one["corrector"]) for one in found["tones"]} == {
        ("vi", "none"),
        ("vi", "ngram"),
    }
    assert "Tone accuracy" in (run / "report.html").read_text("utf-8")
