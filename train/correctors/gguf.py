"""Training the GGUF corrector: LoRA on a small language model, which is then converted, checked and quantized."""

import random
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...convert.checkpoints import Checkpoint
from ...convert.weights import with_adapter
from ...core.errors import BadExport
from ...core.files import atomic, copy_file
from ...core.progress import note
from ...pipeline.correctors import verification
from ...pipeline.correctors.base import CorrectorConfig, Task
from ...pipeline.correctors.language_model import LanguageModel
from ...pipeline.correctors.prompt import SENTENCE_INSTRUCTION, Prompt, require_llama, term_instruction
from ...pipeline.vocabulary import Term, names
from ...recipes.schema import CorrectorSettings, Recipe
from .base import CorrectorTrainer, Example, TrainingData
from .examples import sentence_examples, term_examples

CHECKED_EXAMPLES = 4
MAX_LOGIT_GAP = 0.02  # as a share of the logits' standard deviation, which 16-bit rounding explains


class Trainer(CorrectorTrainer):
    """Trains `corrector.model`, or copies it as it is if it names a .gguf file."""

    weights, margins, bonuses = (0.15, 0.3, 0.6), (2.0, 0.0), (0.0, 3.0)

    def __init__(self, recipe: Recipe, terms: Sequence[Term]) -> None:
        super().__init__(recipe, terms)
        self.is_used, self.base = is_used(recipe.corrector), find_base_model(recipe.corrector)
        self.task: Task
        if recipe.corrector.mode != "term":
            self.task, self.instruction = "score", SENTENCE_INSTRUCTION
        elif self.base:
            self.task, self.instruction = "verify", verification.INSTRUCTION
        else:
            self.task, self.instruction = "correct", term_instruction(names(terms))
        self.learns_from_validation = self.task == "verify"
        if not self.is_used:
            if recipe.corrector.model != "none":
                note("No GGUF corrector is tried, as llama.cpp is missing. In a checkout: pip install '.[corrector]'")
            return
        if self.base is None:
            Prompt(Path(recipe.corrector.model), "")  # refuses a file that does not load

    def configure(self, config: CorrectorConfig, data: TrainingData) -> CorrectorConfig:
        return replace(config, instruction=self.instruction, task=self.task) if self.is_used else config

    def fit(self, data: TrainingData, file: Path) -> None:
        settings, seed = self.recipe.corrector, self.recipe.train.seed
        if self.base:
            is_terms, training = self.task == "verify", data.corpus.split("train")
            found = term_examples(data.lists, data.odds) if is_terms else sentence_examples(training)
            examples = [*dict.fromkeys(found)]
            if examples := random.Random(seed).sample(examples, min(len(examples), settings.examples)):
                make_corrector(self.base, self.instruction, examples, settings, seed, file)
            else:
                note("No GGUF corrector is tried, as it has nothing to learn from.")
        elif self.is_used:
            copy_file(Path(settings.model), file)


def is_used(settings: CorrectorSettings) -> bool:
    """Term mode has other methods, so it goes without this one if llama.cpp is missing and no model was named."""
    is_default = settings.model == CorrectorSettings().model
    is_spared = settings.model == "none" or (settings.mode == "term" and is_default and not find_spec("llama_cpp"))
    return settings.mode in ("term", "transcript") and not is_spared


def find_base_model(settings: CorrectorSettings) -> Checkpoint | None:
    """Return the language model to train, downloaded if need be; None if the recipe trains none."""
    if not is_used(settings) or settings.model.endswith(".gguf"):
        return None
    require_llama()
    from ...convert.gguf import find_language_model

    return find_language_model(settings.model)


def make_corrector(
    base: Checkpoint, instruction: str, examples: Sequence[Example], settings: CorrectorSettings, seed: int, file: Path
) -> None:
    """Train, merge into the original weights, convert, check and quantize. The file appears whole or not at all."""
    import torch

    from ...convert.gguf import quantize, write_gguf
    from .causal_lm import TokenizedExample, load_language_model, train_adapter

    with atomic(file) as draft:
        tokenizer, adapter, unquantized = (draft.with_name(name) for name in ("tokenizer.gguf", "adapter", "16.gguf"))
        write_gguf(base, None, tokenizer)
        prompt = Prompt(tokenizer, instruction)
        tokenized = [
            TokenizedExample(prompt.question(e.question), prompt.answer(e.answer), e.head_start) for e in examples
        ]
        tuned = train_adapter(base.folder, prompt.prefix, tokenized, settings, seed)
        tuned.save_pretrained(adapter, save_embedding_layers=False)
        del tuned
        merged = with_adapter(load_language_model(base.folder, torch.float32), adapter).merge_and_unload()
        write_gguf(base, merged, unquantized)
        checked = [example.question for example in examples[:CHECKED_EXAMPLES]]
        gap = logit_gap(merged, LanguageModel(unquantized, instruction), checked)
        if not gap <= MAX_LOGIT_GAP:
            problem = f"llama.cpp does not compute what {base.name} does: their logits differ by {gap:.0%}"
            raise BadExport(f"{problem} of their spread. Choose another corrector.model.")
        del merged
        quantize(unquantized, draft, settings.quantization)


def logit_gap(weights: Any, served: LanguageModel, questions: Sequence[str]) -> float:
    """Return the largest gap between transformers' logits and llama.cpp's, relative to their standard deviation."""
    import torch

    gaps = []
    for hypothesis in questions:
        with torch.no_grad():
            tokens = torch.tensor([served.prompt.prefix + served.prompt.question(hypothesis)])
            wanted = weights(tokens, logits_to_keep=1).logits[0, -1].numpy()
        gaps.append(float((served.logits(hypothesis) - wanted).std() / wanted.std()))
    return max(gaps)
