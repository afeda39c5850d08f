"""Trying a new export: that it decodes as its weights do, and which decoding options suit it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..convert.checkpoints import Checkpoint
from ..convert.weights import load_tuned
from ..core.audio import Audio, find_media, read_audio
from ..core.errors import BadExport, UserError
from ..core.progress import note
from ..core.tokens import Tokens
from ..core.window import WINDOW_SECONDS
from ..eval.decoding import CorpusDecoder
from ..eval.schema import TUNED
from ..eval.validation import ValidationSet
from ..pipeline.manifest import ExportCheck, Manifest, is_ctc_export
from ..pipeline.options import BEAM_SIZE
from ..pipeline.scorers.terms import TermList

if TYPE_CHECKING:
    from ..convert.runtimes.base import ForeignRuntime

CHECKED_SECONDS, CHECKED_CLIPS = 60, 16
CHECKED_FULL_WINDOWS = 4  # each costs as much as eight short clips
WINDOW_CLIPS = 48  # on which fitted windows are compared with 30 s ones, which are slow
# Fitted windows are given up if they raise the error rate significantly by the first of these, or at all by the second.
SIGNIFICANT_LOSS, GROSS_LOSS = 0.01, 0.05
VOCABULARY_WEIGHTS = 0.5, 1.0
# Spoken where there are no recordings to check an export on.
SENTENCES = (
    "The pump on line four started leaking just after the morning shift began.",
    "Climb to six thousand feet and call the tower when you are ready.",
    "Our committee will vote on the second amendment next Thursday afternoon.",
    "She bought three baskets of oranges at the market near the river.",
)


CheckClips = list[tuple[Audio, str]]  # each with its language


def choose_check_clips(manifest: Manifest, validation: ValidationSet | None, audio: Path | None) -> CheckClips:
    count, language = CHECKED_CLIPS if manifest.fitted_seconds else CHECKED_FULL_WINDOWS, [*manifest.languages, "en"][0]
    if audio:
        if not (files := find_media(audio)):
            raise UserError(f"There is no recording at {audio}.")
        return [(read_audio(file, 0, WINDOW_SECONDS), language) for file in files[:count]]
    if validation and (clips := validation.clips[:count]):
        count = int(np.searchsorted(np.cumsum([clip.seconds for clip in clips]), CHECKED_SECONDS)) + 1
        return [(clip.read(WINDOW_SECONDS), clip.language) for clip in clips[:count]]
    from ..data_prep.synth.voices import Synthesizer

    note("With no validation clips and no --audio, the export is checked on synthetic speech.")
    with Synthesizer() as synthesizer:
        sounds = [synthesizer.speak("espeak:m3", [("en", text)], np.random.default_rng(0)) for text in SENTENCES]
    return [(sound, language) for sound in sounds]


def check_export(checkpoint: Checkpoint, adapter: Path | None, folder: Path, clips: CheckClips) -> ExportCheck:
    """Compare the export with the unmerged weights, as peft runs them."""
    return _judged(_agreement(checkpoint, adapter, folder, clips), "float32")


def check_foreign_export(
    runtime: ForeignRuntime, model: Any, like: Checkpoint, folder: Path, manifest: Manifest, clips: CheckClips
) -> ExportCheck:
    """Compare the text from the real runtime with the merged weights'."""
    from ..train.seq2seq.agreement import FOREIGN_REGRET, Decoding, compare_decodings
    from ..train.seq2seq.model import FittedWhisper

    tokens, decodings = Tokens(like.tokenizer_file, manifest.stand_ins), []
    for language in dict.fromkeys(language for _, language in clips):
        audios = [audio for audio, own in clips if own == language]
        for audio, text in zip(audios, runtime.transcribe(folder, audios, tokens.token_of(language)), strict=True):
            features = runtime.features(audio, model.config.num_mel_bins, manifest)
            decodings.append(Decoding(audio, language, features, tokens.encode(text)))
    suppressed, kind = model.generation_config.suppress_tokens, manifest.quantization
    found = compare_decodings(FittedWhisper(model), tokens, decodings, suppressed, kind, FOREIGN_REGRET)
    return _judged(found, runtime.quantizations[-1])


