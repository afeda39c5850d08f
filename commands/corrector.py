"""`corrector`: a corrector for a model that is already there, in a new folder with a copy of that model."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.errors import UserError
from ..core.files import atomic
from ..core.progress import note
from ..core.tokens import stand_ins_of
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip
from ..data_prep.prepared import write_corpus
from ..eval.leakage import LeakageFilter
from ..experiment.corpus import CorpusLoader
from ..experiment.evaluation import Evaluation
from ..experiment.identity import identify
from ..experiment.job import refuse_withdrawn
from ..experiment.run_folder import RunFolder
from ..pipeline.manifest import STAGE_FILES, Manifest, verify_files
from ..train.correctors.selection import Pairing
from .evaluate import find_models, inherit


def corrector(*settings: str) -> Path:
    """Train and export a corrector for `model=`, which is not tuned, and score the pair. Returns the folder.

    A run's recipe gives the defaults.
    """
    recipe, run, exclusions = inherit(settings)
    if recipe.corrector.mode == "none":
        raise UserError("Say what the corrector does: corrector.mode=term, transcript or ngram.")
    if not exclusions:
        refuse_withdrawn(recipe.changed("train", start_from=None))
    pairing, loader = Pairing(recipe), CorpusLoader(recipe, inherited_exclusions=exclusions)
    corpus = loader.usable()
    assessment = Evaluation(recipe, corpus.clips, loader)
    recipe = recipe.model_copy(update={"model": loader.model})
    models, name = find_models(recipe, run)
    role, source = list(models.items())[-1]

    corpus = loader.cut(corpus)
    seen = LeakageFilter(run.read_splits() if run else [], recipe.eval.split)
    scored = seen.fresh([clip for clip in corpus.clips if clip.split == recipe.eval.split])
    if not scored:
        raise UserError(f"The run trained on every {recipe.eval.split} clip. Give other speech.")
    Noise.load(recipe.augment.noise)  # refuses a folder without any
    identity = identify("corrector", recipe, {"data.path": corpus.clips, "eval.retain": assessment.retained_clips})
    folder = RunFolder.choose(recipe, f"{recipe.name}-corrector", identity)
    with folder.claim(recipe, identity):
        if folder.is_finished():
            note(f"{folder.path} is already finished.")
            return folder.path
        write_corpus(folder.splits, corpus.clips, hashed=True)
        folder.inherit_splits(run)
        if not folder.model.is_dir():
            _copy_alone(source, folder.model, corpus.clips)
        pairing.pair(folder.model, models.get("base", source), corpus.clips, loader.words)
        facts = {"base_model": name, "data": corpus.facts(), "split": recipe.eval.split}
        assessment.run(scored, models | {role: folder.model}, folder, facts, seen)
    return folder.path


def _copy_alone(source: Path, target: Path, clips: Sequence[Clip]) -> None:
    """The export without any earlier corrector or denoiser."""
    verify_files(source)
    facts, languages = Manifest.read(source), sorted({clip.language for clip in clips})
    facts = replace(facts, stand_ins=stand_ins_of(clips) | facts.stand_ins)
    with atomic(target) as draft:
        shutil.copytree(source, draft, ignore=shutil.ignore_patterns(*STAGE_FILES))
        alone = replace(facts, correction=None, corrector=None, denoiser=None, languages=facts.languages or languages)
        alone.write(draft)
