import gc
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import hypothesis
import pytest
from support import QUICK, ROOT, results, shrink_ordinary_speech, write_corpus

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=300, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a slow fixture go to one worker, and the slowest start first."""
    items.sort(key=lambda item: "launched" not in item.fixturenames)
    for item in items:
        item.add_marker(pytest.mark.xdist_group("launched" if "launched" in item.fixturenames else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    os.environ["WHISPER_ADAPT_CACHE"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """Saves a small random Whisper with the real tokenizer, and gives its folder."""
    import torch
    from transformers import WhisperConfig, WhisperForConditionalGeneration, WhisperTokenizer

    from whisper_adapt.convert.checkpoints import find_checkpoint

    tiny = find_checkpoint("tiny").folder

    def make(bins=80, dtype=torch.float32, width=16):
        folder = tmp_path_factory.mktemp("random-whisper")
        sizes = {f"{part}_{size}": n for part in ("encoder", "decoder") for size, n in SIZES.items()}
        config = WhisperConfig.from_pretrained(tiny, d_model=width, num_mel_bins=bins, init_std=0.1, **sizes)
        torch.manual_seed(0)
        WhisperForConditionalGeneration(config).to(dtype).save_pretrained(folder)
        WhisperTokenizer.from_pretrained(tiny).save_pretrained(folder)
        shutil.copyfile(tiny / "generation_config.json", folder / "generation_config.json")
        return folder

    return make


SIZES = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}


@pytest.fixture(scope="session")
def checkpoint(make_model):
    from whisper_adapt.convert.checkpoints import find_checkpoint

    return find_checkpoint(str(make_model()))


@pytest.fixture(scope="session")
def tokenizer(checkpoint):
    from whisper_adapt.train.seq2seq.labels import LabelTokenizer

    return LabelTokenizer(checkpoint.tokenizer_file)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory) -> Path:
    return write_corpus(tmp_path_factory.mktemp("client-acme"))


@pytest.fixture(scope="session", autouse=True)
def few_probes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("whisper_adapt.eval.decoding.NOISE_PROBES", 1)
        yield


@pytest.fixture(scope="session", autouse=True)
def little_ordinary_speech():
    shrink_ordinary_speech()


@pytest.fixture(scope="session")
def settings(corpus, checkpoint):
    return [f"data.path={corpus}", f"model={checkpoint.name}", *QUICK]


@pytest.fixture(scope="session")
def run(settings, tmp_path_factory):
    """A finished run of a small random model."""
    from whisper_adapt.commands.train import train

    folder = train(*settings, f"out={tmp_path_factory.mktemp('runs') / 'run'}")
    gc.freeze()  # or each later run's collection would walk all that torch and transformers have imported
    return folder


@pytest.fixture
def heard(monkeypatch, tmp_path):
    """Replaces the recognizer by one that writes a fixed text, and lists what each model was given."""
    from whisper_adapt.pipeline.recognizer import Recognizer
    from whisper_adapt.pipeline.transcript import Segment, Transcript

    calls = []

    def transcribe_all(self, sources, language, **_):
        for source in sources:
            calls.append((source() if callable(source) else source, language))
            spoken = "it" if language == "any" else language.split(",")[0]
            yield Transcript("zebra", spoken, (Segment("zebra", 0.1, 0.4, spoken),))

    monkeypatch.setattr(Recognizer, "transcribe_all", transcribe_all)
    monkeypatch.setenv("WHISPER_ADAPT_CACHE", str(tmp_path / "cache"))  # it must not outlive the test
    return calls


@pytest.fixture
def scripted(run, tmp_path, monkeypatch):
    """A recognizer whose model says what the test lists, a window at a time; and the prompts that it was given.

    Its VAD takes any sound for speech, unless `real_vad`.
    """
    from whisper_adapt.pipeline.backends.base import Backend, Hypothesis
    from whisper_adapt.pipeline.manifest import Manifest
    from whisper_adapt.pipeline.recognizer import Recognizer
    from whisper_adapt.pipeline.search import Search

    lacks_speech = Search._lacks_speech

    def make(*outputs, no_speech=0.0, log_probability=-0.1, real_vad=False, **manifest):
        folder = shutil.copytree(run / "model", tmp_path / "model", dirs_exist_ok=True)
        replace(Manifest.read(folder), **{"fitted_seconds": 30, **manifest}).write(folder)
        recognizer, script, prompts = Recognizer(folder), iter(outputs), []
        encode = recognizer.whisper.tokens.tokenizer.encode

        def generate(self, states, given, *_):
            prompts.extend(recognizer.whisper.tokens.tokenizer.decode(prompt, False) for prompt in given)
            written = (encode(next(script), add_special_tokens=False).ids for _ in given)
            return [Hypothesis(tokens, log_probability, no_speech) for tokens in written]

        monkeypatch.setattr(Backend, "generate", generate)
        monkeypatch.setattr(Search, "_lacks_speech", lacks_speech if real_vad else lambda *_: False)
        return recognizer, prompts

    return make


@pytest.fixture(scope="session")
def launched(tmp_path_factory, corpus):
    """The real whisper-tiny, trained by the documented command on a small synthetic corpus."""
    folder = tmp_path_factory.mktemp("launch")
    voices = (
        "{train: [espeak:m1, espeak:m2, espeak:m3, espeak:f1, espeak:f2], validation: [espeak:m6], test: [espeak:m4]}"
    )
    small = [f"synth.voices={voices}", "synth.clips={train: 240, validation: 8, test: 24}", "train.epochs=2"]
    # Ordinary speech would take minutes to synthesize and label, in a process that no fixture can patch.
    small += ["synth.sentences_a_term.train=0", "train.replay=none", f"eval.retain={corpus}"]
    small.append("train.encoder_kept=1")  # it is tested on synthetic speech
    command = [Path(sys.executable).with_name("accelerate"), "launch", ROOT / "train/lora.py", "recipe=cockpit"]
    done = subprocess.run(
        [*command, "model=tiny", *small, "eval.beam_size=1"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    (run,) = folder.glob("runs/cockpit-tiny-*")
    return run, done, results(run)


@pytest.fixture(scope="session")
def spoken(launched):
    """That run's test clips."""
    from whisper_adapt.data_prep.readers import read_corpus

    return [clip for clip in read_corpus(launched[0] / "private/splits.csv")[0] if clip.split == "test"]
