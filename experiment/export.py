"""Exporting a run, an adapter or a checkpoint for our recognizer or another runtime, with a check."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..convert.checkpoints import Checkpoint, find_checkpoint, public_name, weights_digest
from ..convert.exports import write_export
from ..convert.weights import merge
from ..core.errors import UserError
from ..core.files import atomic
from ..core.languages import language_code
from ..core.progress import note
from ..core.tables import read_lines
from ..data_prep.clip import Clip, stand_ins_of
from ..data_prep.languages import whisper_language
from ..data_prep.readers import read_corpus
from ..eval.report.cards import write_export_card
from ..eval.validation import ValidationSet
from ..pipeline.correctors import METHODS
from ..pipeline.correctors.base import NO_CORRECTION
from ..pipeline.correctors.plain import Plain
from ..pipeline.manifest import CARD_FILE, CTC_FILES, MANIFEST_FILE, STAGE_FILES, WHISPER_FILES, Manifest, verify_files
from ..pipeline.vocabulary import Term
from .export_checks import CHECKED_FULL_WINDOWS, check_export, check_foreign_export, choose_check_clips, choose_decoding
from .run_folder import RunFolder

if TYPE_CHECKING:  # the runtimes import ONNX, which training does not need at its start
    from ..convert.runtimes.base import ForeignRuntime

EXPORT_FILES = {*WHISPER_FILES, *CTC_FILES, *STAGE_FILES, "preprocessor_config.json", "vocabulary.json"}


class TunedWeights(NamedTuple):
    checkpoint: Checkpoint
    adapter: Path | None
    run: RunFolder | None  # that trained them


def find_weights(source: Path | str, base: str | None = None) -> TunedWeights:
    """Find the weights of a run, a peft adapter or a checkpoint. `base` replaces the model that an adapter names."""
    path = Path(source).expanduser()
    run, adapter = RunFolder.around(path.resolve()), None
    if run:
        model, adapter = run.tuned()
    elif (config := path / "adapter_config.json").is_file():
        try:
            model, adapter = json.loads("".join(read_lines(config))).get("base_model_name_or_path"), path
        except (AttributeError, ValueError) as error:
            raise UserError(f"{config} is damaged ({error}).") from None
    else:
        model = str(path.resolve() if path.is_dir() else source)
    if base and not adapter:
        raise UserError(f"--base is for an adapter, and {source} holds a whole model.")
    try:
        model = base or model or "(none)"
        name = str(Path(model).resolve()) if Path(model, "config.json").is_file() else model
        return TunedWeights(find_checkpoint(name), adapter, run)
    except UserError as error:
        if not adapter or base:
            raise
        raise UserError(f"The adapter's base model was not found. Name it with --base.\n{error}") from None


def export_weights(
    weights: TunedWeights,
    quantization: str,
    out: Path,
    languages: Sequence[str] = (),
    terms: Sequence[Term] = (),
    audio: Path | None = None,
) -> Manifest:
    """Merge, convert and check. `out` appears whole or not at all, with the correctors of the weights' run.

    `languages` and `terms` replace those of training in the manifest. `audio` replaces the check's validation clips.
    """
    checkpoint, adapter, run = weights
    manifest = _describe(weights, quantization, languages, terms)
    paired = Manifest.read(run.model) if run else Manifest()
    if paired.correction_for(manifest.vocabulary) != paired.correction:
        raise UserError("The run's corrector knows other terms. Use `whisper-adapt corrector` for new ones.")
    _check_replaceable(out, manifest, EXPORT_FILES)
    validation = _validation(run) if run else None
    clips = choose_check_clips(manifest, validation, audio)

    note(f"Exporting to {'ONNX' if checkpoint.is_ctc else 'CTranslate2'} at {quantization}.")
    with atomic(out) as draft:
        write_export(checkpoint, adapter, draft, manifest)
        manifest = replace(manifest, check=check_export(checkpoint, adapter, draft, clips))
        if validation and validation.clips:
            # A corrector that names terms looks for them itself, and a boost would hide their odds from it.
            names_terms = bool(run and run.read_recipe().corrector.names_terms)
            manifest = choose_decoding(draft, manifest, validation, tries_vocabulary=not names_terms)
        for file in _stage_files(run.model, paired) if run else ():
            shutil.copyfile(file, draft / file.name)
        served = replace(manifest, correction=paired.correction, corrector=paired.corrector, denoiser=paired.denoiser)
        served.write(draft)
        write_export_card(draft, served)
    return manifest


def export_foreign(
    weights: TunedWeights,
    runtime: ForeignRuntime,
    quantization: str,
    out: Path,
    languages: Sequence[str] = (),
    audio: Path | None = None,
) -> Manifest:
    """Merge and convert for another runtime, and check in it if it is installed. `out` appears whole or not at all."""
    checkpoint, adapter, run = weights
    manifest = replace(_describe(weights, quantization, languages, ()), vocabulary=[])
    if run and run.model.is_dir():
        served = Manifest.read(run.model)  # validation may have ruled fitted windows out
        manifest = replace(manifest, fitted_seconds=min(manifest.fitted_seconds, served.fitted_seconds))
        if served.corrector != Plain.name or served.denoiser or served.prompted or served.vocabulary_weight:
            note(f"{runtime.name} runs Whisper alone. The run's scores also owe something to its other stages.")
    _check_replaceable(out, manifest, {*runtime.files})
    validation = _validation(run) if run else None
    clips = choose_check_clips(manifest, validation, audio)[:CHECKED_FULL_WINDOWS] if runtime.is_installed() else []

    note(f"Exporting for {runtime.name} at {quantization}.")
    with atomic(out) as draft:
        draft.mkdir()
        runtime.write(merge(checkpoint, adapter, manifest), checkpoint, draft, manifest)
        if clips:
            model = merge(checkpoint, adapter, manifest)  # anew, as a converter may quantize in place
            manifest = replace(manifest, check=check_foreign_export(runtime, model, checkpoint, draft, manifest, clips))
        else:
            note(f"The export is not checked. To have that done, {runtime.installation}.")
        manifest.write(draft)
        write_export_card(draft, manifest, runtime.name, runtime.usage(Path(), manifest))
    return manifest


def copy_without_stages(source: Path, target: Path, clips: Sequence[Clip]) -> None:
    """Copy an export without its correctors and denoiser. The clips give the languages that its manifest lacks."""
    verify_files(source)
    manifest = replace(Manifest.read(source), correction=NO_CORRECTION, corrector=Plain.name, denoiser=None)
    languages = manifest.languages or sorted({clip.language for clip in clips})
    with atomic(target) as draft:
        shutil.copytree(source, draft, ignore=shutil.ignore_patterns(*STAGE_FILES))
        manifest = replace(manifest, languages=languages, stand_ins=stand_ins_of(clips) | manifest.stand_ins)
        manifest.write(draft)
        write_export_card(draft, manifest)


def _describe(weights: TunedWeights, quantization: str, languages: Sequence[str], terms: Sequence[Term]) -> Manifest:
    checkpoint, adapter, _ = weights
    trained = Manifest.read(adapter or checkpoint.folder)
    code_of = language_code if checkpoint.is_ctc else partial(whisper_language, stand_ins=trained.stand_ins)
    codes = [code_of(name) for name in languages] or trained.languages
    return replace(
        trained,
        base_model=trained.base_model or public_name(checkpoint.name),
        tuned=bool(adapter) or not checkpoint.name.startswith(("openai/", "facebook/")),
        languages=codes,
        fitted_seconds=trained.fitted_seconds if set(codes) <= set(trained.languages) else 0.0,
        vocabulary=list(terms) or trained.vocabulary,
        quantization=quantization,
        source=weights_digest(checkpoint, adapter),
    )


def _stage_files(model: Path, manifest: Manifest) -> list[Path]:
    """Return an export's correctors and denoiser, without a model of whole transcripts that is not served."""
    verify_files(model)
    unserved = {m.file for m in METHODS if m.name != manifest.corrector and manifest.correction.mode != "term"}
    return [model / name for name in STAGE_FILES if (model / name).is_file() and name not in unserved]


def _check_replaceable(out: Path, manifest: Manifest, files: set[str]) -> None:
    """Refuse `out` unless it is new or an export of the same weights and kind. A run's model/ is never replaced."""
    if out.is_dir() and (run := RunFolder.around(out)) and out == run.model:
        raise UserError(f"{out} is the model that its run scored, so it never changes. Give another --out.")
    held, files = {entry.name for entry in out.glob("*")}, {*files, MANIFEST_FILE, CARD_FILE}
    if out.is_file() or (held and not (held <= files and Manifest.read(out).source == manifest.source)):
        raise UserError(f"{out} already holds other files. Give another --out.")


def _validation(run: RunFolder) -> ValidationSet:
    """Return those of the run's validation clips whose audio can still be found."""
    rows = read_corpus(run.splits, keep=lambda row: row["split"] == "validation").clips if run.splits.is_file() else []
    return ValidationSet.of(run.read_recipe(), rows)
