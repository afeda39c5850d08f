"""Whisper as the training loop sees it: a model, its batches, its validation and its saved form."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from accelerate import Accelerator
from accelerate.utils import gather_object

from ...convert.checkpoints import public_name
from ...convert.weights import save_tuned
from ...core.window import WINDOW_SECONDS
from ...data_prep.augment.augmenter import Augmenter
from ...data_prep.clip import stand_ins_of
from ...eval.validation import ValidationSet
from ...pipeline.manifest import Manifest
from ..task import Task
from .build import build_model
from .collate import Collator
from .feeding import feed
from .greedy import decode_clips
from .labels import LabelTokenizer
from .loss import Batch
from .sampler import EpochSampler, Padding, Step

# In a fitted window, a model drops words from audio that is much longer than its training clips. So such windows
# serve audio up to this multiple of this quantile of the clips' lengths.
LENGTH_QUANTILE, LENGTH_MULTIPLE = 0.99, 1.25


class WhisperObjective:
    def __init__(self, task: Task, accelerator: Accelerator) -> None:
        self.task, self.accelerator, recipe, clips = task, accelerator, task.recipe, [*task.clips, *task.replay]
        self._earlier = Manifest.read(task.start or task.base.folder)
        self.tokenizer = LabelTokenizer(task.base.tokenizer_file, self._earlier.stand_ins)
        self.tokenizer.add_stand_ins(stand_ins_of([*clips, *task.validation.clips]))
        augmenter = Augmenter(recipe.augment)
        soft_labels = dict(enumerate(task.soft_labels, len(task.clips)))
        self.collator = Collator(clips, self.tokenizer, augmenter, task.base.config["num_mel_bins"], soft_labels)
        counts = self.collator.token_counts
        self.sampler = EpochSampler(clips, counts, recipe.windows, recipe.train, augmenter.draw_speed)
        self.model = build_model(task.base, task.start, recipe, accelerator.device)

    def batches(self, steps: Sequence[Step]) -> Iterator[list[Batch]]:
        """Yield this process's batches for each step."""
        return feed(steps, self.collator, self.accelerator)

    def corpus_clips(self, step: Step) -> int:
        """Count a step's clips, apart from the replayed ones."""
        return sum(part.clip < len(self.task.clips) for group in step for row in group.windows for part in row.parts)

    def validate(self, validation: ValidationSet) -> float:
        """Return the present weights' error rate. All processes share the decoding, and get the result."""
        clips, accelerator = validation.clips, self.accelerator
        is_trained = {clip.language for clip in clips} <= {clip.language for clip in self.task.clips}
        padding: Padding = "fitted" if is_trained or validation is self.task.validation else "sketched"
        order = sorted(range(len(clips)), key=lambda index: clips[index].seconds)
        own = order[accelerator.process_index :: accelerator.num_processes]
        texts = decode_clips(self.model, self.tokenizer, [clips[index] for index in own], validation.read, padding)
        hypotheses = dict(gather_object(list(zip(own, texts, strict=True))))
        return validation.error_rate([hypotheses[index] for index in range(len(clips))])

    def save(self) -> Manifest:
        """Write the present weights with their manifest, and return that."""
        task, shares, earlier = self.task, self.task.recipe.windows, self._earlier
        languages = [language for language, _ in Counter(clip.language for clip in task.clips).most_common()]
        longest = LENGTH_MULTIPLE * float(np.quantile([clip.seconds for clip in task.clips], LENGTH_QUANTILE))
        has_fitted = shares.sketched + shares.packed + shares.padded < 1
        written = {token for clip in task.clips for token in self.tokenizer.encode(clip.text)}
        suppressed = self.model.whisper.generation_config.suppress_tokens or ()
        manifest = Manifest(
            base_model=earlier.base_model or public_name(task.base.name),
            tuned=True,
            languages=list(dict.fromkeys([*languages, *earlier.languages])),
            stand_ins=self.tokenizer.stand_ins,
            fitted_seconds=round(min(longest, WINDOW_SECONDS), 2) if has_fitted else 0.0,
            symbols=sorted(written.intersection(suppressed).union(earlier.symbols)),
            vocabulary=task.terms,
        )
        save_tuned(self.model.tuned, task.base, task.adapter, task.merged, manifest)
        return manifest
