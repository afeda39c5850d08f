"""The files of a folder of drafts: a table, a page, and projects for ELAN and Label Studio."""

import json
import mimetypes
import os
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from jinja2 import FileSystemLoader

from ...core.audio import to_mp3
from ...core.files import digest, write_text
from ...core.hardware import cores
from ...core.progress import parallel_map
from ...core.tables import Row, write_table
from ...data_prep.clip import LABEL_COLUMN, UNCHECKED, Clip
from ...data_prep.layouts.elan import COLUMN_TIERS
from ...data_prep.layouts.published.label_studio import SOURCE
from ...data_prep.prepared import describe, with_own_audio
from ...data_prep.unchecked import DRAFT
from ...eval.report.environment import TEMPLATES, data_uri
from ..pseudo_labels import PseudoLabel

DOUBTFUL = 0.7  # the confidence below which a word is marked

_TEMPLATES = TEMPLATES.overlay(loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True)


def write_drafts(folder: Path, drafts: Sequence[PseudoLabel], minutes: float) -> int:
    """Write all files. The page and Label Studio get the first `minutes`; the number of those clips is returned."""
    starts = accumulate((draft.clip.seconds for draft in drafts[:-1]), initial=0.0)
    offered = drafts[: sum(start < 60 * minutes for start in starts)]
    sounds = parallel_map("Encoding audio", lambda draft: to_mp3(draft.clip.read()), offered, cores())
    rows = [*map(_row, with_own_audio([draft.clip for draft in drafts], folder / "audio"), drafts, strict=True)]
    header = dict.fromkeys(name for row in rows for name in row)
    rows = [{name: row.get(name, "") for name in header} for row in rows]
    write_text(folder / ".gitignore", "# Transcripts and audio.\n*\n")
    write_table(folder / "drafts.csv", rows)
    _write_page(folder / "correct.html", rows, offered, sounds)
    _write_elan(folder / "elan", rows)
    _write_label_studio(folder / "label-studio", rows, sounds)
    return len(offered)


def _row(clip: Clip, draft: PseudoLabel) -> Row:
    """It names no recording where that is only a file, so that splits go by the file's content."""
    place = {name: str(cell) for name, cell in describe(clip).items()}
    place |= {"recording": ""} if clip.named_by_file else {}
    place |= {name: cell for name, cell in clip.columns.items() if name == LABEL_COLUMN}  # so that they can withdraw
    figures = {name: f"{figure:.3f}" for name, figure in draft.certainty._asdict().items()}
    return {**place, "text": clip.text, **UNCHECKED, DRAFT: clip.text, **figures}


def _write_page(path: Path, rows: Sequence[Row], offered: Sequence[PseudoLabel], sounds: Sequence[bytes]) -> None:
    clips = []
    for draft, sound in zip(offered, sounds, strict=True):
        words = (word for segment in draft.segments for word in segment.words)
        marked = [{"text": w.text, "start": w.start, "doubtful": (w.confidence or 0) < DOUBTFUL} for w in words]
        clips.append({"name": draft.clip.audio.name, "words": marked, "sound": data_uri("audio/mpeg", sound)})
    drafts = {"key": digest(rows), "rows": rows, "header": [*rows[0]], "clips": clips}
    write_text(path, _TEMPLATES.get_template("correct.html").render(drafts=drafts))


def _write_elan(folder: Path, rows: Sequence[Row]) -> None:
    """A file for each recording, with a tier for each speaker and channel, as annotations of one may not overlap."""
    recordings: defaultdict[Path, defaultdict[tuple[str, str], list[tuple[int, Row]]]]
    recordings = defaultdict(lambda: defaultdict(list))
    for number, row in enumerate(sorted(rows, key=lambda row: float(row["start"])), 1):
        recordings[Path(row["file_name"])][row["speaker"], row.get("channel", "")].append((number, row))
    names, filled = set[str](), {name for row in rows for name, cell in row.items() if cell}
    columns = [name for name in COLUMN_TIERS if name == DRAFT or name in filled]
    template, date = _TEMPLATES.get_template("drafts.eaf"), datetime.now(UTC).isoformat(timespec="seconds")
    for audio, tiers in recordings.items():
        name = f"{audio.stem}-{digest(str(audio))[:6]}" if audio.stem.casefold() in names else audio.stem
        names.add(name.casefold())
        # Across Windows' drives there is no relative path.
        relative = Path(os.path.relpath(audio, folder)) if audio.drive == folder.drive else Path(audio.name)
        url = f"file:///{audio.as_posix().lstrip('/')}"  # ELAN's URLs are not escaped
        media = {"url": url, "relative": relative.as_posix(), "type": mimetypes.guess_file_type(audio)[0]}
        document = template.render(media=media, tiers=tiers, columns=columns, date=date)
        write_text(folder / f"{name}.eaf", document)


def _write_label_studio(folder: Path, rows: Sequence[Row], sounds: Sequence[bytes]) -> None:
    """Each task plays a copy of its clip, and names the stretch of the original that its transcript belongs to."""
    (folder / "audio").mkdir(parents=True)
    tasks = []
    for number, (row, sound) in enumerate(zip(rows, sounds, strict=False), 1):
        (folder / (name := f"audio/{number:05}.mp3")).write_bytes(sound)
        data = {"audio": f"/data/local-files/?d={name}", "speaker": row["speaker"], "language": row["language"]}
        data |= {field: row[column] for field, column in SOURCE.items() if row.get(column)}
        text = {"from_name": "transcription", "to_name": "audio", "type": "textarea", "value": {"text": [row["text"]]}}
        prediction = {"model_version": "draft", "score": float(row["confidence"]), "result": [text]}
        tasks.append({"data": data, "predictions": [prediction]})
    write_text(folder / "tasks.json", json.dumps(tasks, ensure_ascii=False, indent=1))
    write_text(folder / "interface.xml", _TEMPLATES.get_template("interface.xml").render())
