"""`compare`: finished runs in one table."""

from collections.abc import Sequence
from pathlib import Path

from ..core.errors import UserError
from ..core.files import digest, file_digest
from ..experiment.comparison import ComparedRun, read_entries, write_comparison
from ..experiment.run_folder import COMMAND, RUNS, RunFolder


def compare(runs: Sequence[Path | str], out: Path | None = None) -> Path:
    """Write the tables of a sweep for runs that were scored on the same clips, and return their folder."""
    folders = [RunFolder(path) for path in dict.fromkeys(Path(run).expanduser().resolve() for run in runs)]
    for run in folders:
        if not (run.results.is_file() and run.read_results() and run.recipe.is_file() and run.predictions.is_file()):
            raise UserError(f"{run.path} is not a finished run with its private/predictions.csv.")
    if len(folders) < 2:
        raise UserError("Give two runs or more.")
    identity = {COMMAND: "compare", "the runs": digest([file_digest(run.results) for run in folders])}
    folder = RunFolder(out or RUNS / f"compare-{digest(identity)[:8]}")
    compared = [ComparedRun(run, run.read_recipe()) for run in folders]
    read_entries(compared)  # refuses runs that do not match, before there is a folder
    with folder.claim(None, identity):
        write_comparison(compared, folder)
    return folder.path
