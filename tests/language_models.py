"""Small random language models of each family, with tokenizers of the family's kind."""

import json

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

TEXT = [
    "Speech recognition wrote the line below, perhaps with errors of sound. The listed terms are: crack; dent.",
    "I see a hairline crack on the hood, c'è un'ondulazione sul cofano 2024, zebra crossing, slats low, none.",
]
CHATML = "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
GEMMA = "{{ bos_token }}" + CHATML
SPECIAL = ["<pad>", "<eos>", "<bos>", "<unk>", "<|start|>", "<|end|>"]
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA3_ROPE = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
FAMILIES = {
    "llama": {"rope_parameters": {**LLAMA3_ROPE, "rope_theta": 1e3, "original_max_position_embeddings": 32}},
    "qwen2": {"tie_word_embeddings": True},
    "gemma2": {"head_dim": 32, "query_pre_attn_scalar": 32, "attn_logit_softcapping": 5.0},
}


def _tokenizer(family):
    if family == "gemma2":
        tokenizer = Tokenizer(models.BPE(byte_fallback=True, unk_token="<unk>"))
        tokenizer.normalizer, tokenizer.decoder = normalizers.Replace(" ", "▁"), decoders.ByteFallback()
        tokenizer.pre_tokenizer = pre_tokenizers.Split("▁", "merged_with_next")
        tokenizer.train_from_iterator(TEXT, trainers.BpeTrainer(vocab_size=150, special_tokens=SPECIAL))
        stored = json.loads(tokenizer.to_str())["model"]
        pieces = stored["vocab"] | {f"<0x{byte:02X}>": len(stored["vocab"]) + byte for byte in range(256)}
        merges = [tuple(pair) for pair in stored["merges"]]
        made = transformers.GemmaTokenizer(pieces, merges, add_bos_token=True, extra_special_tokens=SPECIAL[4:])
    else:
        tokenizer, words = (
            Tokenizer(models.BPE()),
            WORDS.replace("DIGITS", r"\p{N}{1,3}" if family == "llama" else r"\p{N}"),
        )
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Split(Regex(words), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
        )
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=380, special_tokens=SPECIAL, initial_alphabet=alphabet)
        tokenizer.train_from_iterator(TEXT, trainer)
        made = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<bos>", eos_token="<|end|>")
    made.chat_template = GEMMA if family == "gemma2" else CHATML
    return made


def save_language_model(family, folder):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=448, num_hidden_layers=2, initializer_range=0.15, **sizes, **FAMILIES[family]
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for weight in model.parameters():  # norms and biases start as constants, which would hide a mistake in them
        weight.data += 0.1 * torch.randn_like(weight) * (weight.ndim == 1)
    model.save_pretrained(folder)
    _tokenizer(family).save_pretrained(folder)
    return folder
