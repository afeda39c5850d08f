"""Whisper as the training loop sees it: a model, its batches, its validation and its saved form."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from accelerate import Accelerator

from ...convert.weights import save_tuned
from ...data_prep.augment.augmenter import Augmenter
from ...data_prep.clip import Clip, stand_ins_of
from ...eval.validation import ValidationSet
from ...pipeline.manifest import Manifest
from ..feeding import feed
from ..objective import RecognitionObjective
from ..sampler import EpochSampler, Padding, Step
from ..task import Task
from .build import build_model
from .collate import Collator
from .greedy import decode_clips
from .labels import LabelTokenizer
from .loss import Batch
from .model import FittedWhisper


class WhisperObjective(RecognitionObjective):
    model: FittedWhisper

    def __init__(self, task: Task, accelerator: Accelerator) -> None:
        super().__init__(task, accelerator)
        recipe, clips = task.recipe, [*task.clips, *task.replay]
        self.tokenizer = LabelTokenizer(task.base.tokenizer_file, self.earlier.stand_ins)
        self.tokenizer.add_stand_ins(stand_ins_of([*clips, *task.validation.clips]))
        augmenter = Augmenter(recipe.augment)
        soft_labels = dict(enumerate(task.soft_labels, len(task.clips)))
        self.collator = Collator(clips, self.tokenizer, augmenter, task.base.config["num_mel_bins"], soft_labels)
        counts = self.collator.token_counts
        self.sampler = EpochSampler(clips, counts, recipe.windows, recipe.train, augmenter.draw_speed)
        self.model = build_model(task.base, task.start, recipe, accelerator.device)

    def batches(self, steps: Sequence[Step]) -> Iterator[list[Batch]]:
        for collated in feed(steps, self.collator.collate, self.accelerator):
            yield [raw.on(self.accelerator.device) for raw in collated]

    def transcribe(self, clips: Sequence[Clip], validation: ValidationSet) -> list[str]:
        is_trained = {clip.language for clip in validation.clips} <= {clip.language for clip in self.task.clips}
        padding: Padding = "fitted" if is_trained or validation is self.task.validation else "sketched"
        return decode_clips(self.model, self.tokenizer, clips, validation.read, padding)

    def save(self) -> Manifest:
        task, shares, manifest = self.task, self.task.recipe.windows, self.manifest()
        has_fitted = shares.sketched + shares.packed + shares.padded < 1
        written = {token for clip in task.clips for token in self.tokenizer.encode(clip.text)}
        suppressed = self.model.whisper.generation_config.suppress_tokens or ()
        manifest = replace(
            manifest,
            stand_ins=self.tokenizer.stand_ins,
            fitted_seconds=manifest.fitted_seconds if has_fitted else 0.0,
            symbols=sorted(written.intersection(suppressed).union(self.earlier.symbols)),
        )
        save_tuned(self.model.tuned, task.base, task.adapter, task.merged, manifest)
        return manifest
