"""`sweep`: a run for each combination of some settings, and the best of them on validation."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.errors import BadExport, Diverged, StoppedEarly, UserError
from ..core.files import atomic, digest, remove_drafts, write_text
from ..core.progress import note
from ..data_prep.corpus import corpus_digest
from ..experiment.corpus import CorpusLoader
from ..experiment.identity import loading_digest
from ..experiment.job import Job, plan_job, settle
from ..experiment.run_folder import COMMAND, VARIES, RunFolder
from ..recipes.grid import load_grid
from ..train.finetune import try_device
from ..train.processes import Tune, lead
from .compare import Contender, describe, write_comparison
from .train import run_job

SLACK = 0.02  # a run is never given up while it is within this of the best


def sweep(*settings: str) -> Path | None:
    """Cross the keys that were given lists, and return the sweep's folder; None in all processes but the main one.

    Run again, also with more values, it does only what is missing.
    """
    return lead(lambda tune: _sweep(settings, tune))


def _sweep(settings: Sequence[str], tune: Tune) -> Path:
    grid = load_grid(settings)
    if len(grid.recipes) < 2:
        raise UserError("A sweep needs a key with several values, such as train.lr=1e-4,3e-4,1e-3.")
    loaders: dict[str, CorpusLoader] = {}
    recipes = map(settle, grid.recipes)
    jobs = [plan_job(recipe, loaders.setdefault(loading_digest(recipe), CorpusLoader(recipe))) for recipe in recipes]
    jobs = list({digest(job.identity): job for job in jobs}.values())
    first, identities = jobs[0].recipe, [job.identity for job in jobs]
    identity = {
        key: value if all(one[key] == value for one in identities) else VARIES for key, value in identities[0].items()
    }
    identity |= {COMMAND: "sweep"}
    folder = RunFolder.choose(first, f"{first.name}-sweep", identity)
    folder.check(identity)

    labels = [", ".join(filter(None, parts)) for parts in describe([job.recipe for job in jobs])]
    runs = [_place(folder, job.identity, label) for job, label in zip(jobs, labels, strict=True)]
    if missing := [place for place, run in enumerate(runs) if not (run.results.exists() or run.diverged.exists())]:
        if not (job := jobs[missing[0]]).tried:
            try_device(job.recipe, job.checkpoint, job.start)
            jobs[missing[0]] = replace(job, tried=True)
        _check_comparable(jobs, grid.keys)

    with folder.claim(None, identity):
        remove_drafts(folder.path / "runs")
        contenders = []
        for number, (job, run, label) in enumerate(zip(jobs, runs, labels, strict=True), 1):
            note(f"Run {number} of {len(jobs)}: {label}")
            status = _run(job, run, tune, _ceilings(job, jobs, runs))
            contenders.append(Contender(run, job.recipe, status))
        if not any(contender.status == "finished" for contender in contenders):
            raise UserError("No run finished. Try lower values of train.lr.")
        winner = write_comparison(contenders, folder)
        assert winner, "the runs share their validation clips"
        _crown(winner, folder)
    return folder.path


def _place(sweep: RunFolder, identity: Mapping[str, object], label: str) -> RunFolder:
    """A run keeps its folder when the sweep grows, though its label may not."""
    runs, ending = sweep.path / "runs", f"-{digest(identity)[:8]}"
    return RunFolder(next(runs.glob(f"*{ending}"), runs / (re.sub(r"[^\w.-]+", "_", label)[:80] + ending)))


def _check_comparable(jobs: Sequence[Job], keys: Sequence[str]) -> None:
    if len({(job.yardstick.fingerprint, corpus_digest(job.split(job.recipe.eval.split))) for job in jobs}) > 1:
        raise UserError(
            f"The values of {' and '.join(keys)} change the validation or test clips, or how they are scored, so the "
            "runs could not be compared. Give every corpus the same such rows, or train the runs one by one."
        )


def _run(job: Job, run: RunFolder, tune: Tune, ceilings: Sequence[float]) -> str:
    try:
        if run.diverged.exists() and not run.results.exists():
            raise Diverged(run.diverged.read_text(encoding="utf-8"))
        run_job(job, run, tune, ceilings)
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
    """From the finished runs of the same model and length, as a larger model or a shorter schedule starts faster."""
    if (ratio := job.recipe.sweep.stop_ratio) is None:
        return []
    curves = [
        run.read_results()["validation"]["epochs"]
        for other, run in zip(jobs, runs, strict=True)
        if run.results.exists()
        and (other.recipe.model, other.recipe.train.epochs) == (job.recipe.model, job.recipe.train.epochs)
    ]
    return [max(ratio * min(rates), min(rates) + SLACK) for rates in zip(*curves, strict=True)]


def _crown(winner: RunFolder, sweep: RunFolder) -> None:
    """Copy the winner to best/. What was added to an earlier winner's copy goes to that run's own folder."""
    best = RunFolder(sweep.path / "best")
    if best.stamp.is_file():
        earlier = _place(sweep, best.read_identity(), "earlier-best")
        if earlier == winner:
            return
        shutil.copytree(best.path, earlier.path, dirs_exist_ok=True, copy_function=_copy_if_missing)
    with atomic(best.path) as draft:
        shutil.copytree(winner.path, draft)


def _copy_if_missing(source: str, target: str) -> None:
    if not Path(target).exists():
        with atomic(Path(target)) as draft:
            shutil.copy2(source, draft)
