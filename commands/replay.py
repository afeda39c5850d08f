"""Other speech: audio that training replays with the base model's labels, and corpora that must not get worse."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.audio import audio_seconds, find_media
from ..core.errors import UserError
from ..core.files import file_digest
from ..core.progress import note
from ..data_prep.clip import Clip
from ..data_prep.consent import Exclusion
from ..data_prep.corpus import inspect_corpus, read_permitted, sound_digest
from ..data_prep.languages import whisper_language
from ..data_prep.layouts import NoCorpus
from ..data_prep.splits import position
from ..recipes.schema import Data, Recipe
from .labelling import label


def read_retained(recipe: Recipe, count_tokens: Callable[[str], int]) -> list[list[Clip]]:
    """For each `eval.retain`, its test split or else all of it; half of its speakers, if it is also replayed."""
    corpora = []
    for path in recipe.eval.retain:
        data = Data(path=(path,), exclude_speakers=recipe.data.exclude_speakers)
        try:
            corpus = inspect_corpus(recipe.model_copy(update={"data": data}), count_tokens, inherited_exclusions=True)
        except UserError as error:
            advice = str(error).partition(" Say which:")  # data.language is about data.path alone
            raise UserError(f"eval.retain: {advice[0]}{' Add a language column.' if advice[1] else ''}") from None
        if corpus.broken:
            note(f"eval.retain: skipped {len(corpus.broken)} broken row(s), such as {corpus.broken[0]}")
        clips = [clip for clip in corpus.clips if clip.split == "test"]
        if not clips and path in recipe.train.replay:
            groups = sorted({clip.speaker or clip.recording for clip in corpus.clips}, key=position)
            half = set(groups[: (len(groups) + 1) // 2])
            clips = [clip for clip in corpus.clips if (clip.speaker or clip.recording) in half]
        if not corpus.clips:
            raise UserError(f"eval.retain: {path} has no row that can be used.")
        corpora.append(clips or corpus.clips)
    return corpora


def read_replay(recipe: Recipe, held_out: Sequence[Clip]) -> list[Clip]:
    """The audio of `train.replay`, without text, and without any file or speaker that is held out."""
    if not recipe.train.replay:
        return []
    files, speakers = {file_digest(clip.audio) for clip in held_out}, {clip.speaker for clip in held_out} - {""}
    usable = []
    for path in recipe.train.replay:
        clips = [
            replace(clip, text="", sentences=(), columns={}, language=clip.language and whisper_language(clip.language))
            for clip in _read_audio(path, Exclusion(recipe.data.exclude_speakers))
            if clip.split != "test" and clip.speaker not in speakers and file_digest(clip.audio) not in files
        ]
        if not clips:
            raise UserError(f"train.replay: {path} has no audio, apart from what is held out for scoring.")
        usable += clips
    return usable


def _read_audio(path: str, exclusion: Exclusion) -> list[Clip]:
    """A corpus's rows, or else recordings that have no transcripts."""
    try:
        clips = read_permitted(path, Data(), exclusion, [])
    except NoCorpus:
        clips = []
    except UserError as error:
        raise UserError(f"train.replay: {str(error).removeprefix('data.path: ')}") from None
    if clips or exclusion.refused:
        return clips
    return [Clip(file, "", end=audio_seconds(file), recording=file.name) for file in find_media(Path(path))]


def label_replay(recipe: Recipe, audio: Sequence[Clip], model: Path, trained: Sequence[Clip]) -> list[Clip]:
    """As many labelled clips as the run can use, weighted to make up their share of each epoch."""
    an_epoch = recipe.train.replay_share * sum(clip.weight for clip in trained)
    queue = sorted(audio, key=sound_digest)
    labelled: list[Clip] = []
    while queue and (wanted := round(an_epoch * recipe.train.epochs) + 1 - len(labelled)) > 0:
        # Few at a time where they are long, so that hours of audio are not labelled for minutes of training.
        count = next((place + 1 for place, clip in enumerate(queue[:wanted]) if clip.is_long), wanted)
        labelled += label(queue[:count], model)
        del queue[:count]
    if audio and not labelled:
        raise UserError("train.replay: the base model hears no speech in this audio.")
    return [replace(clip, split="train", replayed=True, weight=an_epoch / len(labelled)) for clip in labelled]
