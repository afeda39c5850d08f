"""`export` and `fetch`, on small random models."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from peft import LoraConfig, get_peft_model
from support import QUICK, results, said, tone, write_tone
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from whisper_adapt.commands.export import export
from whisper_adapt.commands.fetch import fetch
from whisper_adapt.commands.train import train
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.exports import export_untuned
from whisper_adapt.convert.weights import merge
from whisper_adapt.core.errors import UserError
from whisper_adapt.data_prep.synth import ordinary
from whisper_adapt.eval.validation import ValidationSet
from whisper_adapt.experiment.export_checks import choose_decoding
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.vocabulary import Term
from whisper_adapt.recipes.loader import load_recipe


@pytest.fixture
def foreign(checkpoint, tmp_path):
    """An adapter as the usual recipe saves it, whose base model was in a folder that is gone."""
    torch.manual_seed(0)
    config = LoraConfig(r=4, lora_alpha=16, target_modules=["q_proj", "v_proj", "fc2"], init_lora_weights=False)
    model = get_peft_model(checkpoint.load(torch.float32), config)
    model.save_pretrained(folder := tmp_path / "theirs")
    stored = json.loads((folder / "adapter_config.json").read_text())
    (folder / "adapter_config.json").write_text(json.dumps(stored | {"base_model_name_or_path": "/gone/whisper"}))
    return folder


def test_a_run_records_its_languages_windows_and_check(run):
    stored = json.loads((run / "model/whisper_adapt.json").read_text("utf-8"))
    assert sorted(stored["languages"]) == ["de", "en"] and 1.2 < Manifest.read(run / "adapter").fitted_seconds < 2
    assert stored["check"]["clips"] == 2 and stored["check"] == results(run)["export"]


def test_a_manifest_is_stored_with_the_documented_keys_and_read_back(tmp_path):
    for manifest, fitted in ((Manifest(), False), (Manifest(fitted_seconds=5, vocabulary=[Term("a", "en")]), True)):
        manifest.write(tmp_path)
        stored = json.loads((tmp_path / "whisper_adapt.json").read_text("utf-8"))
        assert (stored["fitted_windows"], stored["correction"], stored["corrector"]) == (fitted, None, None)
        assert Manifest.read(tmp_path) == manifest


@pytest.mark.parametrize(("fitted", "best"), [(True, (False, 0)), (False, (True, 0)), (True, (False, 1))])
def test_fitted_windows_and_the_vocabulary_are_kept_only_where_validation_supports_them(
    run, tmp_path, monkeypatch, fitted, best
):
    def decode(self, decoder):
        way = bool(decoder.options.prompt), sum(one.weight for one in decoder.options.steering)
        loops = " four" * (bool(decoder.options.fitted_seconds) and not fitted)
        return [("one two three" if way == best else "one two tree") + loops] * 6

    monkeypatch.setattr(ValidationSet, "decode", decode)
    clips = [said("one two three", audio=__file__, end=2, recording=str(n)) for n in range(6)]
    manifest, folder = Manifest(fitted_seconds=5, vocabulary=[Term("three")]), tmp_path / "model"
    manifest.write(shutil.copytree(run / "model", folder))
    validation = ValidationSet.of(load_recipe(), clips)
    chosen = choose_decoding(folder, manifest, validation, tries_vocabulary=True)
    assert (chosen.fitted_seconds, chosen.prompted, chosen.vocabulary_weight) == (5 if fitted else 0, *best)


@pytest.mark.parametrize("quantization", ["float32", "float16", "bfloat16"])
def test_another_quantization_leaves_the_scored_model_alone(run, tmp_path, quantization):
    copy = shutil.copytree(run, tmp_path / "run")
    out = export(copy, quantization)
    assert out == copy / f"model-{quantization}" and Manifest.read(out).check["quantization"] == quantization
    assert (copy / "model/model.bin").read_bytes() == (run / "model/model.bin").read_bytes()
    assert (out / "model.bin").stat().st_size > 1.4 * (run / "model/model.bin").stat().st_size


def test_an_adapter_from_elsewhere_gets_full_windows_and_a_merged_model(foreign, checkpoint, tmp_path):
    with pytest.raises(UserError, match="Name it with --base"):
        export(foreign, out=tmp_path / "out")
    out = export(foreign, out=tmp_path / "out", base=checkpoint.name, language="German", merged=tmp_path / "merged")
    manifest = Manifest.read(out)
    assert (manifest.tuned, manifest.languages, manifest.fitted_seconds) == (True, ["de"], 0)
    assert WhisperProcessor.from_pretrained(tmp_path / "merged").feature_extractor.feature_size == 80

    for file in (tmp_path / "merged").glob("tokenizer*"):  # as a Trainer's checkpoint is
        file.unlink()
    again = export(tmp_path / "merged", out=tmp_path / "again")
    assert (again / "model.bin").read_bytes() == (out / "model.bin").read_bytes()
    assert Recognizer(again, 1, vad=False).transcribe(tone(1)).language == "de"


def test_an_adapter_for_another_model_is_refused(foreign, make_model, tmp_path):
    with pytest.raises(UserError, match="made for another model"):
        export(foreign, out=tmp_path / "out", base=str(make_model(width=32)))


def test_an_export_that_lost_its_adapter_fails_and_leaves_nothing(foreign, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "whisper_adapt.convert.exports.merge", lambda checkpoint, _, manifest: merge(checkpoint, None, manifest)
    )
    with pytest.raises(UserError, match="does not match the weights"):
        export(foreign, out=tmp_path / "exports/out", base=checkpoint.name)
    assert not list((tmp_path / "exports").iterdir())


def test_only_an_export_of_the_same_weights_is_replaced(run, checkpoint, tmp_path):
    out = shutil.copytree(run / "model", tmp_path / "out")
    with pytest.raises(UserError, match="holds other files"):
        export(checkpoint.name, out=out)
    (tmp_path / "terms.txt").write_text("zebra\r\n\r\nÖldruck\r\n", encoding="utf-16")
    assert Manifest.read(export(run, out=out, vocabulary=tmp_path / "terms.txt")).vocabulary == [
        Term("zebra"),
        Term("Öldruck"),
    ]
    (out / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        export(run, out=out)


@torch.no_grad()
def recite(folder, tokens, first):
    """Make a model write these tokens from a position on, whatever it hears."""
    model = WhisperForConditionalGeneration.from_pretrained(folder)
    decoder = model.model.decoder
    table = decoder.embed_tokens.weight
    table.copy_(torch.nn.functional.normalize(torch.randn_like(table)))
    decoder.embed_positions.weight[first : first + len(tokens)] = 1000 * table[tokens]
    model.save_pretrained(folder)
    return folder


def test_a_300_token_utterance_with_suppressed_symbols_comes_back_whole(make_model, tokenizer, tmp_path):
    text = f'"{"".join(map(chr, range(0x1200, 0x1248)))} {"".join(map(chr, range(0x1260, 0x1280)))}" [x]'
    tokens = tokenizer.encode(text)
    assert len(tokens) >= 300
    model = recite(make_model(width=64), [*tokens, tokenizer.special.eot], first=3)
    lines = ["file_name\ttext\tsplit"]
    for split, hertz in (("train", 300), ("validation", 400), ("test", 500)):
        lines.append(f"{write_tone(tmp_path / f'{split}.wav', 8, hertz)}\t{text}\t{split}")
    (tmp_path / "metadata.tsv").write_text("\n".join(lines), "utf-8")
    run = train(f"data.path={tmp_path}", "data.language=am", f"model={model}", *QUICK, f"out={tmp_path / 'run'}")
    assert Recognizer(run, 1, vad=False).transcribe(tmp_path / "train.wav").text == text
    untuned = Recognizer(export_untuned(find_checkpoint(str(model)), "int8"), 1, vad=False)
    assert not {'"', "["} & set(untuned.transcribe(tmp_path / "train.wav", "am").text)


def test_after_fetch_a_recipe_trains_with_the_hub_client_offline(tmp_path, monkeypatch):
    voices = "{train: [piper:en_US-john-medium, espeak:m1], validation: [espeak:m2], test: [espeak:m3]}"
    settings = [
        "recipe=cockpit",
        "model=tiny",
        f"synth.voices={voices}",
        "synth.clips={train: 12, validation: 1, test: 1}",
        "synth.sentences_a_term.train=0",
    ]
    monkeypatch.setattr(ordinary, "HELD_OUT_PIPER_VOICES", ["piper:en_GB-cori-high"])
    assert fetch(*settings) == ["openai/whisper-tiny", "piper:en_GB-cori-high", "piper:en_US-john-medium"]
    program = (
        "import socket; socket.socket.connect = None\n"
        "from whisper_adapt.commands import cli; from whisper_adapt.eval import decoding\n"
        "from whisper_adapt.data_prep.synth import ordinary; ordinary.MAX_HELD_OUT = 1\n"
        "decoding.NOISE_PROBES = 1; cli.main()"
    )
    command = [sys.executable, "-c", program, "train", *settings, *QUICK, f"out={tmp_path}"]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    assert done.returncode == 0, done.stderr
    assert "piper:en_US-john-medium" in (tmp_path / "private/splits.csv").read_text("utf-8")
