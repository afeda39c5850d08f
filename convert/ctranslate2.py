"""Tuned weights as a transformers checkpoint, and as a CTranslate2 folder that stock faster-whisper loads offline."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.cache import cache_folder
from ..core.errors import UserError
from ..core.files import atomic, write_json
from ..core.window import FFT, HOP, SAMPLE_RATE, WINDOW_SECONDS
from ..pipeline.manifest import EXPORT_FILES, MANIFEST_FILE, Manifest, verify_files
from .checkpoints import Checkpoint

if TYPE_CHECKING:
    from transformers import WhisperForConditionalGeneration


def load_tuned(checkpoint: Checkpoint, adapter: Path | None) -> Any:
    """The checkpoint's original weights in fp32, under the adapter if there is one."""
    import torch

    model = checkpoint.load(torch.float32)
    return with_adapter(model, adapter) if adapter else model


def with_adapter(model: "WhisperForConditionalGeneration", adapter: Path, **options: Any) -> Any:
    from peft import PeftModel

    try:
        return PeftModel.from_pretrained(model, adapter, torch_device="cpu", **options)
    except Exception as error:  # peft passes on the errors of torch, safetensors and the hub client
        reason = " ".join(str(error).split())[:300]
        raise UserError(f"The adapter {adapter} is damaged, or was made for another model ({reason}).") from None


def merge(checkpoint: Checkpoint, adapter: Path | None, manifest: Manifest) -> "WhisperForConditionalGeneration":
    """One model, with settings for decoding that fit it."""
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
    return model  # type: ignore[no-any-return]


def save_checkpoint(
    model: "WhisperForConditionalGeneration", like: Checkpoint, folder: Path, manifest: Manifest
) -> None:
    """Write a model that transformers loads, with the tokenizer of the checkpoint that it came from."""
    model.save_pretrained(folder)
    like.load_tokenizer().save_pretrained(folder)
    _describe(folder, model.config.num_mel_bins, manifest)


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
            save_checkpoint(model, base, draft, manifest)


def convert(
    model: "WhisperForConditionalGeneration", like: Checkpoint, folder: Path, quantization: str, manifest: Manifest
) -> None:
    """Write a merged model for CTranslate2."""
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(str(like.folder))
    converter.load_model = lambda *_, **__: model  # spares writing the merged weights and reading them back
    converter.load_tokenizer = lambda *_, **__: like.load_tokenizer()
    converter.convert(str(folder), quantization=quantization)
    # Without this, faster-whisper silently takes tiny's tokenizer.
    shutil.copyfile(like.tokenizer_file, folder / "tokenizer.json")
    _describe(folder, model.config.num_mel_bins, replace(manifest, quantization=quantization))


def _describe(folder: Path, bins: int, manifest: Manifest) -> None:
    features = {
        "feature_extractor_type": "WhisperFeatureExtractor",
        "feature_size": bins,  # without it, faster-whisper silently takes 80
        "sampling_rate": SAMPLE_RATE,
        "hop_length": HOP,
        "chunk_length": WINDOW_SECONDS,
        "n_fft": FFT,
    }
    write_json(folder / "preprocessor_config.json", features)
    manifest.write(folder)


def export(checkpoint: Checkpoint, adapter: Path | None, out: Path, quantization: str) -> None:
    """Merge and convert, with no check. `out` appears whole or not at all."""
    manifest = Manifest.read(adapter or checkpoint.folder)
    with atomic(out) as draft:
        convert(merge(checkpoint, adapter, manifest), checkpoint, draft, quantization, manifest)


def export_untuned(checkpoint: Checkpoint, quantization: str) -> Path:
    """The checkpoint as it is, converted once and kept in the cache."""
    from filelock import FileLock

    out = cache_folder("models") / f"{checkpoint.fingerprint}-{quantization}"
    if not _is_whole(out):
        with FileLock(cache_folder("models", writable=True) / f"{out.name}.lock"):
            if not _is_whole(out):
                export(checkpoint, None, out, quantization)
    return out


def _is_whole(folder: Path) -> bool:
    try:
        verify_files(folder)
    except UserError:
        return False
    return all((folder / name).is_file() for name in (*EXPORT_FILES, MANIFEST_FILE))
