"""The folder that a command writes, and the rule that no run is overwritten."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from filelock import FileLock, Timeout

from ..core.errors import UserError
from ..core.files import digest, read_json, remove_drafts, write_json, write_text, writing
from ..core.progress import note
from ..core.tables import Columns, read_table, write_table
from ..data_prep.corpus import Corpus
from ..data_prep.prepared import CONTENT, write_corpus
from ..data_prep.problems import write_problems, write_removals
from ..eval.counts import Counts
from ..eval.schema import FORMAT, Results
from ..eval.statistics import Groups
from ..pipeline.manifest import verify_files
from ..recipes.loader import dump_recipe, load_recipe
from ..recipes.schema import Recipe

RUNS = Path("runs")
IGNORED = "# Transcripts, audio and names. git and the Hugging Face Hub leave them out.\nprivate/\n"
COMMAND = "the command"  # a key of every identity
PRECISION = "train.precision"  # a stopped run may go on in another, as on another GPU
VARIES = "(several)"  # in a sweep's identity, for a value that its runs do not share


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe = path / "recipe.yaml"
        self.adapter = path / "adapter"
        self.merged = path / "merged"  # the whole model, where no adapter can hold what was trained
        self.model = path / "model"
        self.report = path / "report.html"
        self.results = path / "results.json"  # written last: a run is finished when this exists
        self.private = private = path / "private"
        self.identity = private / "identity.json"
        self.splits = private / "splits.csv"  # whose speech the run used, and for what
        self.inherited = private / "earlier-splits.csv"  # the same for the runs that this one goes on from
        self.problems = private / "problems.csv"
        self.checkpoint = private / "checkpoint.pt"
        self.logs = private / "logs"
        self.training = private / "training.json"  # the training's results, written once the weights are saved
        self.validation = private / "validation.json"  # the export's errors on each validation clip
        self.diverged = private / "diverged.txt"  # tells a sweep not to try again
        self.predictions = private / "predictions.csv"

    @classmethod
    def choose(cls, recipe: Recipe, name: str, identity: Mapping[str, object]) -> Self:
        """Return `out`, or else a folder in runs/ that is named from the run's identity."""
        model = re.sub(r"[^\w.-]", "_", Path(recipe.model).name)
        return cls(recipe.out or RUNS / f"{name}-{model}-{digest(identity)[:8]}")

    @classmethod
    def around(cls, path: Path) -> Self | None:
        """Return the run at this path, or the run whose model/ it is."""
        runs = (cls(path), cls(path.parent))
        return next((run for run in runs if run.recipe.is_file() and path in (run.path, run.model)), None)

    @property
    def weights(self) -> Path:
        return self.merged if self.merged.is_dir() else self.adapter

    def holds(self, model: Path) -> bool:
        """Whether a model's folder is this run, its merged weights or one of its exports."""
        return model in (self.path, self.merged, self.model, *self.path.glob("model-*"))

    def read_results(self) -> Results:
        results = read_json(self.results, "Delete it, and run the command that made the folder again.")
        if results.get("format") != FORMAT:
            raise UserError(f"{self.results} was written by a later whisper-adapt. Upgrade this one.")
        return cast(Results, results)

    def finish(self, results: Results) -> None:
        """Write the report and the model cards, and then results.json."""
        from ..eval.report.cards import write_model_card
        from ..eval.report.pages import write_report  # matplotlib is slow to import

        write_report(self.report, results)
        if "train" in results:
            write_model_card(self.path, results)
            for part in filter(Path.is_dir, (self.model, self.weights)):
                write_model_card(part, results, part.name)
        write_json(self.results, results)

    def is_finished(self) -> bool:
        """Whether the folder has its results. If so, the user is told; damaged results are refused."""
        if self.results.exists() and self.read_results():
            note(f"{self.path} is already finished.")
        return self.results.exists()

    def read_identity(self) -> dict[str, Any]:
        return read_json(self.identity, "Give another out.") if self.identity.is_file() else {}

    def write_identity(self, identity: Mapping[str, object]) -> None:
        write_json(self.identity, identity)

    def read_recipe(self) -> Recipe:
        return load_recipe([f"recipe={self.recipe}"])

    def read_splits(self, *, inherited: bool = True) -> list[dict[str, str]]:
        """Return a row for each clip of this run and of those before it; none if private/ is missing."""
        columns = Columns({CONTENT: [CONTENT]}, [CONTENT])
        tables = (self.splits, self.inherited) if inherited else (self.splits,)
        return [row for table in tables if table.is_file() for _, row in read_table(table, columns)]

    def write_validation_counts(self, counts: Counts, groups: Groups) -> None:
        resampled = {"unit": groups.unit, "numbers": groups.numbers.tolist(), "speakers": groups.speakers}
        write_json(self.validation, {"counts": counts.table.tolist(), **resampled})

    def read_validation_counts(self) -> tuple[Counts, Groups] | None:
        if not self.validation.is_file():
            return None
        held = read_json(self.validation, "Delete it.")
        return Counts(np.array(held["counts"])), Groups(held["unit"], np.array(held["numbers"]), held["speakers"])

    def record_corpus(self, corpus: Corpus) -> None:
        write_problems(self.problems, corpus.problems)
        write_removals(self.private / "removed.csv", corpus.removals)
        write_corpus(self.splits, corpus.clips, hashed=True)

    def inherit_splits(self, earlier: RunFolder | None) -> None:
        if earlier and (rows := earlier.read_splits()):
            write_table(self.inherited, rows)

    def tuned(self) -> tuple[str, Path | None]:
        """Return the model and the adapter that together are the tuned weights. A full tuning has no adapter."""
        if not (self.recipe.is_file() and self.weights.is_dir()):
            raise UserError(f"{self.path} is not a run with tuned weights. If it stopped, run its command again.")
        verify_files(self.weights)
        return (str(self.merged.resolve()), None) if self.merged.is_dir() else (self.read_recipe().model, self.adapter)

    @contextmanager
    def claim(self, recipe: Recipe | None, identity: Mapping[str, object]) -> Iterator[None]:
        """Lock the folder for the block. It must be new, empty, or this same run's."""
        self.check(identity)
        try:
            with writing(self.path, "Give another out."):
                self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = FileLock(self.private / ".lock").acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another command is working in {self.path}. Wait for it, or give another out.") from None
        with lock:
            self.check(identity)
            remove_drafts(self.path)
            remove_drafts(self.private)
            if not self.identity.exists() or self.checkpoint.exists():
                self.write_identity(identity)
            if not (self.path / ".gitignore").exists():
                write_text(self.path / ".gitignore", IGNORED)
            if recipe and not self.recipe.exists():
                write_text(self.recipe, dump_recipe(recipe))
            yield

    def check(self, identity: Mapping[str, object]) -> None:
        """Refuse a folder that holds anything but this run."""
        advice = "Give another out, or leave out unset."
        if held := self.read_identity():
            free = [PRECISION] if self.checkpoint.exists() else []
            pairs = {key: (held.get(key), value) for key, value in identity.items() if key not in free}
            if changed := [key for key, (old, new) in pairs.items() if old != new and VARIES not in (old, new)]:
                changed = [COMMAND] if COMMAND in changed else changed
                advice += f" To go on with that run, give recipe={self.recipe}." if self.recipe.is_file() else ""
                raise UserError(f"{self.path} holds another run, which differs in: {', '.join(changed)}. {advice}")
        elif self.path.is_file() or {*self.path.glob("*"), *self.private.glob("[!.]*")} - {self.private}:
            raise UserError(f"{self.path} already holds other files. {advice}")


def empty_out(recipe: Recipe) -> Path:
    if (out := recipe.out) is None:
        raise UserError("Say where to write: out=FOLDER.")
    if out.is_file() or any(out.glob("*")):
        raise UserError(f"{out} already holds files, which may have been edited. Give another out.")
    return out
