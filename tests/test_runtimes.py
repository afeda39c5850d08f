"""Exports for whisper.cpp and sherpa-onnx, and the folders that are shared."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize
from huggingface_hub import ModelCard
from support import tone, wer

from whisper_adapt.commands.export import export
from whisper_adapt.convert.runtimes import RUNTIMES, SherpaOnnx, WhisperCpp
from whisper_adapt.core.errors import BadExport, UserError
from whisper_adapt.core.tokens import Tokens
from whisper_adapt.pipeline.manifest import Manifest
from whisper_adapt.pipeline.recognizer import Recognizer

needs_whisper_cpp = pytest.mark.skipif(not shutil.which("whisper-cli"), reason="whisper.cpp is not installed")


@pytest.mark.parametrize("format", ["sherpa-onnx", pytest.param("ggml", marks=needs_whisper_cpp)])
def test_the_real_runtime_writes_what_our_recognizer_does(launched, spoken, tmp_path, format):
    out = export(launched[0], out=tmp_path / "phone", format=format)
    assert Manifest.read(out).check["regret"] < 1 and ModelCard.load(out / "README.md").data.language
    clips, ours = [clip for clip in spoken if clip.language == "de"][:3], Recognizer(launched[0], 1)
    found = RUNTIMES[format].transcribe(out, [clip.read() for clip in clips], "de")
    assert wer([ours.transcribe(clip.audio, "de").text for clip in clips], found) < 0.25
    assert str(tmp_path) not in (out / "README.md").read_text("utf-8")


def read_ggml(path):
    """By the layout that whisper.cpp reads: the header, the vocabulary and the tensors."""
    with path.open("rb") as file:

        def take(count):
            return struct.unpack(f"<{count}i", file.read(4 * count))

        header, tensors = take(12), {}
        file.read(4 * np.prod(take(2)))
        vocabulary = [file.read(*take(1)) for _ in range(*take(1))]
        while file.peek(1):
            rank, length, kind = take(3)
            shape, name, (block, size) = take(rank)[::-1], file.read(length).decode(), GGML_QUANT_SIZES[kind]
            stored = np.frombuffer(file.read(np.prod(shape) // block * size), np.uint8).reshape(*shape[:-1], -1)
            tensors[name] = dequantize(stored, GGMLQuantizationType(kind))
    return header, vocabulary, tensors


@pytest.mark.parametrize(
    ("quantization", "kind", "error"), [("float16", 1, 1e-3), ("q8_0", 2007, 0.01), ("q5", 2009, 0.05)]
)
def test_a_ggml_file_holds_the_weights(make_model, tmp_path, monkeypatch, capsys, quantization, kind, error):
    from safetensors.numpy import load_file

    monkeypatch.setattr(WhisperCpp, "is_installed", lambda _: False)
    model = make_model(bins=128, width=32)
    header, vocabulary, tensors = read_ggml(export(model, quantization, tmp_path, format="ggml") / "ggml-model.bin")
    assert header == (0x67676D6C, 51865, 1500, 32, 2, 2, 448, 32, 2, 2, 128, kind)
    assert b"".join(vocabulary[n] for n in Tokens(model / "tokenizer.json").encode("ọ̀ 今")).decode() == " ọ̀ 今"
    weights = load_file(model / "model.safetensors")
    given = weights["model.decoder.layers.1.encoder_attn.k_proj.weight"]
    assert tensors["decoder.blocks.1.cross_attn.key.weight"] == pytest.approx(given, abs=error)
    assert {"encoder.ln_post.bias", "decoder.ln.bias", "decoder.blocks.0.cross_attn_ln.weight"} <= set(tensors)
    assert len(tensors) == len(weights) and tensors["encoder.conv1.bias"].shape == (32, 1)
    assert "not checked" in capsys.readouterr().err


def test_an_export_that_its_runtime_decodes_wrongly_is_not_written(launched, tmp_path, monkeypatch):
    monkeypatch.setattr(WhisperCpp, "is_installed", lambda _: True)
    monkeypatch.setattr(WhisperCpp, "transcribe", lambda _, __, audios, ___: ["zebra crossing"] * len(audios))
    with pytest.raises(BadExport, match="--quantization float16"):
        export(launched[0], out=tmp_path / "out", format="ggml")
    assert not [*tmp_path.iterdir()]


def test_mistakes_are_named_and_no_other_export_is_replaced(run, tmp_path, monkeypatch):
    monkeypatch.setattr(SherpaOnnx, "is_installed", lambda _: False)
    for options, message in [({"format": "gguf"}, "ggml or sherpa"), ({"quantization": "int8"}, "one of q8_0")]:
        with pytest.raises(UserError, match=message):
            export(run, **{"format": "ggml", **options})
    with pytest.raises(UserError, match="already holds"):
        export(run, out=shutil.copytree(run / "model", tmp_path / "copy"), format="sherpa-onnx")
    out = export(run, "float32", tmp_path / "phone", format="sherpa-onnx")
    assert export(run, "int8", out, format="sherpa-onnx") == out
    assert len(SherpaOnnx().transcribe(out, [tone(0.01), np.zeros(999, np.float32), tone(29)], "")) == 3


def test_a_merged_model_has_the_files_of_whisper_cpps_converter(run, tmp_path):
    export(run, out=tmp_path / "out", merged=(merged := tmp_path / "merged"))
    vocabulary, added = (json.loads((merged / name).read_text("utf-8")) for name in ("vocab.json", "added_tokens.json"))
    assert sorted(vocabulary.values()) == [*range(len(vocabulary))] and added["<|startoftranscript|>"] == 50258
    assert 50257 <= len(vocabulary) <= 50258


def test_the_model_and_the_adapter_have_cards_and_private_stays_behind(launched, run, tmp_path):
    for part, library, relation in (("model", "ctranslate2", "finetune"), ("adapter", "peft", "adapter")):
        card = ModelCard.load(launched[0] / part / "README.md")
        assert (card.data.library_name, card.data.base_model_relation) == (library, relation)
        assert card.data.base_model == "openai/whisper-tiny" and "synthetic" in card.text
    assert ModelCard.load(run / "model/README.md").data.base_model is None  # the hub refuses a folder's name there
    copy = shutil.copytree(run, tmp_path / "run")
    subprocess.run(["git", "init", "--quiet"], cwd=copy, check=True)
    listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=copy, text=True)
    assert "model/model.bin" in listed and "private" not in listed
