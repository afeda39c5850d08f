"""Resuming a run whose folder exists. It keeps its splits, even if its files have moved."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.files import file_digest, write_text
from ..core.tables import Row, write_table
from ..core.text import one_line
from ..data_prep.clip import Clip
from ..data_prep.prepared import CONTENT
from ..data_prep.readers import parse_sentences
from ..recipes.loader import dump_recipe
from ..recipes.schema import Recipe
from .identity import plain_settings
from .run_folder import COMMAND, RunFolder

SAME_TIME = 0.1  # seconds by which decoders may disagree on where a file ends
FIRST_FORMAT_KEY = "the corpus"  # only the first release's identities have it


def stored_clips(run: RunFolder, corpus: Sequence[Clip]) -> list[Clip] | None:
    """Return the clips as the run split and cut them; None if it has not done so, or had another corpus."""
    wholes: defaultdict[tuple[str, str], list[Clip]] = defaultdict(list)
    long: defaultdict[str, list[Clip]] = defaultdict(list)
    for clip in corpus:
        wholes[file_digest(clip.audio), one_line(clip.text)].append(clip)
        long[file_digest(clip.audio)] += [clip] if clip.is_long else []
    clips = []
    for row in run.read_splits(inherited=False):
        if row[CONTENT] in long:  # the others were replayed
            alike = wholes[row[CONTENT], row["text"]]
            if whole := next((clip for clip in alike if _is_whole(row, clip)), None):
                alike.remove(whole)
                clips.append(replace(whole, split=row["split"]))
            elif recording := next((clip for clip in long[row[CONTENT]] if _is_part(row, clip)), None):
                clips.append(replace(_cut(row, recording), split=row["split"]))
            else:
                return None
    return clips or None


def follow_files(run: RunFolder, recipe: Recipe, clips: Sequence[Clip]) -> None:
    """Update the paths in the run's recipe and splits. A finished run is changed only if files have moved."""
    rows, places = run.read_splits(inherited=False), {file_digest(clip.audio): str(clip.audio) for clip in clips}
    moved = [row for row in rows if row[CONTENT] in places and not Path(row["file_name"]).is_file()]
    for row in moved:
        row["file_name"] = places[row[CONTENT]]
    if moved or not run.results.exists():
        write_text(run.recipe, dump_recipe(recipe))
    if moved:
        write_table(run.splits, rows)


def migrate_identity(run: RunFolder, recipe: Recipe, corpus: Sequence[Clip], identity: Mapping[str, object]) -> None:
    """Give a run of the first release, which knew its files by their paths, its identity by content."""
    held = run.read_identity()
    if FIRST_FORMAT_KEY not in held or any(held.get(k, value) != value for k, value in plain_settings(recipe).items()):
        return
    stored = stored_clips(run, corpus) or []
    used = {(clip.audio, clip.start, clip.channel) for clip in stored}
    is_complete = recipe.crossval.fold or all(c.is_long or (c.audio, c.start, c.channel) in used for c in corpus)
    if stored and is_complete and held[COMMAND] == "train":
        run.write_identity(identity)


def _is_whole(row: Row, clip: Clip) -> bool:
    distance = max(abs(float(row["start"]) - clip.start), abs(float(row["end"]) - clip.end))
    return distance < SAME_TIME and _has_channel(row, clip)


def _is_part(row: Row, clip: Clip) -> bool:
    inside = clip.start - SAME_TIME < float(row["start"]) and float(row["end"]) < clip.end + SAME_TIME
    return inside and _has_channel(row, clip) and "".join(row["text"].split()) in "".join(clip.text.split())


def _has_channel(row: Row, clip: Clip) -> bool:
    return clip.channel is None or row.get("channel") == str(clip.channel)


def _cut(row: Row, recording: Clip) -> Clip:
    text, start, end = row["text"], float(row["start"]), float(row["end"])
    sentences = parse_sentences(row["sentence_times"], text, start, end)
    return replace(recording.part(start, end), text=text, sentences=sentences)
