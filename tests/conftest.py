import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from support import write_tone

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=300, database=None)
settings.load_profile("seeded")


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

    def make(bins=80, dtype=torch.float32):
        folder = tmp_path_factory.mktemp("random-whisper")
        sizes = {f"{part}_{size}": n for part in ("encoder", "decoder") for size, n in SIZES.items()}
        config = WhisperConfig.from_pretrained(tiny, d_model=16, num_mel_bins=bins, init_std=0.1, **sizes)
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
def vocabulary(checkpoint):
    from whisper_adapt.train.tokens import Vocabulary

    return Vocabulary(checkpoint.tokenizer_file, checkpoint.config["vocab_size"])


@pytest.fixture(scope="session")
def corpus(tmp_path_factory) -> Path:
    """Twelve tones, with names and text that no public file may quote."""
    folder = tmp_path_factory.mktemp("client-acme")
    lines = ["file_name,text,speaker,language,split,scenario,pilot"]
    for number, split in enumerate(["train"] * 8 + ["validation"] * 2 + ["test"] * 2):
        write_tone(folder / f"{number}.wav", 0.5 + number / 10, 200 + 50 * number)
        text = "=zebra <script>alert(1)</script>" if number == 11 else f"zebra crossing {number}"
        lines.append(
            f"{number}.wav,{text},Earhart{number},{['en', 'de'][number % 2]},{split},s{number % 2},Yeager{number}"
        )
    (folder / "metadata.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder
