"""Against forgetting: other speech that training replays, and the corpora on which forgetting is measured."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.errors import UserError
from ..core.progress import note
from ..data_prep.clip import Clip
from ..data_prep.corpus import audio_digest, inspect_corpus
from ..data_prep.languages import LanguageUnclear
from ..data_prep.sources import Sources
from ..data_prep.splits import position
from ..recipes.schema import Data, Recipe
from .pseudo_labels import pseudo_label


def read_retained(recipe: Recipe, sources: Sources, count_tokens: Callable[[str], int]) -> list[list[Clip]]:
    """Read each `eval.retain` corpus: its test split, else half of its speakers if it is replayed, else all."""
    corpora = []
    for path in recipe.eval.retain:
        rows = sources.read("eval.retain", path)
        try:
            corpus = inspect_corpus([rows], Data(), count_tokens)
        except LanguageUnclear:  # its advice, data.language, is about data.path alone
            raise UserError(
                f"eval.retain: the text of {path} does not show its language. Add a language column."
            ) from None
        except UserError as error:
            raise UserError(f"eval.retain: {error}") from None
        if corpus.broken:
            note(f"eval.retain: skipped {len(corpus.broken)} broken row(s), such as {corpus.broken[0]}")
        clips = [clip for clip in corpus.clips if clip.split == "test"]
        if not clips and path in recipe.train.replay:
            groups = sorted({clip.speaker or clip.recording_key for clip in corpus.clips}, key=position)
            half = set(groups[: (len(groups) + 1) // 2])
            clips = [clip for clip in corpus.clips if (clip.speaker or clip.recording_key) in half]
        if not corpus.clips:
            raise UserError(f"eval.retain: {path} has no row that can be used.")
        corpora.append(clips or corpus.clips)
    return corpora


def label_replay(recipe: Recipe, audio: Sequence[Clip], model: Path, trained: Sequence[Clip]) -> list[Clip]:
    """Pseudo-label as many clips as the run can use, and weight them to make up their share of each epoch."""
    an_epoch = recipe.train.replay_share * sum(clip.weight for clip in trained)
    queue = sorted(audio, key=audio_digest)
    labelled: list[Clip] = []
    while queue and (wanted := round(an_epoch * recipe.train.epochs) + 1 - len(labelled)) > 0:
        # Few at a time where they are long, so that hours of audio are not labelled for minutes of training.
        count = next((place + 1 for place, clip in enumerate(queue[:wanted]) if clip.is_long), wanted)
        labelled += pseudo_label(queue[:count], model)[0]
        del queue[:count]
    if audio and not labelled:
        raise UserError("train.replay: the base model finds no speech in this audio.")
    return [replace(clip, split="train", replayed=True, weight=an_epoch / len(labelled)) for clip in labelled]
