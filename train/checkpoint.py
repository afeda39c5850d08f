"""The training state, which lets a stopped run resume exactly."""

from dataclasses import dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch

from ..core.errors import UserError
from ..core.files import atomic
from ..eval.selection import selection_costs
from .model import TrainedModel
from .step import Stepper

# About the chance difference of two epochs on a few hundred clips: a share of the error rate, and at least so much.
NARROW_LEAD, MIN_LEAD = 0.05, 0.005

Weights = dict[str, torch.Tensor]


@dataclass
class History:
    """Where training stands. Batches follow from the seed, the epoch and the step, so no generator is kept."""

    epoch: int = 0
    step: int = 0  # within the epoch
    clips: int = 0
    seconds: float = 0.0  # spent on training clips
    summed_lr: float = 0.0  # over the steps
    losses: list[float] = field(default_factory=list)  # one a step
    validation: list[float] = field(default_factory=list)  # one error rate an epoch; in pretraining, a loss
    ordinary: list[float] = field(default_factory=list)  # the same for ordinary speech, if any is replayed
    codebook_use: list[float] = field(default_factory=list)  # in pretraining, one share an epoch
    best: Weights = field(default_factory=dict)

    @property
    def best_epoch(self) -> int:
        """The last epoch within a narrow lead of the lowest cost, counted from 1. Later epochs are safer."""
        costs = selection_costs(self.validation, self.ordinary)
        enough = min(costs) + max(NARROW_LEAD * min(costs), MIN_LEAD)
        return max(epoch for epoch, cost in enumerate(costs, 1) if cost <= enough)


def copy_adapter(model: TrainedModel) -> Weights:
    return {name: weight.detach().to("cpu", copy=True) for name, weight in model.adapter().items()}


def save_checkpoint(path: Path, stepper: Stepper, history: History) -> None:
    state = {
        "adapter": {name: weight.detach() for name, weight in stepper.model.adapter().items()},
        "optimizer": stepper.optimizer.state_dict(),
        "scaler": stepper.scaler.state_dict(),
        "history": vars(history),
    }
    with atomic(path) as draft, draft.open("wb") as file:  # through Python, whose errors say that a disk is full
        torch.save(state, file)


def read_history(path: Path) -> History:
    return History(**_load(path)["history"]) if path.exists() else History()


def _load(path: Path) -> Any:
    try:
        with ZipFile(path) as archive:
            if archive.testzip():  # torch writes a checksum of each tensor, and does not read it
                raise BadZipFile
        return torch.load(path, map_location="cpu", weights_only=True)
    except (BadZipFile, EOFError, OSError, RuntimeError, UnpicklingError, ValueError) as error:
        raise UserError(f"{path} is damaged, and cannot be read. Delete it to train from the start.") from error


def resume(path: Path, stepper: Stepper) -> History:
    """Restore the stepper and its model from the checkpoint, if there is one."""
    if not path.exists():
        return History()
    state = _load(path)
    stepper.model.load_state_dict(state["adapter"], strict=False)
    stepper.optimizer.load_state_dict(state["optimizer"])
    if state["scaler"]:  # only fp16 has one, and a run may go on in another precision
        stepper.scaler.load_state_dict(state["scaler"])
    return History(**state["history"])
