"""Everything that a process needs to take part in one training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..convert.checkpoints import Checkpoint
from ..data_prep.clip import Clip
from ..eval.validation import ValidationSet
from ..pipeline.vocabulary import Term
from ..recipes.schema import Recipe

if TYPE_CHECKING:
    from .seq2seq.labels import SoftLabel


@dataclass(frozen=True)
class Task:
    recipe: Recipe
    base: Checkpoint
    start: Path | None  # an earlier run's adapter, to go on from
    clips: Sequence[Clip]
    replay: Sequence[Clip]  # ordinary speech, against forgetting
    soft_labels: Sequence[SoftLabel]  # one for each replayed clip
    terms: list[Term]
    validation: ValidationSet
    ordinary: ValidationSet | None  # ordinary speech, which has a say in the choice of an epoch
    adapter: Path  # where a LoRA adapter is saved
    merged: Path  # where a fully tuned model is saved
    state_file: Path  # the training state, from which a stopped run resumes
    logs: Path
    ceilings: Sequence[float] = ()  # for each epoch, the validation error rate above which the run stops early
    is_pretraining: bool = False


def trains_ctc(recipe: Recipe, base: Checkpoint) -> bool:
    return recipe.ctc.enabled or base.is_ctc
