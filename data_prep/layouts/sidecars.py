"""Audio or video beside a transcript of the same name."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ...core.audio import MEDIA_SUFFIXES
from ...core.detection import DETECTABLE
from ...core.errors import UserError
from ..clip import SPLIT_NAMES
from ..problems import Problem
from .elan import linked_recording
from .source import SourceRow, SourceRows
from .transcripts import SUFFIXES, is_transcript, read_transcript
from .unused import NOTES

# What programs and people add to a recording's name, for that of its transcript.
TAG = re.compile(r"[._ -]+(transcript(ion)?|transkript|captions?|subtitles?|subs|cc|sdh)$")

Key = tuple[Path, str]  # a folder, and a recording's name without its suffix
Pair = tuple[list[Path], list[Path]]  # recordings and transcripts, best first


def has_pairs(folder: Path) -> bool:
    return any(map(all, _pairs(folder.rglob("[!.~]*"))))


def has_recording(transcript: Path) -> bool:
    return all(_pair_of(transcript))


def rows(folder: Path, only: Path | None = None) -> SourceRows:
    """The pairs in a folder and below it; or only the pair that one file belongs to."""
    for recordings, transcripts in [_pair_of(only)] if only else _pairs(folder.rglob("[!.~]*")):
        if not transcripts:
            yield Problem(str(recordings[0]), "no transcript", "has no transcript of the same name, so it is not used")
        elif not recordings:
            if not NOTES.fullmatch(transcripts[0].name):
                yield Problem(str(transcripts[0]), "no audio", "has no recording of the same name, so it is not used")
        else:
            audio, transcript = (only if only in files else files[0] for files in (recordings, transcripts))
            assert audio and transcript
            yield from _pair_rows(folder, audio, transcript, transcripts)


def _pair_rows(folder: Path, audio: Path, transcript: Path, transcripts: list[Path]) -> SourceRows:
    place = Path(os.path.relpath(audio, folder))
    split = next((part for part in place.parent.parts if part.lower() in SPLIT_NAMES), "")
    shared = {"audio": place.as_posix(), "language": _language(transcript), "split": split}
    try:
        if len(languages := {_language(other) for other in transcripts} - {""}) > 1:
            raise UserError(f"there are transcripts in {', '.join(sorted(languages))}; keep the one that is spoken")
        if not (held := read_transcript(transcript)):
            yield Problem(str(audio), "no transcript", f"has no text in {transcript.name} yet, so it is not used")
        for found in held:
            yield (
                SourceRow(folder, f"{transcript}:{found[0]}", shared | found[1]) if isinstance(found, tuple) else found
            )
    except UserError as error:
        yield Problem(str(transcript), "unreadable transcript", str(error), broken=True)


def _language(transcript: Path) -> str:
    """From a name like talk.de.srt or talk.en-US.vtt."""
    tag = Path(transcript.stem).suffix[1:]
    return tag if transcript.suffix.lower() in (".srt", ".vtt") and tag.partition("-")[0] in DETECTABLE else ""


def _pair_of(file: Path) -> Pair:
    return next((pair for pair in _pairs(file.parent.iterdir()) if file in pair[0] + pair[1]), ([], [file]))


def _pairs(paths: Iterable[Path]) -> list[Pair]:
    order = {suffix: place for place, suffix in enumerate((*MEDIA_SUFFIXES, *SUFFIXES))}
    pairs: defaultdict[Key, Pair] = defaultdict(lambda: ([], []))
    known = (path for path in paths if path.suffix.lower() in MEDIA_SUFFIXES or is_transcript(path))
    # The recordings come first, so that a transcript can look for its own.
    for path in sorted(known, key=lambda one: (order[one.suffix.lower()], one)):
        key = folder, name = _key(path)
        if path.suffix.lower() in MEDIA_SUFFIXES:
            pairs[key][0].append(path)
            continue
        bare = Path(name).stem if _language(path) or Path(name).suffix in MEDIA_SUFFIXES else name
        names = name, bare, TAG.sub("", bare)
        key = folder, next((one for one in names if pairs.get((folder, one), ([], []))[0]), bare)
        if not pairs.get(key, ([], []))[0] and path.suffix.lower() == ".eaf" and (linked := linked_recording(path)):
            recordings, _ = pairs[key := _key(linked := Path(os.path.normpath(linked)))]
            recordings += [] if recordings else [linked]
        pairs[key][1].append(path)
    return [pairs[key] for key in sorted(pairs)]


def _key(path: Path) -> Key:
    return path.parent, unicodedata.normalize("NFC", path.stem).casefold()
