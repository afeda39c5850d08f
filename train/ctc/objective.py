"""A CTC model as the training loop sees it."""

from collections.abc import Iterator, Sequence

import torch
from accelerate import Accelerator

from ...convert.ctc.weights import save_network
from ...core.alphabet import Alphabet, spoken_form
from ...core.files import atomic
from ...data_prep.augment.augmenter import Augmenter
from ...data_prep.clip import Clip
from ...eval.validation import ValidationSet
from ...pipeline.ctc.prefix_search import best_path
from ...pipeline.manifest import Manifest
from ..feeding import feed
from ..mixing import Mixer
from ..objective import RecognitionObjective
from ..sampler import EpochSampler, Step
from ..task import Task
from .batch import CtcBatch, CtcCollator
from .model import CtcModel

WANTED_STEPS = 2000  # a new head needs more of them than Whisper's decoder does
ONLY_FITTED = dict.fromkeys(("sketched", "packed", "padded", "prompted"), 0.0)


class CtcObjective(RecognitionObjective):
    model: CtcModel

    def __init__(self, task: Task, accelerator: Accelerator) -> None:
        super().__init__(task, accelerator)
        recipe, texts = task.recipe, [spoken_form(clip.text, clip.language) for clip in task.clips]
        self.alphabet = self._choose_alphabet(texts)
        mixer = Mixer(task.clips, Augmenter(recipe.augment))
        # The last word has a space after it too, or the words on each side of a pause in long audio would be joined.
        labels = [self.alphabet.encode(f"{text} ") if text else [] for text in texts]
        self.collator = CtcCollator(mixer, labels, with_pitch=recipe.ctc.pitch > 0)
        shares, speed = recipe.windows.model_copy(update=ONLY_FITTED), mixer.augmenter.draw_speed
        self.sampler = EpochSampler(task.clips, (), shares, recipe.train, speed, WANTED_STEPS)
        self.model = CtcModel(task.base, task.start, self.alphabet, recipe, accelerator.device)

    def batches(self, steps: Sequence[Step]) -> Iterator[list[CtcBatch]]:
        return feed(steps, self.collator.collate, self.accelerator)

    @torch.no_grad()
    def transcribe(self, clips: Sequence[Clip], validation: ValidationSet) -> list[str]:
        texts = []
        for clip in clips:
            with self.model.autocast():
                (scores,) = self.model.network(torch.tensor(validation.read(clip), device=self.model.device)[None])
            texts.append(self.alphabet.decode(best_path(scores.cpu().numpy())))
        return texts

    def save(self) -> Manifest:
        """An adapter is merged in, as it would be of no use without the new head."""
        with atomic(self.task.merged) as draft:
            save_network(self.model.merged(), draft, manifest := self.manifest())
        return manifest

    def _choose_alphabet(self, texts: Sequence[str]) -> Alphabet:
        """Return the base model's alphabet if it will do, and else the corpus's, with any that we trained before."""
        head = self.task.base.ctc_head
        if head and all(map(head.alphabet.covers, texts)):
            return head.alphabet
        return Alphabet.of([*texts, *(head.alphabet.letters if head and self.earlier.tuned else ())])
