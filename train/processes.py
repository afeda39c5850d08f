"""The processes of a launch. The main one runs the command; the others wait, and join it only to train."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import wraps
from pathlib import Path
from types import SimpleNamespace

from ..core.errors import Collapsed, Diverged, Interrupted, StoppedEarly, UserError
from ..core.hardware import refuse_sharding
from ..core.runtime import tune_torch
from .task import Task

# This covers only the wait between trainings. A process that is lost in one is noticed within torch's own limit.
IDLE_TIMEOUT = timedelta(days=20)
SHARED_ENDINGS = Collapsed, Diverged, StoppedEarly, Interrupted  # all processes raise these at the same step

_launch = SimpleNamespace(group=None, others_wait=False)


def in_main_process(command: Callable[..., Path]) -> Callable[..., Path | None]:
    """Decorate a command that trains. The other processes take part in its trainings, and then return None."""

    @wraps(command)
    def launched(*settings: str) -> Path | None:
        tune_torch()
        refuse_sharding()
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return command(*settings)
        import torch
        from accelerate import Accelerator

        from .finetune import finetune

        accelerator = Accelerator()
        if accelerator.num_processes == 1:
            raise UserError(
                "Several processes were launched, but no GPU is here. For CPUs, set ACCELERATE_USE_CPU=true."
            )
        _launch.group, _launch.others_wait = torch.distributed.new_group(backend="gloo", timeout=IDLE_TIMEOUT), True
        if not accelerator.is_main_process:
            while task := _broadcast(None):
                with suppress(*SHARED_ENDINGS):  # the main process reports it
                    finetune(task)
            accelerator.end_training()
            return None
        try:
            return command(*settings)
        finally:
            if _launch.others_wait:  # else this process failed alone, and the launcher ends the others
                _broadcast(None)
                accelerator.end_training()

    return launched


@contextmanager
def with_other_processes(task: Task) -> Iterator[None]:
    """Have the other processes, if there are any, run `finetune(task)` while the block does so here."""
    _launch.others_wait = False
    if _launch.group:
        _broadcast(task)
    try:
        yield
    except SHARED_ENDINGS:
        _launch.others_wait = True
        raise
    _launch.others_wait = True


def _broadcast(task: Task | None) -> Task | None:
    import torch

    message = [task]
    torch.distributed.broadcast_object_list(message, 0, _launch.group)
    return message[0]
