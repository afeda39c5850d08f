"""Whether a recipe's model is a CTC model, and which settings do not apply to one."""

from pathlib import Path

from ..convert.checkpoints import CONFORMER, SIZES, WAV2VEC2, WHISPER, Checkpoint, find_checkpoint
from ..core.errors import refuse
from ..pipeline.manifest import export_in, is_ctc_export
from ..recipes.schema import SYNTHETIC, Recipe

# The default learning rates, by the kind of encoder and the method.
LEARNING_RATES = {
    WAV2VEC2: {"lora": 5e-4, "full": 1e-4},
    WHISPER: {"lora": 1e-3, "full": 3e-4},
    CONFORMER: {"lora": 1e-3, "full": 1e-3},
}


def is_ctc_model(model: str) -> bool:
    """Whether a name stands for a model without Whisper's decoder. One of Whisper's sizes is not downloaded for it."""
    if model == "auto" or model in SIZES or model in SIZES.values():
        return False
    export = export_in(Path(model)) if Path(model).is_absolute() else None
    return is_ctc_export(export) if export else find_checkpoint(model).is_ctc


def uses_ctc(recipe: Recipe) -> bool:
    return recipe.ctc.enabled or is_ctc_model(recipe.model)


def refuse_whisper_settings(recipe: Recipe) -> None:
    """Refuse what a user asked of a CTC model, and only Whisper can do."""
    train = recipe.train
    asked = {
        "train.parts=decoder": train.parts == "decoder",
        "train.decoder_layers (ctc.layers shortens the encoder)": train.decoder_layers,
        "train.base_bits": train.base_bits,
        "train.replay (give such speech, with its text, in data.path)": set(train.replay) - {SYNTHETIC},
        "corrector.mode=term": recipe.corrector.mode == "term",
        "eval.stock": recipe.eval.stock,
    }
    refuse("These settings need Whisper's decoder, which a CTC model lacks:", [key for key in asked if asked[key]])


def with_ctc_defaults(recipe: Recipe, base: Checkpoint) -> Recipe:
    """Resolve the method, the rate and the schedule. The adaptive one is made for a model that may fit already."""
    method = "full" if base.kind == CONFORMER else recipe.train.method
    rate = recipe.train.lr or LEARNING_RATES[base.kind][method]
    return recipe.changed("train", method=method, lr=rate, schedule=recipe.train.schedule or "linear")
