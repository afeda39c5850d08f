"""The CTC family from a corpus to a served model, with small random networks."""

import io
import json
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sherpa_onnx
import soundfile
import torch
from support import RATE, results, rows, speak, tone, weights
from transformers import AutoModelForCTC, AutoProcessor, Wav2Vec2Config, Wav2Vec2ForCTC, Wav2Vec2Model

from whisper_adapt.commands.evaluate import evaluate
from whisper_adapt.commands.export import export
from whisper_adapt.commands.pretrain import pretrain
from whisper_adapt.commands.train import train
from whisper_adapt.convert.checkpoints import find_checkpoint
from whisper_adapt.convert.ctc.networks import MelNetwork
from whisper_adapt.convert.ctc.onnx import convert
from whisper_adapt.convert.ctc.weights import change_alphabet, load_network
from whisper_adapt.core.alphabet import Alphabet
from whisper_adapt.core.container import Upload
from whisper_adapt.core.errors import Collapsed, Interrupted, UserError
from whisper_adapt.pipeline.formats import render
from whisper_adapt.pipeline.manifest import CTC_FILES, Manifest
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.server.protocol import Parameters
from whisper_adapt.pipeline.server.service import Service
from whisper_adapt.recipes.loader import load_recipe
from whisper_adapt.train.ctc.batch import CtcBatch
from whisper_adapt.train.ctc.model import CtcModel
from whisper_adapt.train.ctc.pitch import played, track_pitch
from whisper_adapt.train.sampler import Part
from whisper_adapt.train.step import Stepper

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
WAV2VEC2 = SMALL | {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
XLS_R = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}
MMS = XLS_R | {"adapter_attn_dim": 4}
PITCHES = {"b": 300, "a": 700, "\u0301": 1300, "ε": 2100, " ": 3400}  # a whistled language
WORDS = ["ba", "bá", "bε", "abε"]


def whistled(text):
    notes = [np.append(tone(0.12, PITCHES[symbol]), np.zeros(640)) for symbol in Alphabet(())._split(text)]
    return np.concatenate(notes).astype(np.float32)


def save_wav2vec2(folder, kind=Wav2Vec2Model, **settings):
    torch.manual_seed(0)
    kind(Wav2Vec2Config(**WAV2VEC2 | settings)).save_pretrained(folder)
    return folder


def save_conformer(folder):
    config = find_checkpoint("conformer").config | SMALL | {"subsampling_conv_channels": 4, "dropout": 0.0}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(scope="module")
