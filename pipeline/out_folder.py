"""The folder that `transcribe --out` writes. No file is overwritten, and a command that was stopped goes on."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import refuse
from ..core.files import remove_drafts, write_text, writing

MARK = ".whisper-adapt-unfinished"  # holds a hash of the command that is writing, or was stopped


def claim_targets(out: Path, targets: Sequence[Path], command: str) -> list[bool]:
    """Return whether each target has yet to be written. Refuse any that another command wrote."""
    resumed = (out / MARK).is_file() and (out / MARK).read_bytes() == command.encode()
    counts = Counter(str(target).casefold() for target in targets)
    problems = [f"{target} exists" for target in targets if target.exists() and not resumed]
    problems += [f"{name} would be written twice" for name, count in counts.items() if count > 1]
    refuse("No file is overwritten. Give another --out, or fewer recordings:", problems)
    with writing(out, "Give another --out."):
        out.mkdir(parents=True, exist_ok=True)
    for folder in {target.parent for target in targets} if resumed else ():
        remove_drafts(folder)
    write_text(out / MARK, command)
    return [not target.exists() for target in targets]


def release(out: Path) -> None:
    (out / MARK).unlink(missing_ok=True)
