"""`export`: a run, an adapter or a checkpoint as a checked folder for the field."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from ..convert.checkpoints import Checkpoint, find_checkpoint
from ..convert.ctranslate2 import convert, load_tuned, merge, save_checkpoint
from ..convert.models import public_name, weights_digest
from ..core.audio import Audio, find_media, read_audio
from ..core.errors import BadExport, UserError
from ..core.files import atomic
from ..core.progress import note
from ..core.tables import read_lines
from ..core.window import WINDOW_SECONDS
from ..data_prep.languages import whisper_language
from ..data_prep.readers import read_corpus
from ..eval.validation import ValidationSet
from ..experiment.run_folder import RUNS, RunFolder
from ..experiment.trials import choose_decoding
from ..pipeline.manifest import MANIFEST_FILE, STAGE_FILES, Manifest, verify_files
from ..pipeline.recognizer import Recognizer
from ..pipeline.vocabulary import read_terms
from ..recipes.schema import Quantization

FILES = {"config.json", "model.bin", "preprocessor_config.json", "tokenizer.json", "vocabulary.json", MANIFEST_FILE}
FILES |= set(STAGE_FILES)
CHECKED_SECONDS, CHECKED_CLIPS = 60, 16
CHECKED_FULL_WINDOWS = 4  # each costs as much as eight short clips
# Spoken where there are no recordings to check an export on.
SENTENCES = (
    "The pump on line four started leaking just after the morning shift began.",
    "Climb to six thousand feet and call the tower when you are ready.",
    "Our committee will vote on the second amendment next Thursday afternoon.",
    "She bought three baskets of oranges at the market near the river.",
)


def export(
    source: Path | str,
    quantization: str = "int8",
    out: Path | None = None,
    *,
    merged: Path | None = None,
    base: str | None = None,
    language: str | None = None,
    vocabulary: Path | None = None,
    audio: Path | None = None,
) -> Path:
    """Merge, convert and check. Returns the folder, which appears whole or not at all.

    `merged` is a folder for a transformers model too. `base` replaces the model that an adapter names, and `audio`
    the validation clips of the check.
    """
    if quantization not in get_args(Quantization):
        raise UserError(f"The quantization must be one of {', '.join(get_args(Quantization))}.")
    path = Path(source).expanduser()
    run = RunFolder.around(path.resolve())
    checkpoint, adapter = _weights(path if path.is_dir() else str(source), run, base)
    manifest = trained = Manifest.read(adapter or checkpoint.folder)
    manifest = replace(
        manifest,
        base_model=manifest.base_model or public_name(checkpoint.name),
        tuned=bool(adapter) or not checkpoint.name.startswith("openai/"),
        languages=[whisper_language(name, manifest.stand_ins) for name in language.split(",")]
        if language
        else manifest.languages,
        vocabulary=read_terms(vocabulary) or manifest.vocabulary,
        quantization=quantization,
        source=weights_digest(checkpoint, adapter),
    )
    if not set(manifest.languages) <= set(trained.languages):
        manifest = replace(manifest, fitted_seconds=0.0)  # they were not trained in the new language
    paired = Manifest.read(run.model) if run else Manifest()
    if paired.correction and paired.correction.mode == "term" and manifest.vocabulary != paired.vocabulary:
        raise UserError("The run's corrector knows other terms. Use `whisper-adapt corrector` for new ones.")
    out = (out or _default_out(path, run, quantization)).resolve()
    _check_free(out, manifest)
    if merged and (merged.resolve().is_relative_to(out) or merged.is_file() or any(merged.glob("*"))):
        raise UserError(f"{merged} is taken. Give --merged a new folder, outside the export.")
    yardstick = _validation(run) if run else None
    clips = _check_clips(manifest, yardstick, audio)

    note(f"Exporting to CTranslate2 at {quantization}.")
    with atomic(out) as draft:
        convert(merge(checkpoint, adapter, manifest), checkpoint, draft, quantization, manifest)
        manifest = replace(manifest, check=_check(checkpoint, adapter, draft, quantization, manifest, clips))
        if yardstick and yardstick.clips:
            manifest = choose_decoding(draft, manifest, yardstick)
        for stage in _stages(run.model, paired) if run else ():
            shutil.copyfile(stage, draft / stage.name)
        replace(manifest, correction=paired.correction, corrector=paired.corrector, denoiser=paired.denoiser).write(
            draft
        )
    if merged:
        with atomic(merged.resolve()) as draft:
            save_checkpoint(
                merge(checkpoint, adapter, manifest), checkpoint, draft, replace(manifest, check=None, quantization="")
            )
    return out


def _weights(source: Path | str, run: RunFolder | None, base: str | None) -> tuple[Checkpoint, Path | None]:
    adapter: Path | None = None
    if run:
        model, adapter = run.tuned()
    elif isinstance(source, Path) and (config := source / "adapter_config.json").is_file():
        try:
            model, adapter = json.loads("".join(read_lines(config))).get("base_model_name_or_path"), source
        except (AttributeError, ValueError) as error:
            raise UserError(f"{config} is damaged ({error}).") from None
    else:
        model = str(source.resolve() if isinstance(source, Path) else source)
    if base and not adapter:
        raise UserError(f"--base is for an adapter, and {source} holds a whole model.")
    try:
        model = base or model or "(none)"
        return find_checkpoint(str(Path(model).resolve()) if Path(model, "config.json").is_file() else model), adapter
    except UserError as error:
        if not adapter or base:
            raise
        raise UserError(f"The adapter's base model was not found. Name it with --base.\n{error}") from None


def _stages(model: Path, manifest: Manifest) -> list[Path]:
    """The files of an export's other stages, but for a model of whole transcripts that is not served."""
    verify_files(model)
    unserved = (
        manifest.correction
        and manifest.correction.mode != "term"
        and not manifest.corrector
        and manifest.correction.file
    )
    return [model / name for name in STAGE_FILES if (model / name).is_file() and name != unserved]


