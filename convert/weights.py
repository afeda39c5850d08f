"""Tuned weights in the formats of peft and transformers: loading, merging and saving them."""

from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.files import atomic, write_json
from ..core.window import FFT, HOP, SAMPLE_RATE, WINDOW_SECONDS
from ..pipeline.manifest import Manifest
from .checkpoints import Checkpoint


def load_tuned(checkpoint: Checkpoint, adapter: Path | None) -> Any:
    """Load the checkpoint's original weights in fp32, under the adapter if there is one."""
    import torch

    model = checkpoint.load(torch.float32)
    return with_adapter(model, adapter) if adapter else model


def with_adapter(model: Any, adapter: Path, **options: Any) -> Any:
    from peft import PeftModel

    try:
        return PeftModel.from_pretrained(model, adapter, torch_device="cpu", **options)
    except Exception as error:  # peft passes on the errors of torch, safetensors and the hub client
        reason = " ".join(str(error).split())[:300]
        raise UserError(f"The adapter {adapter} is damaged, or was made for another model ({reason}).") from None


def merge(checkpoint: Checkpoint, adapter: Path | None, manifest: Manifest) -> Any:
    """Return the checkpoint with the adapter merged in, and with a generation config that suits the result."""
    tuned = load_tuned(checkpoint, adapter)
    model: Any = tuned.merge_and_unload() if adapter else tuned
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise UserError(f"{adapter or checkpoint.name} holds weights that are not numbers: its training diverged.")
    config, generation = model.config, model.generation_config
    if not getattr(generation, "lang_to_id", None):
        # Without these, a checkpoint that lost its generation config could not detect languages.
        vocabulary = checkpoint.load_tokenizer().get_vocab()
        first, last = vocabulary["<|startoftranscript|>"], vocabulary["<|translate|>"]
        generation.lang_to_id = {token: index for token, index in vocabulary.items() if first < index < last}
    generation.suppress_tokens = sorted(set(generation.suppress_tokens or ()) - set(manifest.symbols))
    # A pruned model may keep its teacher's heads, and word times would then crash.
    layers, heads = config.decoder_layers, config.decoder_attention_heads
    listed = getattr(generation, "alignment_heads", None)
    if not listed or any(layer >= layers or head >= heads for layer, head in listed):
        generation.alignment_heads = [[layer, head] for layer in range(layers // 2, layers) for head in range(heads)]
    return model


def save_merged(model: Any, like: Checkpoint, folder: Path, manifest: Manifest) -> None:
    """Write a model that transformers loads, with the tokenizer of the checkpoint that it came from."""
    model.save_pretrained(folder)
    (tokenizer := like.load_tokenizer()).save_pretrained(folder)
    # whisper.cpp's converter reads the older files: vocab.json and the added tokens.
    tokenizer.backend_tokenizer.model.save(str(folder))
    write_json(folder / "added_tokens.json", tokenizer.get_added_vocab())
    write_descriptions(folder, model.config.num_mel_bins, manifest)


def save_tuned(model: Any, base: Checkpoint, adapter: Path, merged: Path, manifest: Manifest) -> None:
    """Write a peft model's adapter, or any other model whole, each to its folder."""
    from peft import PeftModel

    with atomic(adapter if isinstance(model, PeftModel) else merged) as draft:
        if isinstance(model, PeftModel):
            # The name that finds the base model on another machine.
            model.peft_config["default"].base_model_name_or_path = base.name
            model.save_pretrained(str(draft), save_embedding_layers=False)
            (draft / "README.md").unlink(missing_ok=True)  # an empty form that names this machine's cache
            manifest.write(draft)
        else:
            save_merged(model, base, draft, manifest)


def write_descriptions(folder: Path, bins: int, manifest: Manifest) -> None:
    # Without feature_size, faster-whisper silently assumes 80 bins.
    features = {"feature_extractor_type": "WhisperFeatureExtractor", "feature_size": bins}
    features |= {"sampling_rate": SAMPLE_RATE, "hop_length": HOP, "chunk_length": WINDOW_SECONDS, "n_fft": FFT}
    write_json(folder / "preprocessor_config.json", features)
    manifest.write(folder)
