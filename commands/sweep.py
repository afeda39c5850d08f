"""`sweep`: train with each combination of some settings, and keep the best run on validation."""

from pathlib import Path

from ..core.errors import UserError
from ..experiment.sweep import run_sweep
from ..recipes.grid import load_grid
from ..train.processes import in_main_process


@in_main_process
def sweep(*settings: str) -> Path:
    grid = load_grid(settings)
    if len(grid.recipes) < 2:
        raise UserError("A sweep needs a key with several values, such as train.lr=1e-4,3e-4,1e-3.")
    return run_sweep(grid)
