"""The processes of a launch. The first runs the command; the others wait, and join it only to train."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from ..core.errors import Diverged, Interrupted, StoppedEarly, UserError
from ..core.hardware import refuse_sharding
from ..core.runtime import tune_torch
from .finetune import Task, tune

T = TypeVar("T")
Tune = Callable[[Task], None]

# For the wait alone. A process that is lost in the middle of training is still noticed within torch's own limit.
PATIENCE = timedelta(days=20)


def lead(command: Callable[[Tune], T]) -> T | None:
    """Run a command in the main process, with a function that trains on all. The others return None."""
    tune_torch()
    refuse_sharding()
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return command(tune)
    import torch.distributed as distributed
    from accelerate import Accelerator

    accelerator = Accelerator()
    if accelerator.num_processes == 1:
        raise UserError("Several processes were launched, but there is no GPU. For CPUs, set ACCELERATE_USE_CPU=true.")
    waiting = distributed.new_group(backend="gloo", timeout=PATIENCE)

    def hand_out(task: Task | None) -> Any:
        parcel = [task]
        distributed.broadcast_object_list(parcel, 0, waiting)
        return parcel[0]

    if not accelerator.is_main_process:
        while task := hand_out(None):
            with suppress(Diverged, StoppedEarly, Interrupted):  # the main process reports it
                tune(task)
        accelerator.end_training()
        return None

    listening = True  # false while the others train, and if this process alone has failed

    def tune_together(task: Task) -> None:
        nonlocal listening
        listening = False
        try:
            tune(hand_out(task))
        except (Diverged, StoppedEarly, Interrupted):
            listening = True
            raise
        listening = True

    try:
        return command(tune_together)
    finally:
        if listening:
            hand_out(None)
            accelerator.end_training()
