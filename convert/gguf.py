"""A Llama-, Qwen2- or Gemma-2-family model as a GGUF file for llama.cpp."""

import ctypes
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from ..core.errors import UserError
from .checkpoints import Checkpoint, download

LLAMA, QWEN2, GEMMA2 = gguf.MODEL_ARCH.LLAMA, gguf.MODEL_ARCH.QWEN2, gguf.MODEL_ARCH.GEMMA2
ARCHITECTURES = {"llama": LLAMA, "mistral": LLAMA, "qwen2": QWEN2, "gemma2": GEMMA2}
# llama.cpp knows the ways of cutting text into words by name. Each is told here by how it treats digits.
SPLITTERS = {r"\\p{N}{1,3}": "llama-bpe", r"|\\p{N}|": "qwen2", '"Digits"': "smollm", "": "gpt-2"}


def find_language_model(model: str) -> Checkpoint:
    """A hub id or a folder, of a family that can be written."""
    if not Path(model).is_dir() and (Path(model).is_absolute() or model.count("/") != 1):
        raise UserError(f"corrector.model={model} is neither a hub id, a folder nor a .gguf file.")
    checkpoint = Checkpoint(model, Path(model) if Path(model).is_dir() else download(model))
    if not (checkpoint.folder / "config.json").is_file() or checkpoint.config.get("model_type") not in ARCHITECTURES:
        raise UserError(f"corrector.model={model} is not a transformers model of the Llama, Qwen2 or Gemma 2 family.")
    return checkpoint


def write_gguf(checkpoint: Checkpoint, model: Any, file: Path) -> None:
    """In 16 bits. With no model, the file holds only the tokenizer and the chat template."""
    from transformers import AutoConfig, AutoTokenizer

    config = AutoConfig.from_pretrained(checkpoint.folder)
    writer = gguf.GGUFWriter(file, gguf.MODEL_ARCH_NAMES[ARCHITECTURES[config.model_type]])
    _describe(writer, config)
    _add_tokenizer(writer, AutoTokenizer.from_pretrained(checkpoint.folder), config.vocab_size)
    for name, tensor in _tensors(model) if model else ():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(source: Path, target: Path, quantization: str) -> None:
    import llama_cpp

    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = gguf.LlamaFileType[f"MOSTLY_{quantization}"]
    if llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(settings)):
        raise UserError(f"llama.cpp could not write the corrector at {quantization}. Check the disk's free space.")


def _head_size(config: Any) -> int:
    return int(getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads)


def _describe(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(float(config.rope_parameters["rope_theta"]))
    if config.model_type == "gemma2":
        writer.add_attn_logit_softcapping(config.attn_logit_softcapping)
        writer.add_final_logit_softcapping(config.final_logit_softcapping)
        writer.add_sliding_window(config.sliding_window)


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Any, size: int) -> None:
    stored = json.loads(tokenizer.backend_tokenizer.to_str())
    merges, in_pieces = stored["model"]["merges"], stored["model"].get("byte_fallback")
    texts, kinds = [f"[unused{index}]" for index in range(size)], [gguf.TokenType.UNUSED] * size
    for text, index in stored["model"]["vocab"].items():
        is_byte = in_pieces and re.fullmatch("<0x[0-9A-F]{2}>", text)
        texts[index], kinds[index] = text, gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL
    for added in stored["added_tokens"]:
        if added["id"] < size:
            texts[added["id"]] = added["content"].replace("▁", " ")
            kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    if in_pieces:  # SentencePiece merges first the pair whose result has the highest score
        ranks = {first + second: rank for rank, (first, second) in reversed(list(enumerate(merges)))}
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(ranks.get(text, len(merges))) for text in texts])
        writer.add_add_space_prefix(tokenizer.tokenize("a")[0].startswith("▁"))
    else:
        splitter = json.dumps(stored["pre_tokenizer"])
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(next(name for sign, name in SPLITTERS.items() if sign in splitter))
        writer.add_token_merges([" ".join(pair) for pair in merges])
    for name in ("bos", "eos", "unk"):
        if (index := getattr(tokenizer, f"{name}_token_id")) is not None:
            getattr(writer, f"add_{name}_token_id")(index)
    writer.add_add_bos_token(tokenizer.encode("a")[0] == tokenizer.bos_token_id)
    if isinstance(tokenizer.chat_template, str):
        writer.add_chat_template(tokenizer.chat_template)


def _tensors(model: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    config, size = model.config, _head_size(model.config)
    architecture = ARCHITECTURES[config.model_type]
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, weight in model.named_parameters():  # an output layer that is tied to the embedding is left out
        tensor = weight.detach().float().numpy()
        if architecture == LLAMA and re.search(r"\.[qk]_proj\.", name):
            # transformers rotates a head's two halves against each other, and llama.cpp its neighbouring pairs.
            tensor = tensor.reshape(-1, 2, size // 2, *tensor.shape[1:]).swapaxes(1, 2).reshape(tensor.shape)
        if architecture == GEMMA2 and name.endswith("norm.weight"):
            tensor = tensor + 1  # Gemma stores how far a norm's scale is from 1
        if (known := names.get_name(name, (".weight", ".bias"))) is None:
            raise UserError(f"The corrector's weight {name} has no place in a GGUF file.")
        yield known, tensor.astype(np.float16) if tensor.ndim > 1 else tensor
    if config.rope_parameters["rope_type"] != "default" and architecture == LLAMA:
        unscaled = config.rope_parameters["rope_theta"] ** -(np.arange(0, size, 2) / size)
        yield "rope_freqs.weight", (unscaled / model.model.rotary_emb.inv_freq.float().numpy()).astype(np.float32)
