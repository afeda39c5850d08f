"""What a run depends on: its whole recipe, with each path replaced by a hash of what it holds.

So a project that was moved or renamed is still the same run, and one whose files were edited is another.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..convert.checkpoints import Checkpoint, find_checkpoint, weights_digest
from ..core.audio import find_media
from ..core.files import digest, file_digest
from ..data_prep.clip import Clip
from ..data_prep.corpus import corpus_digest
from ..pipeline.manifest import MANIFEST_FILE, STAGE_FILES, export_in, weights_file
from ..recipes.loader import FIELDS, flatten
from ..recipes.schema import CORPORA, MODELS, SYNTHETIC, Recipe
from ..train.correctors.selection import find_denoiser
from .run_folder import COMMAND, RunFolder

# These change neither the model nor its scores, so a stopped run may go on with others.
INCIDENTAL = (
    *("out", "train.checkpoint_seconds", "train.gradient_checkpointing", "train.trackers", "sweep.stop_ratio"),
    *("draft.audio", "draft.minutes"),
)
# Settings that take effect only once the corpus is read, labelled and cut. The first model aligns for all.
AFTER_LOADING = (
    "model",
    "train",
    "lora",
    "ctc",
    "windows",
    "augment",
    "export",
    "corrector",
    "denoiser",
    "eval",
    "crossval",
)


def identify(command: str, recipe: Recipe, corpora: Mapping[str, Sequence[Clip]]) -> dict[str, object]:
    """Return a run's identity. `corpora` holds the clips that the command takes from each key that names speech."""
    identity: dict[str, object] = {COMMAND: command}
    for key, value in plain_settings(recipe).items():
        if key in CORPORA:
            identity[key] = corpus_digest(corpora.get(key, ()))
            if key == "train.replay" and SYNTHETIC in recipe.train.replay:
                identity[key] = digest(identity[key], SYNTHETIC)
        elif isinstance(value, str) and key in (*MODELS, "corrector.model"):
            identity[key] = _model_digest(value) if key == "model" or Path(value).is_absolute() else value
        elif isinstance(value, str) and FIELDS[key].annotation == Path | None:
            identity[key] = _path_digest(Path(value))
        else:
            identity[key] = value
    # Where the recipe names no denoiser, the one that is installed is used.
    archive = find_denoiser(recipe)
    return identity | {"denoiser.model": archive and _path_digest(archive)}


def plain_settings(recipe: Recipe) -> dict[str, object]:
    return {key: value for key, value in flatten(recipe.model_dump(mode="json")).items() if key not in INCIDENTAL}


def loading_digest(recipe: Recipe) -> str:
    """Return a hash that is equal for recipes that give the same clips, and so may share a loader."""
    settings = {key: value for key, value in plain_settings(recipe).items() if key.split(".")[0] not in AFTER_LOADING}
    teacher = recipe.distill.teacher and recipe.export.quantization
    return digest(settings, recipe.corpora(), recipe.train.start_from, teacher)


def _model_digest(name: str) -> str | None:
    if not (path := Path(name)).is_absolute():
        return find_checkpoint(name).fingerprint
    if folder := export_in(path):
        files = [weights_file(folder), *(folder / name for name in (MANIFEST_FILE, *STAGE_FILES))]
        return digest(sorted(file_digest(file) for file in files if file.is_file()))
    return Checkpoint(name, path).fingerprint if path.is_dir() else _path_digest(path)


def _path_digest(path: Path) -> str | None:
    """Hash a file, a run's weights or a folder of noise. A missing path gives None, and is reported where used."""
    if not path.is_dir():
        return file_digest(path) if path.is_file() else None
    if (run := RunFolder(path)).recipe.is_file():
        return weights_digest(None, run.weights)
    return digest([file_digest(file) for file in find_media(path)])
