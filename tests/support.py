"""What several test files build."""

import csv
import json
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from whisper_adapt.data_prep.clip import Clip

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
RATE = 16_000
QUICK = ["train.epochs=1", "train.batch_size=4", "eval.beam_size=1", "lora.rank=2", "data.annotations=keep"]
QUICK += ["train.replay=none"]

needs_shared = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the real corpora in ../shared are absent")


def shrink_ordinary_speech():
    """For this process: five sentences in each of three languages, spoken by espeak-ng, which is quick."""
    from whisper_adapt.data_prep.synth import ordinary

    ordinary.SENTENCES = ROOT / "tests/fixtures/ordinary"
    ordinary.REPLAYED_PIPER_VOICES = ordinary.HELD_OUT_PIPER_VOICES = []


def tone(seconds, hertz=440.0, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def write_tone(path, seconds=1.0, hertz=440.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, tone(seconds, hertz), RATE)
    return path


def encode(path, codec, samples, rate, video=False, bit_rate=None, **options):
    with av.open(str(path), "w", options=options) as container:
        picture = container.add_stream("mpeg4", 2, width=32, height=32) if video else None
        stream = container.add_stream(codec, rate, layout="stereo", **({"bit_rate": bit_rate} if bit_rate else {}))
        frame = av.AudioFrame.from_ndarray(np.stack([samples, samples]), "fltp", "stereo")
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
        for _ in range(2 * len(samples) // rate if video else 0):
            container.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))


def tone_clips(folder, texts, seconds=1.0, languages=("en",), split="train"):
    return [
        Clip(
            write_tone(folder / f"{number}.wav", seconds, 200 + 37 * number),
            text,
            end=seconds,
            language=languages[number % len(languages)],
            split=split,
            recording=f"{number}.wav",
            origin=f"table.csv:{number + 2}",
        )
        for number, text in enumerate(texts)
    ]


def write_corpus(folder, train=8, validation=2, test=2):
    """Tones, with names and text that no public file may quote."""
    lines = ["file_name,text,speaker,language,split,scenario,pilot"]
    for number, split in enumerate(["train"] * train + ["validation"] * validation + ["test"] * test):
        write_tone(folder / f"{number}.wav", 0.5 + number / 10, 200 + 50 * number)
        text = "=zebra <script>alert(1)</script>" if number == 11 else f"zebra crossing {number}"
        lines.append(
            f"{number}.wav,{text},Earhart{number},{['en', 'de'][number % 2]},{split},s{number % 2},Yeager{number}"
        )
    (folder / "metadata.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder


def results(folder):
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def weights(run):
    from safetensors.torch import load_file

    (file,) = run.glob("*/*model.safetensors")
    return load_file(file)


def wer(references, hypotheses):
    from whisper_adapt.eval.counts import count_edits
    from whisper_adapt.normalizers import get_normalizer

    normalize = get_normalizer("aviation")
    return count_edits([*map(normalize, references)], [*map(normalize, hypotheses)], "wer").rate


def load_corpus(*settings):
    """The corpus that training would get."""
    from whisper_adapt.experiment.corpus import CorpusLoader
    from whisper_adapt.recipes.loader import load_recipe

    loader = CorpusLoader(load_recipe(settings))
    return loader.cut(loader.usable())


def said(text, language="en", audio="unused.wav", **fields):
    """A clip that is only scored, never heard."""
    return Clip(Path(audio), text, language=language, **fields)


def speak(voice, text, seed=0):
    """One English sentence, the same each time."""
    from whisper_adapt.data_prep.synth.voices import Synthesizer

    with Synthesizer(seed) as synthesizer:
        return synthesizer.speak(voice, [("en", text)], np.random.default_rng(seed))
