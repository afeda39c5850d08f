"""Training the GGUF corrector: LoRA on a small language model, which is then converted, checked and quantized."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...convert.checkpoints import Checkpoint
from ...convert.weights import with_adapter
from ...core.errors import BadExport
from ...core.files import atomic, copy_file
from ...core.progress import note
from ...pipeline.correctors.language_model import LanguageModel
from ...pipeline.correctors.prompt import TRANSCRIPT_INSTRUCTION, Prompt, require_llama, term_instruction
from ...pipeline.vocabulary import Term, names
from ...recipes.schema import CorrectorSettings, Recipe
from .base import CorrectorTrainer, TrainingData
from .examples import Example, find_errors, make_examples

MAX_LISTED_TERMS = 60  # in the prompt; more would slow each step, and the model learns them from its examples
CHECKED_EXAMPLES = 4
MAX_LOGIT_GAP = 0.02  # as a share of the logits' standard deviation, which 16-bit rounding explains


class Trainer(CorrectorTrainer):
    """Trains `corrector.model`, or copies it as it is if it names a .gguf file."""

    def __init__(self, recipe: Recipe, terms: Sequence[Term]) -> None:
        super().__init__(recipe, terms)
        self.is_used, self.base = is_used(recipe.corrector), find_base_model(recipe.corrector)
        self.learns_from_validation = self.base is not None
        if not self.is_used:
            if recipe.corrector.model != "none":
                note("No GGUF corrector is tried, as llama.cpp is missing. In a checkout: pip install '.[corrector]'")
            return
        if self.base is None:
            Prompt(Path(recipe.corrector.model), "")  # refuses a file that does not load
        listed = names(terms) if len(terms) <= MAX_LISTED_TERMS or self.base is None else []
        self.instruction = term_instruction(listed) if recipe.corrector.mode == "term" else TRANSCRIPT_INSTRUCTION

    def fit(self, data: TrainingData, file: Path) -> None:
        recipe = self.recipe
        if self.base:
            errors = find_errors(recipe, data)
            examples = make_examples(recipe, self.terms, data.corpus.split("train"), errors, data.words)
            make_corrector(self.base, self.instruction, examples, recipe.corrector, recipe.train.seed, file)
        elif self.is_used:
            copy_file(Path(recipe.corrector.model), file)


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
    from .causal_lm import load_language_model, train_adapter

    with atomic(file) as draft:
        tokenizer, adapter, unquantized = (draft.with_name(name) for name in ("tokenizer.gguf", "adapter", "16.gguf"))
        write_gguf(base, None, tokenizer)
        prompt = Prompt(tokenizer, instruction)
        tokenized = [(prompt.question(hypothesis), prompt.answer(answer)) for hypothesis, answer in examples]
        tuned = train_adapter(base.folder, prompt.prefix, tokenized, settings, seed)
        tuned.save_pretrained(adapter, save_embedding_layers=False)
        del tuned
        merged = with_adapter(load_language_model(base.folder, torch.float32), adapter).merge_and_unload()
        write_gguf(base, merged, unquantized)
        checked = [hypothesis for hypothesis, _ in examples[:CHECKED_EXAMPLES]]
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
