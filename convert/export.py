"""CTranslate2 folders that stock faster-whisper loads offline."""

import shutil
from pathlib import Path

from ..core.audio import SAMPLE_RATE
from ..core.cache import cache_folder
from ..core.features import HOP
from ..core.files import atomic, write_json
from ..core.window import WINDOW_SECONDS
from .checkpoints import Checkpoint

FACTS = "whisper_adapt.json"


def export(checkpoint: Checkpoint, adapter: Path | None, out: Path, quantization: str, **facts: object) -> None:
    """Merge an adapter into the checkpoint's original weights, and convert. `out` appears whole or not at all.

    `facts` are recorded beside the weights.
    """
    import torch
    from ctranslate2.converters import TransformersConverter
    from peft import PeftModel
    from transformers import WhisperTokenizer

    model = checkpoint.load(torch.float32)
    if adapter:
        model = PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload()
    tokenizer = WhisperTokenizer.from_pretrained(checkpoint.folder)
    generation = model.generation_config
    if not getattr(generation, "lang_to_id", None):
        # Without these, a checkpoint that lost its generation config could not detect languages.
        vocabulary = tokenizer.get_vocab()
        first, last = vocabulary["<|startoftranscript|>"], vocabulary["<|translate|>"]
        languages = {token: index for token, index in vocabulary.items() if first < index < last}
        generation.lang_to_id = languages  # type: ignore[attr-defined]

    converter = TransformersConverter(str(checkpoint.folder))
    converter.load_model = lambda *_, **__: model  # spares writing the merged weights and reading them back
    converter.load_tokenizer = lambda *_, **__: tokenizer
    with atomic(out) as draft:
        converter.convert(str(draft), quantization=quantization)
        # Without these two, faster-whisper silently takes tiny's tokenizer and 80 mel bins.
        shutil.copyfile(checkpoint.tokenizer_file, draft / "tokenizer.json")
        features = {
            "feature_size": model.config.num_mel_bins,
            "sampling_rate": SAMPLE_RATE,
            "hop_length": HOP,
            "chunk_length": WINDOW_SECONDS,
            "n_fft": 400,
        }
        write_json(draft / "preprocessor_config.json", features)
        write_json(draft / FACTS, {"format": 1, "fitted_windows": False, **facts})


def export_untuned(checkpoint: Checkpoint, quantization: str) -> Path:
    """The checkpoint as it is, converted once and kept in the cache."""
    out = cache_folder("models") / f"{checkpoint.fingerprint}-{quantization}"
    if not out.is_dir():
        export(checkpoint, None, out, quantization)
    return out
