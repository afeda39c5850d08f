"""LoRA or QLoRA for a causal language model, on questions and answers that follow one prefix."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor
from torch.nn.functional import cross_entropy, pad
from transformers import AutoModelForCausalLM, get_linear_schedule_with_warmup

from ...convert.checkpoints import OFFLINE, quiet_loading
from ...core.runtime import keep_freed_memory
from ...recipes.schema import CorrectorSettings
from ..device import DTYPES, choose_precision, launched_precision, quantized, training_device
from ..layers import prepare_layers
from ..seq2seq.loss import IGNORED, LOGIT_STEP
from .optimize import optimize

RANK, ALPHA, WARMUP = 16, 32, 0.05
ROW_TOKENS = 384  # of examples in a step, after the prefix


class TokenizedExample(NamedTuple):
    question: Sequence[int]
    answer: Sequence[int]
    head_start: float = 0.0  # added to the logit of the answer's tokens


def load_language_model(folder: Path, dtype: torch.dtype, **options: Any) -> Any:
    quiet_loading()
    # Only plain attention has Gemma 2's cap on scores.
    return AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, attn_implementation="eager", **OFFLINE, **options)


def train_adapter(
    folder: Path, prefix: Sequence[int], examples: Sequence[TokenizedExample], settings: CorrectorSettings, seed: int
) -> Any:
    """Return the model under a LoRA adapter, after one pass over the examples in their order."""
    keep_freed_memory()
    device = training_device()
    dtype = DTYPES[(launched_precision() or choose_precision(device)).replace("fp16", "fp32")]  # Gemma overflows in it
    base = load_language_model(folder, dtype, **quantized(settings.base_bits, dtype, device))
    torch.manual_seed(seed)
    model = get_peft_model(base, LoraConfig(r=RANK, lora_alpha=ALPHA, target_modules="all-linear")).to(device)
    prepare_layers(model)
    weights, rows = [weight for weight in model.parameters() if weight.requires_grad], _rows(examples)
    optimizer = torch.optim.AdamW(weights, settings.lr, weight_decay=0.0, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, int(WARMUP * len(rows)), len(rows))
    optimize("corrector", rows, partial(row_loss, model, prefix), schedule, clip=True)
    return model


def row_loss(model: Any, prefix: Sequence[int], examples: Sequence[TokenizedExample]) -> Tensor:
    """Return the answers' mean loss. The examples are packed behind one prefix, and masked from each other."""
    tokens, places, owners, targets = [*prefix], [*range(len(prefix))], [0] * len(prefix), [IGNORED] * len(prefix)
    head_starts: list[float] = []
    for number, (question, answer, head_start) in enumerate(examples, 1):
        head_starts += [head_start] * len(answer)
        tokens += (own := [*question, *answer[:-1]])
        places += range(len(prefix), len(prefix) + len(own))
        owners += [number] * len(own)
        targets += [*[IGNORED] * (len(question) - 1), *answer]
    table = torch.tensor([tokens, places, owners, targets])
    labelled = (table[3] != IGNORED).nonzero()[:, 0]
    extra = (0, -len(labelled) % LOGIT_STEP)
    wanted, labelled = pad(table[3, labelled], extra, value=IGNORED), pad(labelled, extra)
    # Rows of one length keep kernels and memory blocks reusable.
    ids, positions, owner, _ = pad(table, (0, max(0, len(prefix) + ROW_TOKENS - len(tokens)))).to(model.device)
    visible = ((owner[:, None] == owner) | (owner == 0)).tril()
    dtype = model.get_input_embeddings().weight.dtype
    mask = torch.where(visible, 0, torch.finfo(dtype).min).to(dtype)[None, None]
    inputs = {"input_ids": ids[None], "position_ids": positions[None], "attention_mask": mask}
    logits = model(**inputs, logits_to_keep=labelled.to(model.device), use_cache=False).logits[0]
    wanted, added = wanted.to(model.device), pad(torch.tensor(head_starts, dtype=torch.float32), extra).to(model.device)
    logits = logits.float().scatter_add(1, wanted.clamp(min=0)[:, None], added[:, None])
    return cross_entropy(logits, wanted, ignore_index=IGNORED)


def _rows(examples: Sequence[TokenizedExample]) -> list[list[TokenizedExample]]:
    rows: list[list[TokenizedExample]] = []
    room = 0
    for example in examples:
        if (size := len(example.question) + len(example.answer) - 1) > room:
            rows.append([])
            room = ROW_TOKENS
        rows[-1].append(example)
        room -= size
    return rows
