"""`compare`: finished runs in one table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..convert.checkpoints import SIZES
from ..convert.models import public_name
from ..core.errors import UserError
from ..core.files import digest, file_digest, write_json
from ..eval.comparison import Entry, build_comparison
from ..eval.report.pages import write_comparison_files
from ..eval.scoring import Scorer
from ..experiment.identity import INCIDENTAL
from ..experiment.run_folder import COMMAND, RUNS, RunFolder
from ..recipes.loader import flatten
from ..recipes.schema import Recipe
from .score import clean_hypotheses, read_systems

# Their values may name a client or a speaker, and a comparison is safe to pass on.
PRIVATE = ("data.exclude_speakers", "data.speaker_labels", "data.columns", "normalize.")
SHORT_NAMES = {name: size for size, name in SIZES.items()}


@dataclass(frozen=True)
class Contender:
    run: RunFolder
    recipe: Recipe
    status: str = "finished"  # or diverged, stopped, or not exported


def compare(runs: Sequence[Path | str], out: Path | None = None) -> Path:
    """Write the tables of a sweep for runs that were scored on the same clips, and return their folder."""
    folders = [RunFolder(path) for path in dict.fromkeys(Path(run).expanduser().resolve() for run in runs)]
    for run in folders:
        if not (run.is_finished() and run.recipe.is_file() and run.predictions.is_file()):
            raise UserError(f"{run.path} is not a finished run with its private/predictions.csv.")
    if len(folders) < 2:
        raise UserError("Give two runs or more.")
    identity = {COMMAND: "compare", "the runs": digest([file_digest(run.results) for run in folders])}
    folder = RunFolder(out or RUNS / f"compare-{digest(identity)[:8]}")
    contenders = [Contender(run, run.read_recipe()) for run in folders]
    _entries(contenders)  # refuses runs that do not match, before there is a folder
    with folder.claim(None, identity):
        write_comparison(contenders, folder)
    return folder.path


def write_comparison(contenders: Sequence[Contender], folder: RunFolder) -> RunFolder | None:
    """Returns the best run on validation, unless the runs were not all validated alike."""
    scorer, entries = _entries(contenders)
    first = next(contender.recipe for contender in contenders if contender.status == "finished")
    results = build_comparison(scorer, entries, first.eval.normalizer)
    write_json(
        folder.private / "runs.json", {e.name: str(c.run.path) for e, c in zip(entries, contenders, strict=True)}
    )
    write_comparison_files(folder.path, results)
    write_json(folder.results, results)
    return next((c.run for c, entry in zip(contenders, entries, strict=True) if entry.name == results["best"]), None)


def describe(recipes: Sequence[Recipe]) -> list[tuple[str, str, str]]:
    """For each recipe: its model, and where the recipes differ in them, its rate and its other settings."""
    tables = [flatten(recipe.model_dump(mode="json")) for recipe in recipes]
    values = {key: list(dict.fromkeys(str(table[key]) for table in tables)) for key in tables[0]}
    varying = [key for key in values if len(values[key]) > 1 and key not in (*INCIDENTAL, "name", "model", "train.lr")]

    def shown(key: str, value: object) -> str:
        if key.startswith(PRIVATE) or any(mark in str(value) for mark in "/\\"):
            return f"{key} no. {values[key].index(str(value)) + 1}"
        return f"{key} {' '.join(map(str, value)) if isinstance(value, list) else value}"

    names: dict[str, str] = {}
    for model in values["model"]:
        name = SHORT_NAMES.get(model) or public_name(model)
        names[model] = f"{name} no. {len(names) + 1}" if name in names.values() else name
    described, seen = [], Counter[tuple[str, ...]]()
    for recipe, table in zip(recipes, tables, strict=True):
        rate = f"lr {recipe.train.lr:g}" if recipe.train.lr and len(values["train.lr"]) > 1 else ""
        others = [shown(key, table[key]) for key in varying]
        seen[twin := (recipe.model, rate, *others)] += 1
        others += [f"run {seen[twin]}"] if seen[twin] > 1 else []
        described.append((names[recipe.model], rate, ", ".join(others)))
    return described


def _entries(contenders: Sequence[Contender]) -> tuple[Scorer, list[Entry]]:
    """All are scored afresh from their predictions, under the first one's rules."""
    scorer: Scorer | None = None
    entries = []
    for contender, (model, rate, others) in zip(contenders, describe([c.recipe for c in contenders]), strict=True):
        run, recipe = contender.run, contender.recipe
        heard, validation = {}, {}
        if contender.status == "finished":
            clips, systems = read_systems(run.predictions, "en")
            scorer = scorer or Scorer(clips, recipe.normalize.rules())
            if [(c.text, c.start, c.end) for c in clips] != [(c.text, c.start, c.end) for c in scorer.clips]:
                raise UserError(
                    f"{run.path} was scored on other clips than the first run. Score each on one corpus with "
                    "`whisper-adapt evaluate`, and compare those folders."
                )
            heard = clean_hypotheses(systems)
            if "tuned" not in heard:
                raise UserError(f"{run.path} holds no tuned model's scores.")
            validation = run.read_results().get("validation", {})
        best = validation["rate"] if validation else None
        setting = ", ".join(filter(None, [rate, others])) or "tuned"
        entries.append(
            Entry(model, setting, recipe.train.lr, others, contender.status, best, validation.get("yardstick"), heard)
        )
    assert scorer
    return scorer, entries
