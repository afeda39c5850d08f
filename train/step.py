"""The optimizer step."""

import math
from collections.abc import Sequence

import torch
from accelerate import Accelerator
from torch import Tensor

from ..core.progress import note
from .device import is_out_of_memory
from .model import TrainedModel, TrainingBatch

TYPICAL_TOKENS = 128  # keeps a summed loss near the size that fp16's loss scale expects
MAX_GRADIENT_NORM = 1.0


class Stepper:
    """Runs AdamW on the trained weights. Every token weighs the same, however a step is divided into batches."""

    def __init__(self, model: TrainedModel, accelerator: Accelerator | None, weight_decay: float) -> None:
        """With no accelerator, this process steps alone."""
        self.model, self.accelerator = model, accelerator
        self.most_frames = math.inf  # in one pass through the model; it falls when memory runs out
        weights = list(model.adapter().values())
        by_factor: dict[float, list[Tensor]] = {}
        for name, weight in model.adapter().items():
            by_factor.setdefault(model.rate_factor(name), []).append(weight)
        self._factors, groups = list(by_factor), [{"params": own} for own in by_factor.values()]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
        self.scaler = torch.amp.GradScaler(model.device.type, enabled=model.dtype == torch.float16)
        # The gradients, the loss and the token count share one buffer: one exchange between processes.
        sizes = [weight.numel() for weight in weights]
        self.sums = torch.zeros(sum(sizes) + 2, device=model.device)
        self.gradient, self.totals = self.sums[:-2], self.sums[-2:]
        self._gradients = self.gradient.split(sizes)
        self.freeze_encoder(False)

    def freeze_encoder(self, frozen: bool) -> None:
        """Freeze or thaw the encoder. AdamW skips a weight that has no gradient, so it does not decay."""
        self.model.encoder_frozen = frozen
        for (name, weight), gradient in zip(self.model.adapter().items(), self._gradients, strict=True):
            weight.grad = None if frozen and ".encoder." in name else gradient.view_as(weight)

    def step(self, batches: Sequence[TrainingBatch], lr: float) -> Tensor:
        """Take one step on this process's batches. Return the mean loss of a token, as a tensor on the device."""
        while not self._accumulate(batches):
            (torch.mps if self.model.device.type == "mps" else torch.cuda).empty_cache()
        if self.accelerator and self.accelerator.num_processes > 1:
            self.sums.copy_(self.accelerator.reduce(self.sums, "sum"))
        loss, tokens = self.totals
        self.scaler.scale(loss)  # starts the scaler in a process that had no batch
        self.scaler.unscale_(self.optimizer)
        self.gradient *= TYPICAL_TOKENS / tokens
        self.gradient *= (MAX_GRADIENT_NORM / self.gradient.norm()).clamp(max=1)
        for group, factor in zip(self.optimizer.param_groups, self._factors, strict=True):
            group["lr"] = lr * factor
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return torch.div(loss, tokens)

    def _accumulate(self, batches: Sequence[TrainingBatch]) -> bool:
        """Sum the batches' gradients. If memory runs out, lower the demand for a retry, and return False."""
        self.sums.zero_()
        for batch in (part for whole in batches for part in whole.split(self.most_frames)):
            try:
                batch = batch.to(self.model.device)
                loss, tokens = batch.loss(self.model)
                if loss.requires_grad:  # a shallow batch may reach no adapter
                    self.scaler.scale(loss / TYPICAL_TOKENS).backward()
            except (MemoryError, RuntimeError) as error:
                rows, frames = batch.shape
                if not is_out_of_memory(error) or (rows == 1 and self.model.checkpointing):
                    raise
                if rows > 1:
                    self.most_frames = rows // 2 * frames
                else:
                    self.model.checkpointing = True
                remedy = "in smaller batches" if rows > 1 else "with gradient checkpointing"
                note(f"Memory ran out. Going on {remedy}, with the same steps.")
                return False
            finally:
                self.model.set_dropout(False)
            self.totals += torch.stack([loss.detach(), tokens])
        return True
