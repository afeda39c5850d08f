"""Whisper, run on windows of any length."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from peft import PeftModel
from torch import Tensor, nn
from torch.nn.functional import gelu
from torch.utils.checkpoint import checkpoint
from transformers import DynamicCache, EncoderDecoderCache

from ..model import ACTIVATIONS_A_LAYER, TrainedModel
from .attention import ATTENTION


class FittedWhisper(TrainedModel):
    """Runs Whisper's layers itself, as transformers insists on 3,000 frames.

    It takes a Whisper or a peft model of one.
    """

    def __init__(self, model: Any, dtype: torch.dtype = torch.float32, checkpointing: bool | None = None) -> None:
        super().__init__(dtype, checkpointing)
        self.tuned = model
        self.whisper.config._attn_implementation = ATTENTION
        self.eval()
        # Only what lora.options may ask for drops out, and only in a training step.
        self._dropouts = [layer for layer in self.modules() if isinstance(layer, nn.Dropout)]

    @property
    def whisper(self) -> Any:
        return self.tuned.get_base_model() if isinstance(self.tuned, PeftModel) else self.tuned

    def set_dropout(self, on: bool) -> None:
        for layer in self._dropouts:
            layer.train(on)

    def encode(
        self, features: Tensor, positions: Tensor | None = None, bias: Tensor | None = None, depth: float = 1.0
    ) -> Tensor:
        """Encoder states. `positions` and `bias` describe sketched padding.

        Gradients reach only the share `depth` of the layers, from the top. The others keep no activations.
        """
        encoder, learning = self.whisper.model.encoder, torch.is_grad_enabled()
        lowest = len(encoder.layers) - math.ceil(depth * len(encoder.layers))
        with torch.set_grad_enabled(learning and not lowest):
            hidden = gelu(encoder.conv2(gelu(encoder.conv1(features.to(self.dtype))))).mT.contiguous()
            table = encoder.embed_positions.weight
            hidden = hidden + (table[: hidden.shape[1]] if positions is None else table[positions])
        recompute, mask = self._recomputes(hidden), self._mask(bias)
        for place, layer in enumerate(encoder.layers):
            with torch.set_grad_enabled(learning and place >= lowest):
                hidden = _run(layer, recompute and place >= lowest, hidden, mask)
        with torch.set_grad_enabled(learning and depth > 0):
            states: Tensor = encoder.layer_norm(hidden)
        return states

    def decode(
        self, tokens: Tensor, states: Tensor, bias: Tensor | None = None, cache: EncoderDecoderCache | None = None
    ) -> Tensor:
        """Return the decoder's states for tokens that follow those in the cache."""
        decoder = self.whisper.model.decoder
        first = 0 if cache is None else cache.get_seq_length()
        hidden = decoder.embed_tokens(tokens) + decoder.embed_positions.weight[first : first + tokens.shape[1]]
        recompute, mask = self._recomputes(states), self._mask(bias)
        for layer in decoder.layers:
            hidden = _run(layer, recompute, hidden, None, states, mask, cache)
        decoded: Tensor = decoder.layer_norm(hidden)
        return decoded

    def logits(self, decoded: Tensor) -> Tensor:
        logits: Tensor = self.whisper.proj_out(decoded)
        return logits

    @torch.no_grad()
    def generate(
        self,
        states: Tensor,
        prefixes: Tensor,
        end: int,
        limit: int,
        suppressed: Sequence[int] = (),
        bias: Tensor | None = None,
    ) -> list[list[int]]:
        """Decode each row greedily, for at most `limit` text tokens."""
        cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        tokens = prefixes.to(self.device)
        columns: list[Tensor] = []
        ended = torch.zeros(len(tokens), dtype=torch.bool, device=self.device)
        while len(columns) < limit and not ended.all():
            logits = self.logits(self.decode(tokens, states, bias, cache)[:, -1])
            logits[:, list(suppressed)] = -torch.inf
            best = logits[:, : end + 1].argmax(-1)  # every token after the end token is a special one
            ended |= best == end
            columns.append(best.masked_fill(ended, end))
            tokens = best[:, None]
        return [[token for token in row if token != end] for row in torch.stack(columns, 1).tolist()]

    def _mask(self, bias: Tensor | None) -> Tensor | None:
        return None if bias is None else bias.to(self.dtype)[None, None, None]

    def _recomputes(self, states: Tensor) -> bool:
        config = self.whisper.config
        return self.recomputes(
            states.nbytes * (ACTIVATIONS_A_LAYER * config.encoder_layers + 4 * config.decoder_layers)
        )


def _run(layer: nn.Module, recompute: bool, *inputs: object) -> Tensor:
    # The reentrant form would give no gradient to adapters whose input needs none: all the encoder's.
    output: Tensor = checkpoint(layer, *inputs, use_reentrant=False) if recompute else layer(*inputs)
    return output
