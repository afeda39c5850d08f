"""Comparing runs that were scored on the same clips."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..convert.checkpoints import SIZES, public_name
from ..core.errors import UserError
from ..core.files import write_json
from ..eval.comparison import Entry, build_comparison
from ..eval.predictions import clean_hypotheses, read_systems
from ..eval.report.pages import write_comparison_files
from ..eval.schema import TUNED, Results
from ..eval.scoring import Scorer
from ..eval.selection import Candidate
from ..recipes.loader import flatten
from ..recipes.schema import Recipe
from .identity import INCIDENTAL
from .run_folder import RunFolder

# Their values may name a client or a speaker, and a comparison is safe to pass on.
PRIVATE = ("data.exclude_speakers", "data.speaker_labels", "data.columns", "normalize.")
SHORT_NAMES = {name: size for size, name in SIZES.items()}


@dataclass(frozen=True)
class ComparedRun:
    run: RunFolder
    recipe: Recipe
    status: str = "finished"  # or diverged, stopped, or not exported


def write_comparison(compared: Sequence[ComparedRun], folder: RunFolder) -> RunFolder | None:
    """Write the comparison's files. Return the best run on validation, or None if they were validated apart."""
    scorer, entries = read_entries(compared)
    first = next(one.recipe for one in compared if one.status == "finished")
    results = build_comparison(scorer, entries, first.eval.normalizer)
    write_json(folder.private / "runs.json", {e.name: str(c.run.path) for e, c in zip(entries, compared, strict=True)})
    write_comparison_files(folder.path, results)
    write_json(folder.results, results)
    return next((c.run for c, entry in zip(compared, entries, strict=True) if entry.name == results["best"]), None)


def describe_runs(recipes: Sequence[Recipe]) -> list[tuple[str, str, str]]:
    """Label each recipe with its model, and with its learning rate and other settings where the recipes differ."""
    tables = [flatten(recipe.model_dump(mode="json")) for recipe in recipes]
    # The default rate comes with the adaptive schedule, which is linear too. It is named beside the rate.
    is_adaptive = [recipe.train.schedule == "adaptive" for recipe in recipes]
    tables = [
        table | {"train.schedule": "linear"} if own else table for table, own in zip(tables, is_adaptive, strict=True)
    ]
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
    has_rates = len(values["train.lr"]) > 1 or len(set(is_adaptive)) > 1
    described, count = [], Counter[tuple[str, ...]]()
    for recipe, table in zip(recipes, tables, strict=True):
        rate = f"lr {recipe.train.lr:g}" if recipe.train.lr and has_rates else ""
        rate += " adaptive" if rate and recipe.train.schedule == "adaptive" else ""
        others = [shown(key, table[key]) for key in varying]
        count[twin := (recipe.model, rate, *others)] += 1
        others += [f"run {count[twin]}"] if count[twin] > 1 else []
        described.append((names[recipe.model], rate, ", ".join(others)))
    return described


def read_entries(compared: Sequence[ComparedRun]) -> tuple[Scorer, list[Entry]]:
    """Read the runs' predictions, to be scored afresh under the first run's normalizer rules."""
    scorer: Scorer | None = None
    entries = []
    for one, (model, rate, others) in zip(compared, describe_runs([c.recipe for c in compared]), strict=True):
        run, recipe = one.run, one.recipe
        hypotheses, results = {}, Results()
        if one.status == "finished":
            clips, systems = read_systems(run.predictions, "en")
            scorer = scorer or Scorer(clips, recipe.normalize.rules())
            if [(c.text, c.start, c.end) for c in clips] != [(c.text, c.start, c.end) for c in scorer.clips]:
                advice = "Score each on one corpus with `whisper-adapt evaluate`, and compare those folders."
                raise UserError(f"{run.path} was scored on other clips than the first run. {advice}")
            hypotheses = clean_hypotheses(systems)
            if TUNED not in hypotheses:
                raise UserError(f"{run.path} holds no tuned model's scores.")
            results = run.read_results()
        validation = results.get("validation", {})
        candidate = _candidate(one, results) if validation else None
        setting = ", ".join(filter(None, [rate, others])) or TUNED
        described = model, setting, recipe.train.lr, recipe.data.share, others
        entries.append(Entry(*described, one.status, candidate, validation.get("yardstick"), hypotheses))
    assert scorer
    return scorer, entries


def _candidate(compared: ComparedRun, results: Results) -> Candidate:
    recipe, validation = compared.recipe, results["validation"]
    curve = validation.get("ordinary_epochs")
    return Candidate(
        rate=validation["rate"],
        ordinary=curve[validation["best_epoch"] - 1] if curve else None,
        counts=compared.run.read_validation_counts(),
        family=(recipe.model, recipe.train.method, recipe.ctc, recipe.data.share),
        intensity=results["train"].get("summed_lr", 0.0),
    )
