"""From texts and their right answers to a checked, quantized corrector.gguf."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...convert.checkpoints import Checkpoint
from ...core.errors import BadExport
from ...core.files import atomic
from ...pipeline.correctors.language_model import LanguageModel
from ...pipeline.correctors.prompt import Prompt
from ...recipes.schema import CorrectorSettings

CHECKED = 4  # questions
TOLERATED = 0.02  # of the spread of the logits, for 16-bit rounding

Lesson = tuple[str, str]  # what was heard, and the answer


def make_corrector(
    base: Checkpoint, instruction: str, lessons: Sequence[Lesson], settings: CorrectorSettings, seed: int, file: Path
) -> None:
    """Train, merge into the original weights, convert, check and quantize. The file appears whole or not at all."""
    import torch

    from ...convert.ctranslate2 import with_adapter
    from ...convert.gguf import quantize, write_gguf
    from ..device import training_device
    from .causal_lm import load_language_model, train_corrector

    with atomic(file) as draft:
        tokenizer, adapter, unquantized = (draft.with_name(name) for name in ("tokenizer.gguf", "adapter", "16.gguf"))
        write_gguf(base, None, tokenizer)
        prompt = Prompt(tokenizer, instruction)
        examples = [(prompt.question(heard), prompt.answer(answer)) for heard, answer in lessons]
        tuned = train_corrector(base.folder, prompt.prefix, examples, settings, seed, training_device())
        tuned.save_pretrained(adapter, save_embedding_layers=False)
        del tuned
        merged = with_adapter(load_language_model(base.folder, torch.float32), adapter).merge_and_unload()
        write_gguf(base, merged, unquantized)
        gap = logit_gap(merged, LanguageModel(unquantized, instruction), [heard for heard, _ in lessons[:CHECKED]])
        if not gap <= TOLERATED:
            raise BadExport(
                f"llama.cpp does not compute what {base.name} does: their logits differ by {gap:.0%} of their spread. "
                "Choose another corrector.model."
            )
        del merged
        quantize(unquantized, draft, settings.quantization)


def logit_gap(weights: Any, served: LanguageModel, questions: Sequence[str]) -> float:
    """The largest mean difference between transformers' logits and llama.cpp's, as a share of their spread."""
    import torch

    gaps = []
    for heard in questions:
        with torch.no_grad():
            tokens = torch.tensor([served.prompt.prefix + served.prompt.question(heard)])
            wanted = weights(tokens, logits_to_keep=1).logits[0, -1].numpy()
        gaps.append(float((served.logits(heard) - wanted).std() / wanted.std()))
    return max(gaps)