def _judged(found: ExportCheck, finest: str) -> ExportCheck:
    if not found["regret"] <= found["tolerated_regret"]:
        advice = "" if found["quantization"] == finest else f" Try exporting with --quantization {finest}."
        raise BadExport(
            f"The export does not match the weights, so it was not written. {found['token_difference']:.0%} of the "
            f"tokens differ, and the weights find the export's {found['regret']:.3f} nats less likely than their own "
            f"choice; {found['quantization']} explains {found['tolerated_regret']}.{advice}"
        )
    note(f"The export decodes as its weights do, within rounding, on {found['clips']} clips.")
    return found


def _agreement(checkpoint: Checkpoint, adapter: Path | None, folder: Path, clips: CheckClips) -> ExportCheck:
    if checkpoint.is_ctc:
        from ..convert.ctc.weights import load_network
        from ..train.ctc import agreement

        return agreement.measure_agreement(load_network(checkpoint), folder, [audio for audio, _ in clips])
    from ..train.seq2seq.agreement import measure_agreement
    from ..train.seq2seq.model import FittedWhisper

    return measure_agreement(FittedWhisper(load_tuned(checkpoint, adapter)), folder, clips)


def choose_decoding(folder: Path, manifest: Manifest, validation: ValidationSet, *, tries_vocabulary: bool) -> Manifest:
    """Return the manifest with the decoding options that suit the export on validation."""
    decoder = CorpusDecoder.load(TUNED, folder, BEAM_SIZE)
    manifest = manifest if is_ctc_export(folder) else _choose_windows(decoder, manifest, validation)
    if tries_vocabulary and manifest.vocabulary:
        return _choose_vocabulary_use(decoder, manifest, validation)
    return manifest


def _choose_windows(decoder: CorpusDecoder, manifest: Manifest, validation: ValidationSet) -> Manifest:
    """Keep fitted windows only if training was enough for them."""
    if not (short := [clip for clip in validation.clips if clip.seconds <= manifest.fitted_seconds][:WINDOW_CLIPS]):
        return manifest
    some = replace(validation, clips=short)
    padded = _decode(some, decoder, "30 s windows", fitted_seconds=0.0)
    found = some.contrast(padded, _decode(some, decoder, "fitted windows"))
    if found["difference"] <= (SIGNIFICANT_LOSS if found["verdict"] == "worse" else GROSS_LOSS):
        return manifest
    note(
        f"Fitted windows cost this model {100 * found['difference']:.0f} points on validation, so it will be "
        "served in 30 s windows, which are slower. More training, or a higher train.lr, may mend that."
    )
    return replace(manifest, fitted_seconds=0.0)


def _choose_vocabulary_use(decoder: CorpusDecoder, manifest: Manifest, validation: ValidationSet) -> Manifest:
    """Use the vocabulary only if it helps significantly: as a prompt or as a boost, whichever is better."""
    decoder = decoder.with_options(fitted_seconds=manifest.fitted_seconds)
    decode, terms = partial(_decode, validation, decoder), manifest.vocabulary
    plain = decode("no vocabulary", prompt=(), steering=())
    tried = {(True, 0.0): decode("prompted", prompt=decoder.recognizer.family.prompt(terms), steering=())}
    for weight in VOCABULARY_WEIGHTS:
        tried[False, weight] = decode("boosted", prompt=(), steering=(TermList(terms, weight),))
    best = min(tried, key=lambda way: validation.error_rate(tried[way]))
    prompted, weight = best if validation.contrast(plain, tried[best])["verdict"] == "better" else (False, 0.0)
    return replace(manifest, prompted=prompted, vocabulary_weight=weight)


def _decode(validation: ValidationSet, decoder: CorpusDecoder, name: str, **options: object) -> list[str]:
    return validation.decode(replace(decoder.with_options(**options), name=name))
