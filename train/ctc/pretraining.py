"""wav2vec 2.0's pretraining (Baevski et al., 2020): tell a masked frame's quantized latent from those of others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn.functional import cross_entropy, gumbel_softmax, normalize, one_hot
from transformers import Wav2Vec2FeatureExtractor, Wav2Vec2ForPreTraining

from ...convert.checkpoints import Checkpoint, public_name
from ...convert.ctc.networks import Wav2Vec2Network, normalized
from ...convert.ctc.weights import load_wav2vec2
from ...core.alphabet import FRAME_SAMPLES
from ...core.audio import Audio
from ...core.errors import Collapsed
from ...core.files import atomic
from ...core.window import HOP
from ...data_prep.augment.augmenter import Augmenter
from ...pipeline.manifest import Manifest
from ...recipes.schema import Augment, Recipe
from ..checkpoint import History
from ..feeding import feed
from ..mixing import Mixer
from ..objective import Objective
from ..sampler import EpochSampler, Group, Step
from ..task import Task
from .clip_batch import ClipBatch
from .model import EncoderModel
from .objective import ONLY_FITTED

MASK_STARTS, MASK_FRAMES = 0.065, 10  # the share of frames at which a masked span starts, and its length
GUMBEL_TEMPERATURE = 0.5  # where the paper's schedule ends, as this goes on from a trained model
RECEPTIVE_SAMPLES = 400  # of one frame
ROUND_SECONDS = 3600  # of audio between two validations, at most, so that a collapse is soon found
MIN_PERPLEXITY = 4  # a codebook that in effect uses fewer of its entries has collapsed


class PretrainingModel(EncoderModel):
    """A checkpoint that was saved without a quantizer gets a new one."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, device: torch.device) -> None:
        torch.manual_seed(recipe.train.seed)
        whole = load_wav2vec2(Wav2Vec2ForPreTraining, checkpoint)
        super().__init__(Wav2Vec2Network(whole.wav2vec2), checkpoint, recipe, device)
        self.quantizer, self.project_states, self.project_codes = whole.quantizer, whole.project_hid, whole.project_q
        self.config, self.save_pretrained = whole.config, whole.save_pretrained
        self.to(device).eval()

    def rate_factor(self, name: str) -> float:
        return 1.0

    def forward(self, audio: Tensor, masked: Tensor) -> tuple[Tensor, Tensor]:
        """Return the summed contrastive loss, and the masked frames' probabilities as (frames, codebooks, entries).

        A frame's distractors are all the other masked frames of its clip, which one product scores at once.
        """
        encoder, quantizer, config = self.network.encoder, self.quantizer, self.config
        assert isinstance(self.network, Wav2Vec2Network)
        with self.autocast(), self.learning(audio) if torch.is_grad_enabled() else torch.no_grad():
            projected, latents = encoder.feature_projection(self.network.latents(normalized(audio)))
            inputs = torch.where(masked[..., None], encoder.masked_spec_embed.to(projected.dtype), projected)
            states = self.network.encode(inputs.mT)
        logits = quantizer.weight_proj(latents.float()).unflatten(2, (config.num_codevector_groups, -1))
        chosen = one_hot(logits.argmax(-1), logits.shape[-1]).float()
        chosen = gumbel_softmax(logits, GUMBEL_TEMPERATURE, hard=True) if self.training else chosen
        codebooks = quantizer.codevectors.view(*logits.shape[2:], -1)
        targets = self.project_codes(torch.einsum("bfge,ged->bfgd", chosen, codebooks).flatten(2))
        predictions = self.project_states(states.float())
        scores = normalize(predictions, dim=-1) @ normalize(targets, dim=-1).mT / config.contrastive_logits_temperature

        codes, places = chosen.argmax(-1), torch.arange(masked.shape[1], device=masked.device).expand_as(masked)
        is_distractor = masked[:, None] & (codes[:, :, None] != codes[:, None]).any(-1)
        scores = scores.masked_fill(~(is_distractor | (places[:, :, None] == places[:, None])), -torch.inf)
        return cross_entropy(scores[masked], places[masked], reduction="sum"), logits[masked].softmax(-1)


def perplexities(shares: Tensor) -> Tensor:
    """Return how many entries each codebook uses in effect, from the shares of (codebooks, entries)."""
    return (-(shares * (shares + 1e-7).log()).sum(-1)).exp()


