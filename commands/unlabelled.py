"""Audio that a model is to label."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.audio import audio_seconds, find_media
from ..core.errors import UserError
from ..core.files import file_digest
from ..core.progress import note
from ..data_prep.clip import Clip
from ..data_prep.consent import Exclusion
from ..data_prep.corpus import read_permitted
from ..data_prep.languages import whisper_language
from ..data_prep.layouts import NoCorpus
from ..data_prep.readers import MIN_SECONDS
from ..recipes.schema import Data, Recipe


def read_unlabelled(key: str, paths: Sequence[str], recipe: Recipe, held_out: Sequence[Clip]) -> list[Clip]:
    """The audio at the paths of a key, without text, and without any file or speaker that is held out."""
    files, speakers = {file_digest(clip.audio) for clip in held_out}, {clip.speaker for clip in held_out} - {""}
    usable = []
    for path in paths:
        try:
            clips = [
                replace(c, text="", sentences=(), columns={}, language=c.language and _code(c.language, recipe))
                for c in _read_audio(path, Exclusion(recipe.data.exclude_speakers), recipe.data.skip_broken)
                if c.split != "test" and c.speaker not in speakers and file_digest(c.audio) not in files
            ]
        except UserError as error:
            raise UserError(f"{key}: {str(error).removeprefix('data.path: ')}") from None
        if not clips:
            raise UserError(f"{key}: {path} has no audio, apart from what is held out for scoring.")
        usable += clips
    return usable


def _code(language: str, recipe: Recipe) -> str:
    return whisper_language(language, recipe.data.stand_in)


def _read_audio(path: str, exclusion: Exclusion, skip_broken: bool) -> list[Clip]:
    """A corpus's rows, or else recordings that have no transcripts."""
    try:
        clips = read_permitted(path, Data(), exclusion, [])
    except NoCorpus:
        clips = []
    if clips or exclusion.refused:
        return clips
    for file in find_media(folder := Path(path)):
        name = file.relative_to(folder).as_posix() if folder.is_dir() else file.name
        try:
            clips.append(Clip(file, "", end=audio_seconds(file), recording=name, origin=str(file)))
        except UserError as error:
            if not skip_broken:
                raise UserError(f"{error} Remove it, or give data.skip_broken=true.") from None
            note(f"Skipped: {error}")
    return [clip for clip in clips if clip.seconds >= MIN_SECONDS]
