"""Audio that a model is to label."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import UserError, refuse
from ..core.files import file_digest
from ..data_prep.checks.audio import check_audio
from ..data_prep.clip import LABEL_COLUMN, Clip
from ..data_prep.languages import whisper_language
from ..data_prep.problems import note_problems
from ..data_prep.sources import Sources
from ..recipes.schema import Recipe


def read_unlabelled(key: str, recipe: Recipe, sources: Sources, held_out: Sequence[Clip]) -> list[Clip]:
    """The audio at the paths of a key, without text, and without any recording or speaker that is held out."""
    barred = {mark for clip in held_out for mark in _marks(clip)}
    usable = []
    for path in (path for name, path in recipe.corpora() if name == key):
        rows = sources.read(key, path)
        clips, problems = check_audio([_untranscribed(c, key, recipe) for c in rows.clips if c.split != "test"])
        problems = [*rows.problems, *problems]
        if not recipe.data.skip_broken:
            heading = f"{key}: some audio cannot be read. Remove it, or give data.skip_broken=true."
            refuse(heading, [str(problem) for problem in problems if problem.kind == "unreadable audio"])
        note_problems(problems)
        broken = {problem.origin for problem in problems if problem.broken}
        if not (clips := [clip for clip in clips if clip.origin not in broken and barred.isdisjoint(_marks(clip))]):
            raise UserError(f"{key}: {path} has no audio, apart from what is excluded or held out for scoring.")
        usable += clips
    return usable


def _marks(clip: Clip) -> set[str]:
    """What a clip shares with any other from its speaker or its recording, under whatever name."""
    speaker = clip.speaker and f"speaker {clip.speaker}"
    return {file_digest(clip.audio), clip.recording_hash, clip.sound_hash, speaker} - {""}


def _untranscribed(clip: Clip, key: str, recipe: Recipe) -> Clip:
    """It keeps who speaks in it, so that they can withdraw."""
    try:
        language = clip.language and whisper_language(clip.language, recipe.data.stand_in)
    except UserError as error:
        raise UserError(f"{key}: {error}") from None
    columns = {name: cell for name, cell in clip.columns.items() if name == LABEL_COLUMN}
    return replace(clip, text="", sentences=(), columns=columns, language=language)