@dataclass(frozen=True)
class PretrainingBatch(ClipBatch):
    masked: Tensor  # (clips, frames)

    @classmethod
    def of(cls, sounds: Sequence[Audio], seeds: Sequence[int], samples: int) -> Self:
        """Pad the clips to this length. Spans are masked only where there is audio, and at least one in each clip."""
        samples = max(samples, RECEPTIVE_SAMPLES)
        audio = np.zeros((len(sounds), samples), np.float32)
        masked = np.zeros((len(sounds), (samples - RECEPTIVE_SAMPLES) // FRAME_SAMPLES + 1), bool)
        for row, (sound, seed) in enumerate(zip(sounds, seeds, strict=True)):
            audio[row, : len(sound)], frames = sound, len(sound) // FRAME_SAMPLES
            room, count = max(1, frames - MASK_FRAMES), math.ceil(MASK_STARTS * max(1, frames))
            for start in np.random.default_rng([seed, 1]).integers(room, size=count):
                masked[row, start : start + MASK_FRAMES] = True
        return cls(torch.from_numpy(audio), torch.from_numpy(masked))

    def loss(self, model: PretrainingModel) -> tuple[Tensor, Tensor]:
        """A masked frame counts as a token. The diversity loss rewards the use of all entries."""
        contrastive, probabilities = model(self.audio, self.masked)
        unused = 1 - perplexities(probabilities.mean(0)).mean() / probabilities.shape[-1]
        return contrastive + model.config.diversity_loss_weight * unused * len(probabilities), self.masked.sum()


class PretrainingObjective(Objective):
    """The audio is not augmented. An epoch of many hours is divided into rounds, which the loop takes for epochs."""

    model: PretrainingModel

    def __init__(self, task: Task, accelerator: Accelerator) -> None:
        super().__init__(task, accelerator)
        recipe, self._mixer = task.recipe, Mixer(task.clips, Augmenter(Augment(enabled=False)))
        shares = recipe.windows.model_copy(update=ONLY_FITTED | {"no_speech": 0.0})
        self.sampler = EpochSampler(task.clips, (), shares, recipe.train, self._mixer.augmenter.draw_speed)
        self._whole_epoch = lru_cache(1)(self.sampler.epoch)
        rounds = math.ceil(sum(clip.seconds for clip in task.clips) / ROUND_SECONDS)
        self._rounds = min(rounds, math.ceil(len(self._whole_epoch(0)) / 2))
        self.epochs *= self._rounds
        self.model = PretrainingModel(task.base, recipe, accelerator.device)

    def steps(self, epoch: int) -> list[Step]:
        return self._whole_epoch(epoch // self._rounds)[epoch % self._rounds :: self._rounds]

    def batches(self, steps: Sequence[Step]) -> Iterator[list[PretrainingBatch]]:
        return feed(steps, self._collate, self.accelerator)

    @torch.no_grad()
    def review(self, history: History) -> str:
        """Each validation clip has the same masks every time."""
        loss, counts = 0.0, []
        for seed, clip in enumerate(self.task.validation.clips):
            audio = clip.read()
            batch = PretrainingBatch.of([audio], [seed], len(audio)).to(self.model.device)
            own, probabilities = self.model(batch.audio, batch.masked)
            loss += own.item()
            counts.append(one_hot(probabilities.argmax(-1), probabilities.shape[-1]).sum(0))
        chosen = torch.stack(counts).sum(0)
        frames, entries = int(chosen[0].sum()), chosen.shape[1]
        used = perplexities(chosen / frames)
        if used.min() < min(MIN_PERPLEXITY, frames / MASK_FRAMES):
            advice = "Try a lower train.lr, and check that the recordings hold speech."
            raise Collapsed(
                f"Pretraining collapsed: a codebook uses {used.min():.1f} of its {entries} entries. {advice}"
            )
        history.validation.append(loss / frames)
        history.codebook_use.append(float(used.mean()) / entries)
        found = {"validation/loss": history.validation[-1], "validation/codebook_use": history.codebook_use[-1]}
        self.accelerator.log(found, step=len(history.losses))
        return f"validation loss {history.validation[-1]:.3f}; codebook use {history.codebook_use[-1]:.0%}"

    def save(self) -> Manifest:
        manifest = Manifest(base_model=self.earlier.base_model or public_name(self.task.base.name))
        self.model.merged()
        with atomic(self.task.merged) as draft:
            self.model.save_pretrained(draft)
            Wav2Vec2FeatureExtractor().save_pretrained(draft)
            manifest.write(draft)
        return manifest

    def _collate(self, group: Group, rows: Sequence[int]) -> PretrainingBatch:
        windows = [group.windows[row] for row in rows]
        seeds = [window.seed for window in windows]
        return PretrainingBatch.of([*map(self._mixer.audio, windows)], seeds, (group.longest + 1) * HOP)
