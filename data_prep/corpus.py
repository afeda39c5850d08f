"""From a recipe to its clips."""

from collections.abc import Sequence

from ..core.errors import UserError
from ..core.files import digest, file_digest
from ..recipes.schema import Recipe
from .capitals import lower_capitals
from .clip import Clip
from .languages import assign_languages
from .readers import read_corpus
from .splits import assign_splits
from .synthesis import synthesize_corpus


def load_corpus(recipe: Recipe, *, split: bool = True) -> list[Clip]:
    """The recipe's clips, each with a language and, unless `split` is off, a split."""
    data = recipe.data
    if data.path is None and recipe.synth.phrases is None:
        raise UserError("There is no corpus. Give data.path=PATH, or try recipe=cockpit, which makes its own.")
    clips = read_corpus(data.path or synthesize_corpus(recipe.synth))
    clips = lower_capitals(assign_languages(clips, data.language))
    return assign_splits(clips, data.validation, data.test) if split else clips


def sound_digests(clips: Sequence[Clip]) -> list[str]:
    """For each clip, a hash of what is heard, whatever its file is called."""
    return [digest(file_digest(clip.audio), clip.start, clip.end) for clip in clips]


def corpus_digest(clips: Sequence[Clip]) -> str:
    """A hash of all in the clips that a run depends on."""
    return digest(sound_digests(clips), [(clip.text, clip.language, clip.split, clip.speaker) for clip in clips])
