"""The files in a corpus folder that no row uses. Each is named, so that no data is passed over in silence."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..problems import Problem

NOTES = re.compile(r"(readme|licen[sc]e|notes?|copying|credits?|changelog|citation)(\.\w+)?", re.IGNORECASE)
# What describes a corpus and holds none of its speech or transcripts.
HELPERS = re.compile(
    r"[.~].*|.*\.(md|png|jpe?g|gif|svg|py|sh|ya?ml|log|lock|arrow)|thumbs\.db|desktop\.ini|(problems|removed)\.csv"
    r"|(state|dataset_info|dataset_dict)\.json|wav\.scp|segments|(utt|spk|reco)2\w+|(feats|cmvn)\.scp|frame_shift"
    r"|(clip_durations|reported|(un)?validated_sentences)\.tsv|.*recordings.*\.jsonl\.gz",
    re.IGNORECASE,
)
OTHER_FOLDERS = {"recipe.yaml", "pyvenv.cfg", "CACHEDIR.TAG"}  # what marks a run, a virtual environment and a cache
LISTED = 10  # names in one message


def find_unused(folder: Path, used: Iterable[Path | str]) -> Iterator[Problem]:
    """A warning for each kind of file in each folder."""
    known = set(map(_identity, used))
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if parent != str(folder) and not OTHER_FOLDERS.isdisjoint(files):
            folders.clear()
            continue
        by_suffix = defaultdict(list)
        for name in sorted(files):
            if not (NOTES.fullmatch(name) or HELPERS.fullmatch(name)) and _identity(Path(parent, name)) not in known:
                by_suffix[Path(name).suffix.lower()].append(name)
        for first, *others in by_suffix.values():
            more = f" and {len(others) - LISTED} more" if len(others) > LISTED else ""
            message = f"no row uses it, nor {', '.join(others[:LISTED])}{more}" if others else "no row uses it"
            yield Problem(str(Path(parent, first)), "unused file", message)


def _identity(path: Path | str) -> tuple[int, int] | None:
    """The same for every spelling of a file's path."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None
