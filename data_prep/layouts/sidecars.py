"""Audio or video beside a transcript of the same name."""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ...core.audio import MEDIA_SUFFIXES
from ...core.detection import DETECTABLE
from ...core.errors import UserError
from ...core.tables import Row, read_lines
from ..clip import SPLIT_NAMES
from ..problems import Problem
from .source import Source, Sources

SUFFIXES = (".textgrid", ".srt", ".vtt", ".txt", ".lab", ".docx")  # of two with one name, the first is used
NOTES = re.compile(r"readme|licen[sc]e|notes?|copying", re.IGNORECASE)
# Tiers that a forced aligner or a phonetician adds beside the utterances.
OTHER_TIERS = re.compile(r"(^|[\W_])(phon\w*|words?|syllables?|comments?|notes?|translation|gloss|mau|kan)$", re.I)

Key = tuple[Path, str]  # a folder, and a name without its suffix


def has_pairs(folder: Path) -> bool:
    return any(map(all, _pairs(folder.rglob("[!.~]*")).values()))


def has_recording(transcript: Path) -> bool:
    return all(_pairs(transcript.parent.iterdir())[_key(transcript)])


def rows(folder: Path, only: Path | None = None) -> Sources:
    """The pairs in a folder and below it; or only the pair that one file belongs to."""
    pairs = _pairs(folder.iterdir() if only else folder.rglob("[!.~]*"))
    for recordings, transcripts in [pairs[_key(only)]] if only else pairs.values():
        if not transcripts:
            yield Problem(str(recordings[0]), "no transcript", "has no transcript of the same name, so it is not used")
        elif not recordings:
            if not NOTES.fullmatch(transcripts[0].stem):
                yield Problem(str(transcripts[0]), "no audio", "has no recording of the same name, so it is not used")
        else:
            audio, transcript = (only if only in files else files[0] for files in (recordings, transcripts))
            assert audio and transcript
            yield from _pair_rows(folder, audio, transcript, transcripts)


def _pair_rows(folder: Path, audio: Path, transcript: Path, transcripts: list[Path]) -> Sources:
    place = audio.relative_to(folder)
    split = next((part for part in place.parent.parts if part.lower() in SPLIT_NAMES), "")
    shared = {"audio": place.as_posix(), "language": _language(transcript), "split": split}
    try:
        if len(languages := {_language(other) for other in transcripts} - {""}) > 1:
            raise UserError(f"there are transcripts in {', '.join(sorted(languages))}; keep the one that is spoken")
        yield from [Source(folder, f"{transcript}:{number}", shared | row) for number, row in _read(transcript)]
    except UserError as error:
        yield Problem(str(transcript), "unreadable transcript", str(error), broken=True)


def _language(transcript: Path) -> str:
    """From a name like talk.de.srt or talk.en-US.vtt."""
    tag = Path(transcript.stem).suffix[1:]
    return tag if transcript.suffix.lower() in (".srt", ".vtt") and tag.partition("-")[0] in DETECTABLE else ""


def _key(path: Path) -> Key:
    stem = path.stem
    if path.suffix.lower() in SUFFIXES and (_language(path) or Path(stem).suffix.lower() in MEDIA_SUFFIXES):
        stem = Path(stem).stem
    return path.parent, unicodedata.normalize("NFC", stem).casefold()


def _pairs(paths: Iterator[Path]) -> dict[Key, tuple[list[Path], list[Path]]]:
    """For each name, its recordings and its transcripts, best first."""
    order = {suffix: place for place, suffix in enumerate((*MEDIA_SUFFIXES, *SUFFIXES))}
    pairs: defaultdict[Key, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for path in sorted((p for p in paths if p.suffix.lower() in order), key=lambda p: (order[p.suffix.lower()], p)):
        pairs[_key(path)][path.suffix.lower() in SUFFIXES].append(path)
    return dict(sorted(pairs.items()))


def _read(path: Path) -> list[tuple[int, Row]]:
    suffix = path.suffix.lower()
    if suffix in (".txt", ".lab"):
        return [(1, {"text": "".join(read_lines(path))})]
    try:
        found = list(_docx(path) if suffix == ".docx" else _textgrid(path) if suffix == ".textgrid" else _cues(path))
    except UserError:
        raise
    except Exception as error:  # each parser has errors of its own
        raise UserError(f"cannot be read as {suffix} ({error})") from error
    if not found:
        raise UserError("holds no timed text")
    return list(enumerate(found, 1))


def _docx(path: Path) -> Iterator[Row]:
    import docx
    from docx.table import Table

    paragraphs = []
    for block in docx.Document(str(path)).iter_inner_content():
        if isinstance(block, Table):  # a time, a speaker and the text, side by side
            cells = ([cell.text.strip() for cell in row.cells if cell.text.strip()] for row in block.rows)
            paragraphs += [f"{row[-2].rstrip(':')}: {row[-1]}" if len(row) > 1 else row[0] for row in cells if row]
        else:
            paragraphs.append(block.text)
    yield {"text": "\n\n".join(paragraphs)}


def _cues(path: Path) -> Iterator[Row]:
    import pysubs2

    text = "".join(read_lines(path))
    # pysubs2 drops WebVTT's voices, and takes a cue's name or a comment for the end of the cue before.
    text = re.sub(r"<v(?:\.\S*)? ([^>]*)>", r"{voice:\1}", text)
    cues = (re.search(r"^.*-->(?s:.*)", block, re.MULTILINE) for block in re.split(r"\n\s*\n", text))
    text = "\n\n".join(re.sub(r"(-->\s*\S+).*", r"\1", cue[0]) for cue in cues if cue)
    for cue in pysubs2.SSAFile.from_string(text, path.suffix[1:].lower()):
        # A dash starts each speaker's line.
        spoken = re.sub(r"^\s*[-–]\s*(?=\D)", "", html.unescape(cue.plaintext), flags=re.MULTILINE)
        voices = ", ".join(re.findall(r"\{voice:([^}]*)\}", cue.text))
        if spoken.strip():
            yield {"text": spoken, "start": f"{cue.start / 1000}", "end": f"{cue.end / 1000}", "speaker_label": voices}


def _textgrid(path: Path) -> Iterator[Row]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    tiers = [tier for tier in parseTextgridStr("".join(read_lines(path)))["tiers"] if tier["class"] == "IntervalTier"]
    spoken = [tier for tier in tiers if not OTHER_TIERS.search(tier["name"])]
    if not spoken:  # only words: they are joined, and cut again like any long transcript
        for tier in (tier for tier in tiers if "word" in tier["name"].lower()):
            if words := [entry for entry in tier["entries"] if entry[2] not in ("sil", "sp")]:
                yield {"text": " ".join(word[2] for word in words), "start": str(words[0][0]), "end": str(words[-1][1])}
    for tier in spoken:
        for start, end, text in tier["entries"]:
            label = tier["name"] if len(spoken) > 1 else ""
            yield {"text": text, "start": str(start), "end": str(end), "speaker_label": label}
