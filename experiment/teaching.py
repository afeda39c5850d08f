"""The labels that the model gives before it is trained: soft labels for replay, and the style of the transcripts.

They are cached, so a sweep's runs and a resumed run share them, and synthetic speech is labelled once for a model.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..convert.checkpoints import weights_digest
from ..convert.exports import export_untuned
from ..core.files import digest, file_digest
from ..core.hardware import cores
from ..core.hypothesis_cache import Entry, HypothesisCache
from ..core.text import spaced_words
from ..core.window import MAX_LABEL_TOKENS
from ..data_prep.clip import Clip
from ..data_prep.corpus import audio_digest
from ..data_prep.speakers import speakers_of
from ..data_prep.style import find_lacking
from ..pipeline.manifest import Manifest
from ..pipeline.recognizer import Recognizer
from ..train.device import precision_of, training_device
from ..train.seq2seq.build import build_teacher
from ..train.seq2seq.labels import LabelTokenizer, SoftLabel
from ..train.seq2seq.style import restore_style
from ..train.seq2seq.teacher import Teacher
from .job import Job

VERSION = 2  # of the way that labels are made; part of the cache key

Work = Callable[[list[int]], Iterable[tuple[int, Any]]]  # from some clips' indices to (place among those, label)


@dataclass(frozen=True)
class TeacherLabels:
    """Labels clips for a job. The teacher is loaded only if the cache lacks one."""

    job: Job

    def soft_labels(self, clips: Sequence[Clip]) -> list[SoftLabel]:
        def work(indices: list[int]) -> Iterable[tuple[int, Any]]:
            return self._teacher.soft_labels([clips[index] for index in indices])

        found = self._cached("Labelling replayed speech", clips, ["soft"] * len(clips), work)
        return [SoftLabel(np.array(tokens), np.array(probabilities, np.float32)) for tokens, probabilities in found]

    def restyled(self, clips: Sequence[Clip]) -> list[Clip]:
        """Return the clips with the capitals and punctuation that their corpus lacks, unless its style is to stay."""
        recipe = self.job.recipe
        if recipe.train.style == "corpus" or recipe.eval.normalizer == "none":
            return list(clips)
        lacking = {index: own for index, own in enumerate(find_lacking(clips)) if any(own)}
        bare, wanted = [clips[index] for index in lacking], list(lacking.values())

        def work(indices: list[int]) -> Iterable[tuple[int, str]]:
            return restore_style(self._teacher, [bare[i] for i in indices], [wanted[i] for i in indices])

        texts = dict(zip(lacking, self._cached("Restoring capitals and punctuation", bare, wanted, work), strict=True))
        return [self._with_text(clip, texts[index]) if index in texts else clip for index, clip in enumerate(clips)]

    def _with_text(self, clip: Clip, text: str) -> Clip:
        if len(self._tokenizer.encode(text)) > MAX_LABEL_TOKENS:
            return clip
        # Sentence times count words, and in an unspaced script a mark can join two.
        same_words = len(spaced_words(text)) == len(spaced_words(clip.text))
        return replace(clip, text=text, sentences=clip.sentences if same_words else ())

    def _cached(self, title: str, clips: Sequence[Clip], kinds: Sequence[object], work: Work) -> list[Any]:
        job = self.job
        rounding = precision_of(job.recipe, training_device()), job.recipe.train.base_bits, self._exported
        teacher = digest(VERSION, weights_digest(job.base, job.start), rounding)
        entries = [
            Entry(digest(teacher, audio_digest(c), c.text, c.language, kind), file_digest(c.audio), speakers_of(c))
            for c, kind in zip(clips, kinds, strict=True)
        ]
        with HypothesisCache() as cache:
            return cache.values(entries, lambda missing: ((missing[n], label) for n, label in work(missing)), title)

    @cached_property
    def _tokenizer(self) -> LabelTokenizer:
        base = self.job.base
        return LabelTokenizer(base.tokenizer_file, Manifest.read(self.job.start or base.folder).stand_ins)

    @cached_property
    def _teacher(self) -> Teacher:
        torch.set_num_threads(cores())
        job, backend = self.job, None
        if self._exported:
            recognizer = Recognizer(export_untuned(job.base, self._exported), device="cpu")
            backend = recognizer.whisper.backends.choose(many=True, fitted=False, steered=False)
        return Teacher(build_teacher(job.base, job.start, job.recipe, training_device()), self._tokenizer, backend)

    @property
    def _exported(self) -> str | None:
        """The quantization of the export that encodes for the teacher. An earlier adapter is not in that export."""
        return self.job.recipe.export.quantization if training_device().type == "cpu" and not self.job.start else None