def _default_out(path: Path, run: RunFolder | None, quantization: str) -> Path:
    """A run's model/ stays what its scores describe."""
    if run is None:
        return RUNS / f"{path.resolve().name}-{quantization}"
    return run.path / f"model-{quantization}" if run.model.is_dir() else run.model


def _check_free(out: Path, manifest: Manifest) -> None:
    """Only an earlier export of the same weights may be replaced, and never the one that a run's scores describe."""
    if out.is_dir() and (run := RunFolder.around(out)) and out == run.model:
        raise UserError(f"{out} is the model that its run scored, so it never changes. Give another --out.")
    held = {entry.name for entry in out.glob("*")}
    if out.is_file() or (held and not (held <= FILES and Manifest.read(out).source == manifest.source)):
        raise UserError(f"{out} already holds other files. Give another --out.")


def _validation(run: RunFolder) -> ValidationSet:
    """Those of the run's validation clips that are still where they were."""
    rows = read_corpus(run.splits, keep=lambda row: row["split"] == "validation").clips if run.splits.is_file() else []
    return ValidationSet.of(run.read_recipe(), rows)


def _check_clips(manifest: Manifest, yardstick: ValidationSet | None, audio: Path | None) -> list[tuple[Audio, str]]:
    count, language = CHECKED_CLIPS if manifest.fitted_seconds else CHECKED_FULL_WINDOWS, [*manifest.languages, "en"][0]
    if audio:
        if not (files := find_media(audio)):
            raise UserError(f"There is no recording at {audio}.")
        return [(read_audio(file, 0, WINDOW_SECONDS), language) for file in files[:count]]
    if yardstick and (clips := yardstick.clips[:count]):
        count = int(np.searchsorted(np.cumsum([clip.seconds for clip in clips]), CHECKED_SECONDS)) + 1
        return [(clip.read(WINDOW_SECONDS), clip.language) for clip in clips[:count]]
    from ..data_prep.synth.voices import Synthesizer

    note("With no validation clips and no --audio, the export is checked on synthetic speech.")
    with Synthesizer() as synthesizer:
        sounds = [synthesizer.speak("espeak:m3", [("en", text)], np.random.default_rng(0)) for text in SENTENCES]
    return [(sound, language) for sound in sounds]


def _check(
    checkpoint: Checkpoint,
    adapter: Path | None,
    folder: Path,
    quantization: str,
    manifest: Manifest,
    clips: Sequence[tuple[Audio, str]],
) -> dict[str, object]:
    """Compare the export with the unmerged weights, as peft runs them."""
    from ..train.seq2seq.agreement import TOLERATED, measure_agreement
    from ..train.seq2seq.model import FittedWhisper

    model, engine = FittedWhisper(load_tuned(checkpoint, adapter)), Recognizer(folder).engine(many=False)
    suppressed = json.loads((folder / "config.json").read_text(encoding="utf-8"))["suppress_ids"]
    found = measure_agreement(model, engine, clips, suppressed, fitted=manifest.fitted_seconds > 0)
    if not found.regret <= TOLERATED[quantization]:
        advice = "" if quantization == "float32" else " Try `whisper-adapt export` with --quantization float32."
        raise BadExport(
            f"The export does not match the weights, so it was not written. {found.token_difference:.0%} of the "
            f"tokens differ, and the weights find the export's {found.regret:.3f} nats less likely than their own "
            f"choice; {quantization} explains {TOLERATED[quantization]}.{advice}"
        )
    note(f"Export and weights agree on {found.identical_clips} of {found.clips} clips, within what rounding explains.")
    return {"quantization": quantization, **found._asdict(), "tolerated_regret": TOLERATED[quantization]}
