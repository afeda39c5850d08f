"""The interface of an objective: all that the training loop knows of a model family."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from accelerate import Accelerator
from accelerate.utils import gather_object

from ..convert.checkpoints import public_name
from ..core.window import WINDOW_SECONDS
from ..data_prep.clip import Clip
from ..eval.validation import ValidationSet
from ..pipeline.manifest import Manifest
from .checkpoint import History
from .model import TrainedModel, TrainingBatch
from .sampler import EpochSampler, Step
from .task import Task

# In a fitted window, a model drops words from audio that is much longer than its training clips. So such windows
# serve audio up to this multiple of this quantile of the clips' lengths.
LENGTH_QUANTILE, LENGTH_MULTIPLE = 0.99, 1.25


class Objective(ABC):
    """Plans an epoch, collates its steps, validates and saves. A batch computes its own loss."""

    model: TrainedModel
    sampler: EpochSampler

    def __init__(self, task: Task, accelerator: Accelerator) -> None:
        self.task, self.accelerator, self.epochs = task, accelerator, task.recipe.train.epochs
        self.earlier = Manifest.read(task.start or task.base.folder)

    def steps(self, epoch: int) -> list[Step]:
        return self.sampler.epoch(epoch)

    def corpus_clips(self, step: Step) -> int:
        """Count a step's clips, apart from the replayed ones."""
        return sum(part.clip < len(self.task.clips) for group in step for row in group.windows for part in row.parts)

    @abstractmethod
    def batches(self, steps: Sequence[Step]) -> Iterator[Sequence[TrainingBatch]]:
        """Yield this process's batches for each step."""

    @abstractmethod
    def review(self, history: History) -> str:
        """Validate the present weights, add the result to the history, and return it in words, in all processes."""

    @abstractmethod
    def save(self) -> Manifest:
        """Write the present weights with their manifest, and return that."""


class RecognitionObjective(Objective):
    """An objective whose model writes text, and is validated by its error rate."""

    @abstractmethod
    def transcribe(self, clips: Sequence[Clip], validation: ValidationSet) -> list[str]:
        """Decode some of a validation set's clips greedily."""

    def review(self, history: History) -> str:
        history.validation.append(self.validate(self.task.validation))
        self.accelerator.log({"validation/error_rate": history.validation[-1]}, step=len(history.losses))
        found = f"validation error rate {history.validation[-1]:.1%}"
        if self.task.ordinary:
            history.ordinary.append(self.validate(self.task.ordinary))
            found += f"; on synthetic ordinary speech {history.ordinary[-1]:.1%}"
        return found

    def validate(self, validation: ValidationSet) -> float:
        """Return the present weights' error rate. All processes share the decoding, and get the result."""
        clips, accelerator = validation.clips, self.accelerator
        order = sorted(range(len(clips)), key=lambda index: clips[index].seconds)
        own = order[accelerator.process_index :: accelerator.num_processes]
        texts = self.transcribe([clips[index] for index in own], validation)
        hypotheses = dict(gather_object(list(zip(own, texts, strict=True))))
        return validation.error_rate([hypotheses[index] for index in range(len(clips))])

    def manifest(self) -> Manifest:
        """Return what a manifest says of any family's tuned weights."""
        task = self.task
        languages = [language for language, _ in Counter(clip.language for clip in task.clips).most_common()]
        longest = LENGTH_MULTIPLE * float(np.quantile([clip.seconds for clip in task.clips], LENGTH_QUANTILE))
        return Manifest(
            base_model=self.earlier.base_model or public_name(task.base.name),
            tuned=True,
            languages=list(dict.fromkeys([*languages, *self.earlier.languages])),
            fitted_seconds=round(min(longest, WINDOW_SECONDS), 2),
            vocabulary=task.terms,
        )
