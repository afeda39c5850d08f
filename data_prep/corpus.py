"""From a recipe to its clips, and all that is wrong with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..core.errors import UserError
from ..core.files import digest, file_digest, stream_digest
from ..recipes.schema import Data, Recipe
from .audio_checks import check_audio
from .capitals import lower_capitals
from .clip import Clip
from .consent import Exclusion
from .languages import assign_languages
from .markup import lift_markup
from .problems import Problem
from .readers import read_corpus
from .segmenting import Segmented
from .splits import assign_splits, can_split, find_leaks, keep_copies_together
from .text_checks import check_text


@dataclass
class Corpus:
    """Usable clips. A broken row has a problem and no clip."""

    clips: list[Clip] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    sounds: list[int] = field(default_factory=list)  # for each clip, a hash of its samples; empty once it is cut
    sizes: list[int] = field(default_factory=list)  # how many clips came from each path
    long_words: int = 0  # in recordings that were aligned
    dropped_words: int = 0  # of those

    @property
    def broken(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.broken]

    @property
    def digest(self) -> str:
        return corpus_digest(self.clips)

    def facts(self) -> dict[str, float]:
        """What results.json says of the data that was not used."""
        return {
            "skipped_rows": len({problem.origin for problem in self.broken}),
            "leaks": sum(problem.kind == "audio leak" for problem in self.problems),
            "long_words": self.long_words,
            "dropped_words": self.dropped_words,
        }


def inspect_corpus(recipe: Recipe, count_tokens: Callable[[str], int], *, inherited_exclusions: bool = False) -> Corpus:
    """Read and check every row. Splits are as the user gave them, and long recordings are whole."""
    data = recipe.data
    corpus, exclusion = Corpus(), Exclusion(data.exclude_speakers)
    parts = [read_permitted(path, data, exclusion, corpus.problems) for path in data.path]
    exclusion.erase([clip for part in parts for clip in part], strict=not inherited_exclusions)
    for number, (clips, weight) in enumerate(zip(parts, data.weights or [1.0] * len(parts), strict=True), 1):
        clips, unknown = assign_languages(clips, data.language, data.stand_in)
        clips, sounds, heard = check_audio(clips)
        found = [*unknown, *heard, *check_text(clips, count_tokens)]
        broken = {problem.origin for problem in found if problem.broken}
        rows = [row for row, clip in enumerate(clips) if clip.origin not in broken]
        clips = lower_capitals([clips[row] for row in rows])
        if len(parts) > 1:
            clips = [
                replace(c, weight=c.weight * weight, columns={**c.columns, "corpus_number": str(number)}) for c in clips
            ]
        corpus.clips += clips
        corpus.sounds += [sounds[row] for row in rows]
        corpus.sizes.append(len(clips))
        corpus.problems += found
    corpus.problems += find_leaks(corpus.clips, corpus.sounds)
    return corpus


def read_permitted(path: str, data: Data, exclusion: Exclusion, problems: list[Problem]) -> list[Clip]:
    """A path's clips, unchecked, without markup and without excluded speakers."""
    clips, unread = read_corpus(path, {str(name): header for name, header in data.columns.items()}, exclusion.keeps_row)
    if not clips and not unread and not exclusion.speakers:
        raise UserError(f"{path} has no rows.")
    clips, marked = lift_markup(clips, data.speaker_labels, annotations=data.annotations == "drop")
    problems += [*unread, *marked]
    return [clip for clip in clips if exclusion.keeps_clip(clip)]


def split_corpus(corpus: Corpus, data: Data) -> list[list[Clip]]:
    """Each path's clips with their splits. Those of a path with too few recordings to cut keep what they had."""
    parts, first, any_real = [], 0, not all(clip.is_synthetic for clip in corpus.clips)
    for size in corpus.sizes:
        clips, sounds = corpus.clips[first : first + size], corpus.sounds[first : first + size]
        if any_real and all(clip.is_synthetic for clip in clips):  # so that only real speech is scored
            parts.append([replace(clip, split="train") for clip in clips])
        elif _is_taught(clips):
            parts.append(clips)
        else:
            parts.append(keep_copies_together(clips, assign_splits(clips, data), sounds) if can_split(clips) else clips)
        first += size
    return parts


def _is_taught(clips: Sequence[Clip]) -> bool:
    """A teacher's labels come with their final splits: those that the other parts lack."""
    return all(clip.is_model_labelled and clip.split for clip in clips)


def cut_corpus(corpus: Corpus, data: Data, segment: Callable[[Clip], Segmented]) -> Corpus:
    """The corpus with splits, and with its long recordings in segments. Nothing is dropped from the test split."""
    result = Corpus(problems=list(corpus.problems))
    for part in split_corpus(corpus, data):
        clips: list[Clip] = []
        wholes: dict[int, Clip] = {}  # by the place of their segment
        for clip in part:
            if not clip.is_long or clip.split == "test":
                clips.append(clip)
                continue
            found = segment(clip)
            wholes |= {len(clips) + number: one.whole for number, one in enumerate(found.segments)}
            clips += [one.aligned for one in found.segments]
            result.problems += found.problems
            result.long_words += found.words
            result.dropped_words += found.dropped
        # One or two recordings: the splits are cut from their segments.
        if not (can_split(part) or _is_taught(part)):
            clips = assign_splits(clips, data)
        result.clips += [
            replace(wholes[row], split="test") if clip.split == "test" and row in wholes else clip
            for row, clip in enumerate(clips)
        ]
    return result


def sound_digest(clip: Clip) -> str:
    """A hash of what is heard, whatever its file is called."""
    return digest(file_digest(clip.audio), f"{clip.start:.3f}-{clip.end:.3f}")


def corpus_digest(clips: Sequence[Clip]) -> str:
    """A hash of all in the clips that a run depends on."""
    return stream_digest(
        (sound_digest(clip), clip.text, clip.language, clip.split, clip.speaker, clip.sentences, clip.weight)
        for clip in clips
    )
