"""Whisper's attention. On a CPU in bf16, torch's fused kernel makes a step 19 to 28% slower than these products."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

ATTENTION = "whisper_adapt"
# Not cuDNN's, which torch prefers on recent GPUs: it plans each new shape for a second, and a run has hundreds.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
SHORT_POSITIONS = 500  # in fp32, the fused kernel wins on more
CACHED_SCORES = 2**20  # for each thread: heads are taken so few at a time that their scores stay in the cache
KEPT_SCORES = 2**25  # a layer with more computes them again for its backward pass


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, **_: object
) -> tuple[Tensor, None]:
    """Attend with queries that are already scaled. The additive bias is the same for all rows and heads."""
    causal, positions = bool(module.is_causal) and query.shape[2] > 1, key.shape[2]
    if not query.is_cpu or (positions > SHORT_POSITIONS and query.dtype != torch.bfloat16):
        with sdpa_kernel(KERNELS):
            mixed = scaled_dot_product_attention(query, key, value, bias, is_causal=causal, scale=1.0)
    else:
        bias = query.new_full((positions, positions), -torch.inf).triu(1) if causal else bias
        given = *(part.flatten(0, 1) for part in (query, key, value)), None if bias is None else bias.flatten(0, -2)
        mixed = _Attention.apply(*given).view(query.shape)
    return mixed.transpose(1, 2), None


AttentionInterface.register(ATTENTION, _attend)


def _weights(query: Tensor, key: Tensor, bias: Tensor | None) -> Tensor:
    scores = torch.bmm(query, key.mT)
    return (scores if bias is None else scores.add_(bias)).softmax(-1)


class _Attention(torch.autograd.Function):
    """Attention over (heads, positions, width), a few heads at a time. benchmarks/autograd.py times it."""

    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
        scores = query.shape[1] * key.shape[1]
        context.heads = heads = torch.get_num_threads() * max(1, CACHED_SCORES // scores)
        keeps = any(context.needs_input_grad) and len(query) * scores <= KEPT_SCORES
        mixed, kept = query.new_empty(query.shape), []
        for q, k, v, own in zip(*(part.split(heads) for part in (query, key, value, mixed)), strict=True):
            torch.bmm(weights := _weights(q, k, bias), v, out=own)
            kept += [weights] * keeps
        context.save_for_backward(query, key, value, bias, *kept)
        return mixed

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        query, key, value, bias, *kept = context.saved_tensors
        # Those of keys and values are made transposed, so that the large matrices need not be.
        found = query.new_empty(query.shape), key.new_empty(key.mT.shape), value.new_empty(value.mT.shape)
        parts = zip(*(part.split(context.heads) for part in (query, key, value, gradient, *found)), strict=True)
        for place, (q, k, v, g, of_q, of_k, of_v) in enumerate(parts):
            weights = kept[place] if kept else _weights(q, k, bias)
            of_scores = torch.ops.aten._softmax_backward_data(torch.bmm(g, v.mT), weights, -1, weights.dtype)
            torch.bmm(of_scores, k, out=of_q)
            torch.bmm(q.mT, of_scores, out=of_k)
            torch.bmm(g.mT, weights, out=of_v)
        return found[0], found[1].mT, found[2].mT, None
