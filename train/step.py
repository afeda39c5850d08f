"""One optimizer step."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div, pad

from .seq2seq.model import FittedWhisper

IGNORED = -100  # a target that carries no loss
LOGIT_STEP = 16  # logits are computed for a multiple of this many positions, to keep shapes few
TYPICAL_TOKENS = 128  # keeps a summed loss near the size that fp16's loss scale expects
MAX_GRADIENT_NORM = 1.0
REPLAY_WEIGHT = 4.0  # of a replayed token, beside one of the corpus
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class Batch(NamedTuple):
    features: Tensor  # (windows, bins, frames)
    inputs: Tensor  # (windows, length)
    labelled: Tensor  # flat indices into `inputs`, so that logits are computed only where there is a label
    targets: Tensor  # one for each of those
    positions: Tensor | None  # with `bias`, describes sketched padding
    bias: Tensor | None
    replayed: bool = False  # whether the model learns to stay as it was, and not the targets
    depth: float = 1.0  # the share of the encoder's layers, from the top, that the gradient reaches

    @classmethod
    def of(
        cls,
        features: Tensor,
        inputs: Tensor,
        targets: Tensor,
        positions: Tensor | None = None,
        bias: Tensor | None = None,
        replayed: bool = False,
        depth: float = 1.0,
    ) -> Self:
        """From targets shaped like the inputs."""
        labelled = (targets.flatten() != IGNORED).nonzero()[:, 0]
        extra = (0, -len(labelled) % LOGIT_STEP)
        wanted = pad(targets.flatten()[labelled], extra, value=IGNORED)
        return cls(features, inputs, pad(labelled, extra), wanted, positions, bias, replayed, depth)

    def split(self, frames: float) -> list[Self]:
        """In parts that hold at most this many frames, or else one window."""
        if len(self.features) * self.features.shape[2] <= frames:
            return [self]
        targets, real = torch.full_like(self.inputs, IGNORED), self.targets != IGNORED
        targets.view(-1)[self.labelled[real]] = self.targets[real]
        rows = max(1, int(frames) // self.features.shape[2])
        parts = zip(self.features.split(rows), self.inputs.split(rows), targets.split(rows), strict=True)
        return [self.of(*part, self.positions, self.bias, self.replayed, self.depth) for part in parts]

    def to(self, device: torch.device) -> "Batch":
        return Batch._make(to_device(part, device) if isinstance(part, Tensor) else part for part in self)


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Only CUDA copies in the background, from pinned memory. MPS may read the source after it has been freed."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def choose_precision(device: torch.device) -> str:
    """Half precision where the hardware computes in it; emulated bf16 is many times slower than fp32."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return "bf16" if features.get("avx512_bf16") or features.get("amx_bf16") else "fp32"


def summed_loss(model: FittedWhisper, batch: Batch) -> Tensor:
    if not batch.replayed:
        # In half precision too, the softmax is summed in fp32, and a likely token's small loss keeps its digits.
        logits = _logits(model, batch, dropout=True)
        return cross_entropy(logits, batch.targets, ignore_index=IGNORED, reduction="none").sum(dtype=torch.float32)
    # A few minutes of replayed audio are soon learnt by heart. The whole of the untuned model's
    # distribution, for each new augmentation, says far more about what must not change.
    with model.as_reference():
        before = _logits(model, batch, dropout=False).log_softmax(-1, torch.float32)
    now = _logits(model, batch, dropout=True).log_softmax(-1, torch.float32)
    divergence = kl_div(now, before, reduction="none", log_target=True).sum(-1)
    return REPLAY_WEIGHT * (divergence * (batch.targets != IGNORED)).sum()


def _logits(model: FittedWhisper, batch: Batch, *, dropout: bool) -> Tensor:
    model.set_dropout(dropout)  # and so it stays for the backward pass, which may recompute
    with model.autocast():
        states = model.encode(batch.features, batch.positions, batch.bias, 0 if model.encoder_frozen else batch.depth)
        decoded = model.decode(batch.inputs, states, batch.bias)
        return model.logits(decoded.flatten(0, 1)[batch.labelled])


def is_out_of_memory(error: BaseException) -> bool:
    """The CPU's allocator and MPS raise a plain RuntimeError."""
    plain = ("DefaultCPUAllocator", "MPS backend out of memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(words in str(error) for words in plain)


class Stepper:
    """AdamW on the trained weights. Every token weighs the same, however a step is cut into batches or processes."""

    def __init__(
        self,
        model: FittedWhisper,
        accelerator: Accelerator | None,
        weight_decay: float,
        note: Callable[[str], None] = print,
    ) -> None:
        """With no accelerator, this process steps alone."""
        self.model, self.accelerator, self.note = model, accelerator, note
        self.most_frames = math.inf  # in one pass through the model; it falls when memory runs out
        weights = list(model.adapter().values())
        self.optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
        self.scaler = torch.amp.GradScaler(model.device.type, enabled=model.dtype == torch.float16)
        # The gradients, the loss and the token count share one buffer: one exchange between processes.
        sizes = [weight.numel() for weight in weights]
        self.sums = torch.zeros(sum(sizes) + 2, device=model.device)
        self.gradient, self.totals = self.sums[:-2], self.sums[-2:]
        self._gradients = self.gradient.split(sizes)
        self.freeze_encoder(False)

    def freeze_encoder(self, frozen: bool) -> None:
        """The optimizer skips a weight that has no gradient, so that it does not decay either."""
        self.model.encoder_frozen = frozen
        for (name, weight), gradient in zip(self.model.adapter().items(), self._gradients, strict=True):
            weight.grad = None if frozen and ".encoder." in name else gradient.view_as(weight)

    def step(self, batches: Sequence[Batch], lr: float) -> Tensor:
        """Learn from this process's batches. Returns the mean loss a token, still on the device."""
        while not self._accumulate(batches):
            (torch.mps if self.model.device.type == "mps" else torch.cuda).empty_cache()
        if self.accelerator and self.accelerator.num_processes > 1:
            self.sums.copy_(self.accelerator.reduce(self.sums, "sum"))
        loss, tokens = self.totals
        self.scaler.scale(loss)  # starts the scaler in a process that had no batch
        self.scaler.unscale_(self.optimizer)
        self.gradient *= TYPICAL_TOKENS / tokens
        self.gradient *= (MAX_GRADIENT_NORM / self.gradient.norm()).clamp(max=1)
        self.optimizer.param_groups[0]["lr"] = lr
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return torch.div(loss, tokens)

    def _accumulate(self, batches: Sequence[Batch]) -> bool:
        """Sum the gradients; or, where memory runs out, prepare to try again with less."""
        self.sums.zero_()
        for batch in (part for whole in batches for part in whole.split(self.most_frames)):
            try:
                batch = batch.to(self.model.device)
                loss = summed_loss(self.model, batch)
                if loss.requires_grad:  # a shallow batch may reach no adapter
                    self.scaler.scale(loss / TYPICAL_TOKENS).backward()
            except (MemoryError, RuntimeError) as error:
                rows, _, frames = batch.features.shape
                if not is_out_of_memory(error) or (rows == 1 and self.model.checkpointing):
                    raise
                if rows > 1:
                    self.most_frames = rows // 2 * frames
                else:
                    self.model.checkpointing = True
                remedy = "in smaller batches" if rows > 1 else "with gradient checkpointing"
                self.note(f"Memory ran out. Going on {remedy}, with the same steps.")
                return False
            finally:
                self.model.set_dropout(False)
            self.totals += torch.stack([loss.detach(), (batch.targets != IGNORED).sum()])
        return True
