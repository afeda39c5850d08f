"""A CTC network while it is trained: which weights learn, and how fast."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...convert.checkpoints import CONFORMER, WAV2VEC2, Checkpoint
from ...convert.ctc.networks import CtcNetwork
from ...convert.ctc.weights import change_alphabet, load_network
from ...core.alphabet import FRAME_SAMPLES, Alphabet
from ...core.errors import UserError
from ...recipes.schema import Recipe
from ..adapters import with_lora
from ..device import DTYPES, precision_of
from ..layers import prepare_layers
from ..model import ACTIVATIONS_A_LAYER, TrainedModel

HEAD_RATE_FACTOR = 10.0  # over a pretrained encoder, which needs far less change
WAV2VEC2_LAYERS = {"fc1": "intermediate_dense", "fc2": "output_dense"}  # its names for those of `lora.layers`


class EncoderModel(TrainedModel):
    """The network's encoder under LoRA or full tuning. All else that has weights is a head, and learns in full."""

    def __init__(self, network: CtcNetwork, checkpoint: Checkpoint, recipe: Recipe, device: torch.device) -> None:
        super().__init__(DTYPES[precision_of(recipe, device)], recipe.train.gradient_checkpointing)
        self.network, self._head_factor = network, 1.0 if checkpoint.kind == CONFORMER else HEAD_RATE_FACTOR
        if count := recipe.ctc.layers:
            if count > len(network.layers):
                raise UserError(f"ctc.layers={count}: this model's encoder has only {len(network.layers)}.")
            network.keep_layers(count)
        self._merge = None
        if recipe.train.method == "lora":
            names = WAV2VEC2_LAYERS if checkpoint.kind == WAV2VEC2 else {}
            layers = [names.get(name, name) for name in recipe.lora.layers]
            self._merge = with_lora(network.encoder, recipe.lora, layers).merge_and_unload  # peft adapts in place
            prepare_layers(network)

    def rate_factor(self, name: str) -> float:
        return 1.0 if ".encoder." in name else self._head_factor

    def merged(self) -> CtcNetwork:
        """Return the network with any adapter merged in. That ends its training."""
        if self._merge:
            self._merge()
        return self.network

    def learning(self, audio: Tensor) -> Any:
        """Prepare a training pass over the audio, and return the context in which the encoder is to run."""
        self.set_dropout(True)  # and so it stays for the backward pass, which may recompute
        encoder, states = self.network.encoder, audio.numel() / FRAME_SAMPLES * self.network.width
        recomputes = self.recomputes(states * self.dtype.itemsize * ACTIVATIONS_A_LAYER * len(self.network.layers))
        if recomputes and not encoder.is_activation_checkpointing:
            encoder.activation_checkpointing_enable({"use_reentrant": False})
        return torch.set_grad_enabled(not self.encoder_frozen)


class CtcModel(EncoderModel):
    def __init__(
        self, checkpoint: Checkpoint, adapter: Path | None, alphabet: Alphabet, recipe: Recipe, device: torch.device
    ) -> None:
        """`adapter` is that of an earlier run of Whisper, whose encoder is to be used."""
        torch.manual_seed(recipe.train.seed)
        network = load_network(checkpoint, adapter)
        if recipe.ctc.layers and recipe.ctc.layers < len(network.layers):
            network.alphabet = None  # its head reads another layer
        change_alphabet(network, alphabet)
        super().__init__(network, checkpoint, recipe, device)
        self.pitch_head = nn.Linear(network.width, 2 * network.frames_a_state) if recipe.ctc.pitch else None
        self.pitch_weight = recipe.ctc.pitch
        self.to(device).eval()
