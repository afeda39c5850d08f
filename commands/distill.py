"""`distill`: `train`, with a teacher's labels for untranscribed audio."""

from pathlib import Path

from ..core.errors import UserError
from ..recipes.loader import load_recipe
from .train import train


def distill(*settings: str) -> Path | None:
    """Train `model=` on `distill.audio` as `distill.teacher` hears it, and on `data.path`. Returns as `train` does."""
    if not load_recipe(settings).distill.teacher:
        raise UserError("Name the teacher and its audio: distill.teacher=RUN_OR_MODEL distill.audio=FOLDER.")
    return train(*settings)
