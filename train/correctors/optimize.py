"""The training loop of the correctors' networks, which are too quick to need checkpoints."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LRScheduler

from ...core.errors import Diverged
from ...core.hardware import cores
from ...core.progress import progress
from ..step import MAX_GRADIENT_NORM


def optimize[T](name: str, batches: Sequence[T], loss_of: Callable[[T], Tensor], lr: LRScheduler, clip: bool) -> None:
    """Take one step of the schedule's optimizer for each batch. With `clip`, the gradient's norm is limited."""
    torch.set_num_threads(cores())
    optimizer = lr.optimizer
    with progress(f"Training the {name}", len(batches)) as advance:
        for batch in batches:
            loss = loss_of(batch)
            torch.autograd.backward(loss)
            if clip:
                torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], MAX_GRADIENT_NORM)
            optimizer.step()
            lr.step()
            optimizer.zero_grad()
            if not loss.isfinite():
                raise Diverged(f"The {name}'s loss is not a number. Try a lower corrector.lr or train.lr.")
            advance(f"loss {loss.item():.3f}")
