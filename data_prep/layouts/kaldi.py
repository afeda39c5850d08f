"""Kaldi data folders."""

from pathlib import Path

from ...core.errors import UserError
from ...core.tables import read_lines
from ..problems import Problem
from .source import SourceRow, SourceRows

ABSENT = ("", "")


def rows(folder: Path) -> SourceRows:
    files, texts = _entries(folder / "wav.scp"), _entries(folder / "text")
    optional = (folder / name for name in ("segments", "utt2spk", "utt2lang"))
    segments, speakers, languages = (_entries(file) if file.is_file() else {} for file in optional)
    for key, (origin, _) in (segments or files).items():
        if key not in texts:
            yield Problem(origin, "no transcript", f"the file `text` has no line for {key}", broken=True)
    for key, (origin, text) in texts.items():
        stretch = segments.get(key, ABSENT)[1].split() if segments else [key, "", ""]
        if len(stretch) < 3:
            yield Problem(origin, "bad row", f"`segments` has no line '{key} RECORDING START END'", broken=True)
        elif stretch[0] not in files:
            yield Problem(origin, "missing audio", f"wav.scp has no line for {stretch[0]}", broken=True)
        elif (audio := files[stretch[0]][1]).endswith("|"):
            advice = "wav.scp gives a command for it, which is never run; write its audio to a file and name that"
            yield Problem(origin, "command", advice, broken=True)
        else:
            row = {"audio": audio, "text": text, "recording": stretch[0], "start": stretch[1]}
            row["end"] = "" if stretch[2] == "-1" else stretch[2]
            row["speaker"], row["language"] = (table.get(key, ABSENT)[1] for table in (speakers, languages))
            yield SourceRow(folder, origin, row)


def _entries(path: Path) -> dict[str, tuple[str, str]]:
    """Each id's file:line and value."""
    entries: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(read_lines(path), 1):
        if fields := line.split(maxsplit=1):
            if fields[0] in entries:
                raise UserError(f"{path}:{number} repeats the id {fields[0]}.")
            entries[fields[0]] = f"{path}:{number}", "".join(fields[1:]).strip()
    return entries
