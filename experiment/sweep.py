"""A sweep: a run for each combination of some settings, and the best of them on validation."""

import re
import shutil
from collections.abc import Mapping, Sequence
from operator import attrgetter
from pathlib import Path

from ..core.errors import BadExport, Diverged, StoppedEarly, UserError
from ..core.files import atomic, copy_file, digest, remove_drafts, write_text
from ..core.progress import note
from ..data_prep.corpus import corpus_digest
from ..eval.validation import ValidationSet
from ..recipes.grid import Grid
from .comparison import ComparedRun, describe_runs, write_comparison
from .corpus import CorpusLoader
from .ctc_settings import uses_ctc
from .identity import loading_digest
from .job import Job, plan_job, resolve_start
from .run import run_job
from .run_folder import COMMAND, VARIES, RunFolder

MIN_GAP = 0.02  # a run is never given up while it is within this of the best


def run_sweep(grid: Grid) -> Path:
    """Do the grid's runs that are still missing, compare all of them, and return the sweep's folder."""
    recipes = [*map(resolve_start, grid.recipes)]
    # The first recipe's loader serves all, unless a later one has Whisper, whose limits must then hold for all.
    loaders = {loading_digest(recipe): CorpusLoader(recipe) for recipe in sorted(recipes, key=uses_ctc)[::-1]}
    jobs = [plan_job(recipe, loaders[loading_digest(recipe)]) for recipe in recipes]
    jobs = list({digest(job.identity): job for job in jobs}.values())
    first, identities = jobs[0].recipe, [job.identity for job in jobs]
    identity = {key: own if all(i[key] == own for i in identities) else VARIES for key, own in identities[0].items()}
    identity |= {COMMAND: "sweep"}
    folder = RunFolder.choose(first, f"{first.name}-sweep", identity)
    folder.check(identity)

    labels = [", ".join(filter(None, parts)) for parts in describe_runs([job.recipe for job in jobs])]
    runs = [_run_folder(folder, job.identity, label) for job, label in zip(jobs, labels, strict=True)]
    if missing := [place for place, run in enumerate(runs) if not (run.results.exists() or run.diverged.exists())]:
        jobs[missing[0]] = jobs[missing[0]].with_device_checked()
        _check_comparable(jobs, grid.keys)

    with folder.claim(None, identity):
        remove_drafts(folder.path / "runs")
        compared = []
        for number, (job, run, label) in enumerate(zip(jobs, runs, labels, strict=True), 1):
            note(f"Run {number} of {len(jobs)}: {label}")
            status = _run(job, run, _ceilings(job, jobs, runs))
            compared.append(ComparedRun(run, job.recipe, status))
        if not any(one.status == "finished" for one in compared):
            raise UserError("No run finished. Try lower values of train.lr.")
        winner = write_comparison(compared, folder)
        assert winner, "the runs share their validation clips"
        _copy_winner(winner, folder)
    return folder.path


def _run_folder(sweep: RunFolder, identity: Mapping[str, object], label: str) -> RunFolder:
    """Find a run's folder by its identity, as its label may change when the sweep grows."""
    runs, ending = sweep.path / "runs", f"-{digest(identity)[:8]}"
    return RunFolder(next(runs.glob(f"*{ending}"), runs / (re.sub(r"[^\w.-]+", "_", label)[:80] + ending)))


def _check_comparable(jobs: Sequence[Job], keys: Sequence[str]) -> None:
    corpora = ((job.recipe, job.split_and_cut()) for job in jobs)
    sets = {(ValidationSet.for_training(r, c).fingerprint, corpus_digest(c.split(r.eval.split))) for r, c in corpora}
    if len(sets) > 1:
        raise UserError(
            f"The values of {' and '.join(keys)} change the validation or test clips, or how they are scored, so the "
            "runs could not be compared. Give every corpus the same such rows, or train the runs one by one."
        )


def _run(job: Job, run: RunFolder, ceilings: Sequence[float]) -> str:
    try:
        if run.diverged.exists() and not run.results.exists():
            raise Diverged(run.diverged.read_text(encoding="utf-8"))
        run_job(job, run, ceilings)
    except Diverged as error:
        write_text(run.diverged, str(error))
        note(str(error))
        return "diverged"
    except BadExport as error:  # int8 can wreck a model that a high rate has already damaged
        note(str(error))
        return "not exported"
    except StoppedEarly as error:
        note(f"Far behind another run, it was {error}. Without sweep.stop_ratio, it goes on.")
        return "stopped"
    return "finished"


def _ceilings(job: Job, jobs: Sequence[Job], runs: Sequence[RunFolder]) -> list[float]:
    """Return the early-stopping limit for each epoch, from the finished runs with the same model and epoch count."""
    if (ratio := job.recipe.sweep.stop_ratio) is None:
        return []
    kind = attrgetter("recipe.model", "recipe.train.epochs", "is_ctc")
    peers = [run for other, run in zip(jobs, runs, strict=True) if kind(other) == kind(job) and run.results.exists()]
    curves = [run.read_results()["validation"]["epochs"] for run in peers]
    return [max(ratio * min(rates), min(rates) + MIN_GAP) for rates in zip(*curves, strict=True)]


def _copy_winner(winner: RunFolder, sweep: RunFolder) -> None:
    """Copy the winner to best/. What was added to an earlier winner's copy goes to that run's own folder."""
    best = RunFolder(sweep.path / "best")
    if best.identity.is_file():
        earlier = _run_folder(sweep, best.read_identity(), "earlier-best")
        if earlier.path == winner.path:
            return
        shutil.copytree(best.path, earlier.path, dirs_exist_ok=True, copy_function=_copy_if_missing)
    with atomic(best.path) as draft:
        shutil.copytree(winner.path, draft)


def _copy_if_missing(source: str, target: str) -> None:
    if not Path(target).exists():
        copy_file(source, target)
