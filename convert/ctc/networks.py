"""A CTC head on an encoder from transformers. Each network takes samples, so that its export needs no other code."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, dropout, gelu, pad
from transformers.audio_utils import mel_filter_bank

from ...core.alphabet import FRAME_SAMPLES, Alphabet
from ...core.window import FFT, HOP, SAMPLE_RATE

TAIL = 2 * FRAME_SAMPLES  # of silence after the audio, so that the shortest has a frame
SPEECH_LEVEL = 0.05  # a usual root mean square of the recordings that Whisper learnt from


class CtcNetwork(nn.Module, ABC):
    """Its `head` is added by `set_alphabet`."""

    layers_key = "num_hidden_layers"  # in the encoder's config
    frames_a_state = 1

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder, self.width = encoder, int(encoder.config.hidden_size)
        self.alphabet: Alphabet | None = None

    def set_alphabet(self, alphabet: Alphabet) -> None:
        self.alphabet, self.head = alphabet, nn.Linear(self.width, self.frames_a_state * len(alphabet.symbols))

    def forward(self, audio: Tensor) -> Tensor:
        """Turn (clips, samples) into log-probabilities, as (clips, frames, symbols)."""
        return self.by_frame(self.head(self.states(audio))).log_softmax(-1)

    def states(self, audio: Tensor, hidden: Tensor | None = None) -> Tensor:
        """Return the encoder's output. `hidden` is SpecAugment's mask, which is stretched over the features."""
        features = self.features(pad(normalized(audio), (0, TAIL)))
        if hidden is not None:
            mask = nn.functional.interpolate(hidden[:, None].to(features.dtype), features.shape[1:])[:, 0]
            features = features.lerp(features.mean(2, keepdim=True), mask)
        return self.encode(features)

    def by_frame(self, outputs: Tensor) -> Tensor:
        """Deal a head's outputs for each state out to the frames that the state covers."""
        return torch.unflatten(outputs.float(), 2, (self.frames_a_state, -1)).flatten(1, 2)

    def keep_layers(self, count: int) -> None:
        del self.layers[count:]
        setattr(self.encoder.config, self.layers_key, count)

    @property
    def layers(self) -> nn.ModuleList:
        layers: nn.ModuleList = self.encoder.layers
        return layers

    @abstractmethod
    def features(self, audio: Tensor) -> Tensor:
        """Return (clips, channels, steps)."""

    @abstractmethod
    def encode(self, features: Tensor) -> Tensor: ...


def normalized(audio: Tensor) -> Tensor:
    """Give each clip a mean of 0 and a variance of 1."""
    centred = audio - audio.mean(1, keepdim=True)
    return centred * (centred.square().mean(1, keepdim=True) + 1e-7).rsqrt()


class Wav2Vec2Network(CtcNetwork):
    """Its convolutional feature encoder never learns."""

    def __init__(self, encoder: Any) -> None:
        super().__init__(encoder)
        encoder.freeze_feature_encoder()

    @property
    def layers(self) -> nn.ModuleList:
        layers: nn.ModuleList = self.encoder.encoder.layers
        return layers

    def features(self, audio: Tensor) -> Tensor:
        projected: Tensor = self.encoder.feature_projection(self.latents(audio))[0]
        return projected.mT

    def latents(self, audio: Tensor) -> Tensor:
        """Return the feature encoder's output. Its first layers are large, so a CPU takes a clip at a time."""
        return torch.cat([self.encoder.feature_extractor(part) for part in audio.split(1 if audio.is_cpu else 8)]).mT

    def encode(self, features: Tensor) -> Tensor:
        states: Tensor = self.encoder.encoder(features.mT).last_hidden_state
        return states


class MelNetwork(CtcNetwork):
    """It computes Whisper's log-mel features by a convolution, which any ONNX runtime does quickly."""

    basis: Tensor
    filters: Tensor

    def __init__(self, encoder: Any) -> None:
        super().__init__(encoder)
        waves = torch.fft.rfft(torch.eye(FFT)).T * torch.hann_window(FFT) * SPEECH_LEVEL
        bins = encoder.config.num_mel_bins
        filters = mel_filter_bank(FFT // 2 + 1, bins, 0, SAMPLE_RATE / 2, SAMPLE_RATE, "slaney", "slaney")
        self.register_buffer("basis", torch.cat([waves.real, waves.imag])[:, None], persistent=False)
        self.register_buffer("filters", torch.from_numpy(filters.T).float().repeat(1, 2)[..., None], persistent=False)

    def features(self, audio: Tensor) -> Tensor:
        with torch.autocast(audio.device.type, enabled=False):
            power = conv1d(audio[:, None], self.basis, stride=HOP, padding=FFT // 2).square()
            decades = conv1d(power, self.filters).clamp(min=1e-10).log10()
        return decades.maximum(decades.amax((1, 2), keepdim=True) - 8) / 4 + 1


class WhisperEncoderNetwork(MelNetwork):
    layers_key = "encoder_layers"

    def __init__(self, encoder: Any) -> None:
        super().__init__(encoder)
        encoder.requires_grad_().embed_positions.requires_grad_(False)  # a fixed table of sines

    def encode(self, features: Tensor) -> Tensor:
        """Run the layers on audio of any length, as transformers insists on 30 s."""
        encoder = self.encoder
        states = gelu(encoder.conv2(gelu(encoder.conv1(features)))).mT
        places = torch.arange(states.shape[1], device=states.device).clamp(max=encoder.max_source_positions - 1)
        states = dropout(states + encoder.embed_positions(places), encoder.dropout, self.training)
        for layer in self.layers:
            states = layer(states, None)
        normed: Tensor = encoder.layer_norm(states)
        return normed


class ConformerNetwork(MelNetwork):
    """NeMo's FastConformer. A state lasts 40 ms, which is too long for one letter, so the head reads two from it."""

    frames_a_state = 2

    def __init__(self, encoder: Any) -> None:
        super().__init__(encoder)
        for layer in encoder.layers:  # batch statistics are unsteady over a few clips
            layer.conv.norm = nn.GroupNorm(1, self.width)
        for layer in encoder.subsampling.modules():  # transformers' small weights would let no signal through
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def features(self, audio: Tensor) -> Tensor:
        mel = super().features(audio)
        return 2 * (mel - mel.mean(2, keepdim=True))  # near a variance of 1, and without the microphone's colour

    def encode(self, features: Tensor) -> Tensor:
        states: Tensor = self.encoder(features.mT).last_hidden_state
        return states