def whistles(tmp_path_factory):
    folder, rng, lines = tmp_path_factory.mktemp("whistles"), np.random.default_rng(0), ["file_name,text,split"]
    for number, split in enumerate(["train"] * 40 + ["validation"] * 4 + ["test"] * 4):
        text = " ".join(rng.choice(WORDS, 3))
        soundfile.write(folder / f"{number}.wav", whistled(text) * rng.uniform(0.5, 1), RATE)
        lines.append(f"{number}.wav,{text.capitalize()}.,{split}")
    (folder / "metadata.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def common(whistles, checkpoint):
    data = [f"data.path={whistles}", "data.language=mdw", "data.stand_in=yo", "augment.enabled=false"]
    return [*data, f"eval.baseline={checkpoint.name}", "eval.beam_size=2", "train.precision=fp32"]


@pytest.fixture(scope="module")
def student(common, tmp_path_factory):
    """A Conformer that has learnt the whistles from random weights."""
    model, out = save_conformer(tmp_path_factory.mktemp("conformer")), tmp_path_factory.mktemp("student") / "run"
    return train(*common, f"model={model}", "train.epochs=25", "train.lr=1e-2", "corrector.mode=ngram", f"out={out}")


class Listener(MelNetwork):
    """Hears the whistles without training: a symbol is likely where its pitch is loud and the others are not."""

    def __init__(self):
        super().__init__(SimpleNamespace(config=SimpleNamespace(hidden_size=len(PITCHES), num_mel_bins=80)))
        self.set_alphabet(Alphabet.of(PITCHES))
        whistles = (torch.from_numpy(tone(1, PITCHES[symbol]))[None] for symbol in self.alphabet.symbols[1:])
        self.bands = [int(self.features(audio)[0, :, 50].argmax()) for audio in whistles]
        self.head.weight.data = torch.cat([torch.zeros(1, len(PITCHES)), 20 * (torch.eye(len(PITCHES)) - 0.2)])
        self.head.bias.data = 15.0 * (torch.arange(len(PITCHES) + 1) == 0)

    def encode(self, features):
        return features[:, self.bands, ::2].mT


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listener")
    convert(Listener(), folder, Manifest(languages=["mdw"], fitted_seconds=2, quantization="float32"))
    return folder


@pytest.fixture(scope="module")
def pretraining(tmp_path_factory):
    """On speech: ten short clips, a long recording, and a clip that a table holds out."""
    model, folder = save_wav2vec2(tmp_path_factory.mktemp("xls-r"), **XLS_R), tmp_path_factory.mktemp("radio")
    sounds = [speak("espeak:m1", f"Market number {number} opens on Thursday.") for number in range(11)]
    for number, sound in enumerate([*sounds, np.concatenate(sounds)]):
        soundfile.write(folder / f"{number}.wav", sound, RATE)
    lines = (f"{number}.wav,{'train' if number else 'test'}" for number in range(12))
    (folder / "metadata.csv").write_text("\n".join(["file_name,split", *lines]))
    return [f"model={model}", f"pretrain.audio={folder}", "train.epochs=2", "train.precision=fp32", "lora.rank=2"]


@pytest.fixture(scope="module")
def pretrained(pretraining, tmp_path_factory):
    return pretrain(*pretraining, f"out={tmp_path_factory.mktemp('pretrained') / 'run'}")


def test_a_conformer_learns_a_language_with_tones_and_is_scored_beside_whisper(student, checkpoint):
    found = results(student)
    rates = {one["model"]: one["cer"] for one in found["scores"] if one["normalizer"] == "multilingual"}
    assert rates["tuned"] < 0.5 < rates["base"]
    assert found["baseline"] == {"model": checkpoint.folder.name, "seen_clips": 0}
    assert "sherpa_onnx" in (student / "README.md").read_text(encoding="utf-8")


def test_sherpa_onnx_writes_what_our_recognizer_does(listener):
    files, audio = (str(listener / name) for name in CTC_FILES), whistled("bá abε ba")
    recognizer = sherpa_onnx.OfflineRecognizer.from_omnilingual_asr_ctc(*files)
    stream = recognizer.create_stream()
    stream.accept_waveform(RATE, audio)
    recognizer.decode_stream(stream)
    assert stream.result.text.strip() == "ba\u0301 abε ba"
    assert Recognizer(listener).transcribe(audio).text == "bá abε ba"


def test_a_ctc_model_is_streamed_and_served_and_is_not_for_whisper_cpp(listener, student):
    recognizer, audio = Recognizer(listener), whistled("bá abε ba")
    expected = recognizer.transcribe(audio).text
    assert " ".join(one.text for one in recognizer.stream([audio], partials=False)) == expected != ""
    soundfile.write(file := io.BytesIO(), audio, RATE, format="WAV")
    served, _ = Service(recognizer).transcribe(Upload(file.getvalue()), Parameters(prompt="ba"), threading.Event())
    assert served.text == expected
    with pytest.raises(UserError, match="only Whisper"):
        export(student, format="ggml")


def test_sherpa_onnx_loads_an_int8_export_which_names_no_path_of_the_machine_that_made_it(student):
    sherpa_onnx.OfflineRecognizer.from_omnilingual_asr_ctc(*(str(student / "model" / name) for name in CTC_FILES))
    assert b"site-packages" not in (student / "model/model.onnx").read_bytes()


def test_words_have_times_and_confidences_in_audio_of_any_length(listener):
    audio = np.concatenate([whistled("ba abε bá"), np.zeros(3 * RATE, np.float32)] * 9)
    found = Recognizer(listener, word_times=True).transcribe(audio)
    assert (found.text, found.language) == (" ".join(["ba abε bá"] * 9), "mdw")
    words = [word for segment in json.loads(render(found, "a.wav", "jsonl"))["segments"] for word in segment["words"]]
    assert words[-3]["start"] == pytest.approx(len(audio) / RATE * 8 / 9, abs=0.2)
    assert all(0.5 < word["confidence"] <= 1 for word in words)


@pytest.mark.parametrize("samples", [200, 400, RATE])
def test_brief_noise_gives_no_text(listener, samples):
    noise = np.random.default_rng(0).normal(0, 0.05, samples).astype(np.float32)
    assert Recognizer(listener).transcribe(noise).text == ""


def test_a_run_is_evaluated_again_and_a_damaged_export_is_refused(student, tmp_path):
    again = evaluate(f"model={student}", f"out={tmp_path / 'scores'}")
    assert results(again)["scores"] == results(student)["scores"]
    copy = shutil.copytree(student / "model", tmp_path / "model")
    (copy / "tokens.txt").write_text("<blk> 0\n▁ 1\nx 2\n", encoding="utf-8")
    with pytest.raises(UserError, match="is damaged"):
        Recognizer(copy)


def test_any_run_can_be_the_baseline_of_any_model(student, common, checkpoint, tmp_path):
    settings = [f"model={checkpoint.name}", f"eval.baseline={student}", "eval.split=validation"]
    assert results(evaluate(*common, *settings, f"out={tmp_path}"))["baseline"] == {"model": "run", "seen_clips": 0}


def test_a_pretrained_run_is_tuned_exported_and_loaded_by_transformers(pretrained, common, tmp_path):
    run = train(*common, f"model={pretrained}", "train.epochs=1", "ctc.pitch=1", f"out={tmp_path / 'run'}")
    assert results(run)["export"]["regret"] < 0.05
    model, processor = AutoModelForCTC.from_pretrained(run / "merged"), AutoProcessor.from_pretrained(run / "merged")
    audio = np.append(whistled("ba"), np.zeros(640, np.float32))
    own = load_network(find_checkpoint(str(run / "merged")))(torch.from_numpy(audio[None, :-640]))
    theirs = model(**processor(audio, sampling_rate=RATE, return_tensors="pt")).logits.log_softmax(-1)
    torch.testing.assert_close(theirs, own, atol=0.1, rtol=0)


def test_pretraining_reports_its_loss_and_codebook_use_and_leaves_out_the_test_split(pretrained):
    found = results(pretrained)
    assert 0 < found["validation"]["epochs"][1] != found["validation"]["epochs"][0]
    assert all(0.01 < used < 1 for used in found["validation"]["codebook_use"])
    used = rows(pretrained / "private/splits.csv")
    assert {Path(row["file_name"]).stem for row in used} == {str(number) for number in range(1, 12)}
    assert max(float(row["end"]) - float(row["start"]) for row in used) <= 15


def test_pretraining_resumes_exactly(pretrained, pretraining, tmp_path, monkeypatch):
    step, taken, settings = Stepper.step, [], [*pretraining, "train.checkpoint_seconds=0", f"out={tmp_path / 'run'}"]

    def stopping(*arguments):
        taken.append(None)
        if len(taken) == 5:
            raise Interrupted
        return step(*arguments)

    monkeypatch.setattr(Stepper, "step", stopping)
    with pytest.raises(Interrupted):
        pretrain(*settings)
    torch.testing.assert_close(weights(pretrain(*settings)), weights(pretrained), atol=0, rtol=0)


def test_pretraining_stops_when_a_codebook_collapses(pretrained, pretraining, tmp_path):
    from safetensors.torch import save_file

    model, held = shutil.copytree(pretrained / "merged", tmp_path / "model"), weights(pretrained)
    held["quantizer.weight_proj.bias"][0] = 1e4
    save_file(held, model / "model.safetensors")
    with pytest.raises(Collapsed, match=r"uses 1\.0 of its 320 entries"):
        pretrain(*pretraining, f"model={model}", f"out={tmp_path / 'run'}")


@pytest.mark.parametrize("method", ["lora", "full"])
@pytest.mark.parametrize("shape", [{}, XLS_R, MMS, None])
def test_a_step_moves_an_unfrozen_encoder_and_never_the_feature_encoder(shape, method, checkpoint, tmp_path):
    base = checkpoint if shape is None else find_checkpoint(str(save_wav2vec2(tmp_path, **shape)))
    recipe = load_recipe([f"train.method={method}", "train.precision=fp32", "train.gradient_checkpointing=true"])
    model = CtcModel(base, None, Alphabet.of(["ab"]), recipe, torch.device("cpu"))
    batch = CtcBatch(torch.randn(2, RATE), torch.zeros(2, 1, 1), torch.tensor([[2, 3], [0, 0]]), torch.zeros(2, 0))
    stepper, moved = Stepper(model, None, 0), []
    for frozen in (True, False):
        before = {name: weight.clone() for name, weight in model.named_parameters()}
        stepper.freeze_encoder(frozen)
        stepper.step([batch], 1e-3)
        moved.append({name for name, weight in model.named_parameters() if not torch.equal(weight, before[name])})
    assert moved[0] == {"network.head.weight", "network.head.bias"}
    assert any(".layers.0." in name for name in moved[1])
    assert not any("feature_extractor" in name or "embed_positions" in name for name in moved[1])


def test_another_head_is_read_in_lower_case_and_starts_the_letters_that_it_can(tmp_path):
    names = ["<s>", "E", "|", "<pad>", "B", "<unk>"]
    save_wav2vec2(tmp_path, Wav2Vec2ForCTC, vocab_size=6, pad_token_id=3)
    (tmp_path / "vocab.json").write_text(json.dumps({"eng": {name: row for row, name in enumerate(names)}}))
    network, stored = load_network(find_checkpoint(str(tmp_path))), Wav2Vec2ForCTC.from_pretrained(tmp_path).lm_head
    assert network.alphabet.symbols == ("", " ", "e", "b")
    change_alphabet(network, Alphabet.of(["bε"]))
    assert torch.equal(network.head.weight, stored.weight[[3, 2, 4, 1]])


def test_pitch_targets_follow_a_change_of_speed():
    voiced = [sum(tone(seconds, hertz * n) / n for n in range(1, 9)) for seconds, hertz in ((1, 150), (0.5, 212))]
    track = track_pitch(np.concatenate([*voiced, np.zeros(RATE // 2, np.float32)]))
    faster = played(track, Part(0, speed=2, start=0, seconds=1))
    assert (faster[10], faster[32]) == (pytest.approx(0, abs=0.2), pytest.approx(2, abs=0.2))
    assert np.isnan(faster[45])


@pytest.mark.parametrize("setting", ["train.base_bits=4", "eval.stock=true", "export.quantization=float16"])
def test_what_only_whisper_can_do_is_refused_before_training(common, setting, tmp_path):
    with pytest.raises(UserError, match="CTC model"):
        train(*common, f"model={save_conformer(tmp_path)}", setting, f"out={tmp_path / 'run'}")
    assert not (tmp_path / "run").exists()
