"""A corpus: its checks, its splits and its segments."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..core.errors import UserError
from ..core.files import digest, file_digest, stream_digest
from ..recipes.schema import Data
from .align.segmenting import Segmented
from .capitals import lower_capitals
from .checks.audio import check_audio
from .checks.text import check_text
from .clip import Clip
from .languages import assign_languages
from .marks import AudioSet, held_out_marks, marks_of
from .prepared import HASHES
from .problems import Problem, Removal, Rows
from .splits import assign_splits, can_split, find_leaks, keep_copies_together, rank


@dataclass
class Corpus:
    """Usable clips. A broken row has a problem and no clip."""

    clips: list[Clip] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # how many clips came from each path
    long_words: int = 0  # in recordings that were aligned
    dropped_words: int = 0  # of those

    @property
    def broken(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.broken]

    def split(self, name: str) -> list[Clip]:
        return [clip for clip in self.clips if clip.split == name]

    def summary(self) -> dict[str, float]:
        """Return the `data` section of results.json, which counts what could not be used."""
        return {
            "skipped_rows": len({problem.origin for problem in self.broken}),
            "leaks": sum(problem.kind == "audio leak" for problem in self.problems),
            "long_words": self.long_words,
            "dropped_words": self.dropped_words,
        }


def inspect_corpus(parts: Sequence[Rows], data: Data, count_tokens: Callable[[str], int]) -> Corpus:
    """Check every row of each path. Splits are as the user gave them, and long recordings are whole."""
    corpus = Corpus()
    for number, (rows, weight) in enumerate(zip(parts, data.weights or [1.0] * len(parts), strict=True), 1):
        clips, unknown = assign_languages(rows.clips, data.language, data.stand_in)
        clips, of_audio = check_audio(clips)
        unread = {problem.origin for problem in of_audio if problem.broken}
        found = [*unknown, *of_audio, *check_text([clip for clip in clips if clip.origin not in unread], count_tokens)]
        broken = {problem.origin for problem in found if problem.broken}
        clips, lowered = lower_capitals([clip for clip in clips if clip.origin not in broken])
        if len(parts) > 1:
            numbered = {"corpus_number": str(number)}
            clips = [replace(clip, weight=clip.weight * weight, columns={**clip.columns, **numbered}) for clip in clips]
        corpus.clips += clips
        corpus.sizes.append(len(clips))
        corpus.problems += [*rows.problems, *found]
        corpus.removals += [*rows.removals, *lowered]
    corpus.problems += find_leaks(corpus.clips)
    return corpus


def add_drafts(corpus: Corpus, drafts: Sequence[Clip], data: Data, count_tokens: Callable[[str], int]) -> Corpus:
    """Add unchecked drafts to training. Of two for the same audio the later is used, and none if it is transcribed."""
    languages = data.language or tuple(sorted({clip.language for clip in corpus.clips}))
    settings = data.model_copy(update={"weights": (), "language": languages})
    usable, transcribed = inspect_corpus([Rows([*drafts], [], [])], settings, count_tokens), AudioSet(corpus.clips)
    clips = [replace(clip, split="train") for clip in distinct_audio(usable.clips) if clip not in transcribed]
    return replace(corpus, clips=corpus.clips + clips, sizes=[*corpus.sizes, len(clips)]) if clips else corpus


def distinct_audio(clips: Sequence[Clip]) -> list[Clip]:
    """Of clips with the same samples, keep the last."""
    return [*{clip.sound_hash or audio_digest(clip): clip for clip in clips}.values()]


def split_corpus(corpus: Corpus, data: Data) -> list[list[Clip]]:
    """Return each path's clips with their splits. A path with too few recordings to split is left as it is."""
    parts, first, any_real = [], 0, not all(clip.is_synthetic for clip in corpus.clips)
    for size in corpus.sizes:
        clips = corpus.clips[first : first + size]
        if any_real and all(clip.is_synthetic for clip in clips):  # so that only real speech is scored
            parts.append([replace(clip, split="train") for clip in clips])
        elif _is_pseudo_labelled(clips):
            parts.append(clips)
        else:
            parts.append(keep_copies_together(clips, assign_splits(clips, data)) if can_split(clips) else clips)
        first += size
    return parts


def assigned_clips(corpus: Corpus, data: Data) -> list[Clip]:
    """Return the clips of all paths with their splits, and with long recordings still whole."""
    return [clip for part in split_corpus(corpus, data) for clip in part]


def _is_pseudo_labelled(clips: Sequence[Clip]) -> bool:
    """Whether these are a model's labels, which come with their final splits."""
    return all(clip.is_model_labelled and clip.split for clip in clips)


def cut_corpus(corpus: Corpus, data: Data, segment: Callable[[Clip], Segmented]) -> Corpus:
    """Assign the splits, and cut long recordings into segments. Nothing is dropped from the test split."""
    result = Corpus(problems=list(corpus.problems), removals=corpus.removals)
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
        if not (can_split(part) or _is_pseudo_labelled(part)):
            clips = assign_splits(clips, data)
        tested = {row: replace(whole, split="test") for row, whole in wholes.items() if clips[row].split == "test"}
        result.clips += [tested.get(row, clip) for row, clip in enumerate(clips)]
    if result.long_words and not any(clip.text for clip in result.clips if clip.split != "test"):
        raise UserError(
            f"None of the {result.long_words} words of the long recordings could be placed in their audio. Check that "
            "each transcript belongs to its recording, and that data.language is right; or align with a larger model, "
            "or with data.aligner."
        )
    return replace(result, clips=_share_of_training(without_held_out_drafts(result.clips), data.share))


def without_held_out_drafts(clips: list[Clip]) -> list[Clip]:
    """Drop the unchecked drafts of the speakers and recordings that training otherwise lacks."""
    if not any(clip.is_unchecked for clip in clips):
        return clips
    barred = held_out_marks(clip for clip in clips if not clip.is_unchecked)
    return [clip for clip in clips if not clip.is_unchecked or marks_of(clip).isdisjoint(barred)]


def _share_of_training(clips: list[Clip], share: float) -> list[Clip]:
    """Keep a share of the training clips, among which are those of every smaller share."""
    if share == 1:
        return clips
    rows = sorted((row for row, clip in enumerate(clips) if clip.split == "train"), key=lambda row: rank(clips[row]))
    dropped = set(rows[math.ceil(share * len(rows)) :])
    return [clip for row, clip in enumerate(clips) if row not in dropped]


def audio_digest(clip: Clip) -> str:
    """Hash a clip's audio by its file's content, its times and its channel."""
    return digest(file_digest(clip.audio), f"{clip.start:.3f}-{clip.end:.3f}", clip.channel)


def corpus_digest(clips: Sequence[Clip]) -> str:
    """Hash the clips' audio, labels and columns, but not their files' names or places."""
    recordings: dict[str, int] = {}

    def content(clip: Clip) -> object:
        recording = recordings.setdefault(clip.recording_key, len(recordings))
        columns = {name: cell for name, cell in clip.columns.items() if name not in HASHES}
        labels = clip.text, clip.language, clip.split, clip.speaker, clip.sentences, clip.weight
        return audio_digest(clip), recording, labels, columns

    return stream_digest(map(content, clips))
