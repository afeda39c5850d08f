"""Against forgetting: other speech that training replays, and the corpora on which forgetting is measured."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..convert.checkpoints import Checkpoint
from ..convert.exports import export_untuned
from ..core.errors import UserError
from ..core.progress import note
from ..core.tokens import Tokens
from ..data_prep.checks.audio import check_audio
from ..data_prep.clip import Clip, stand_ins_of
from ..data_prep.corpus import Corpus, audio_digest, inspect_corpus
from ..data_prep.languages import LanguageUnclear
from ..data_prep.sources import Sources
from ..data_prep.splits import position
from ..data_prep.synth.ordinary import ordinary_languages, ordinary_speech
from ..eval.validation import ValidationSet
from ..recipes.schema import SYNTHETIC, Data, Normalize, Recipe
from .pseudo_labels import pseudo_label

OTHER_LANGUAGES_SHARE = 0.35  # of synthetic replay, for languages that are neither the corpus's nor English


def read_retained(recipe: Recipe, sources: Sources, count_tokens: Callable[[str], int]) -> list[list[Clip]]:
    """Read each `eval.retain` corpus: its test split, else half of its speakers if it is replayed, else all."""
    corpora = []
    for path in recipe.eval.retain:
        rows = sources.read("eval.retain", path)
        try:
            corpus = inspect_corpus([rows], Data(), count_tokens)
        except LanguageUnclear:  # its advice, data.language, is about data.path alone
            raise UserError(
                f"eval.retain: the text of {path} does not show its language. Add a language column."
            ) from None
        except UserError as error:
            raise UserError(f"eval.retain: {error}") from None
        if corpus.broken:
            note(f"eval.retain: skipped {len(corpus.broken)} broken row(s), such as {corpus.broken[0]}")
        clips = [clip for clip in corpus.clips if clip.split == "test"]
        if not clips and path in recipe.train.replay:
            groups = sorted({clip.speaker or clip.recording_key for clip in corpus.clips}, key=position)
            half = set(groups[: (len(groups) + 1) // 2])
            clips = [clip for clip in corpus.clips if (clip.speaker or clip.recording_key) in half]
        if not corpus.clips:
            raise UserError(f"eval.retain: {path} has no row that can be used.")
        corpora.append(clips or corpus.clips)
    return corpora


def choose_replay(recipe: Recipe, audio: Sequence[Clip], base: Checkpoint, corpus: Corpus) -> list[Clip]:
    """Return the clips to replay, weighted to make up their share of an epoch's audio. `audio` is the user's."""
    settings, is_synthetic = recipe.train, SYNTHETIC in recipe.train.replay
    an_epoch = settings.replay_share * sum(clip.seconds * clip.weight for clip in corpus.split("train"))
    an_epoch /= 2 if audio and is_synthetic else 1
    chosen = []
    if audio:
        model = export_untuned(base, recipe.export.quantization)
        chosen += _weighted(_pseudo_labelled(audio, model, an_epoch * settings.epochs), an_epoch)
    if not is_synthetic:
        return chosen
    # A synthetic corpus is scored on voices that nothing trained on.
    held_out = {clip.speaker for clip in corpus.clips if clip.is_synthetic and clip.split != "train"}
    for language, share in _language_shares(corpus.clips, Tokens(base.tokenizer_file)).items():
        clips = ordinary_speech("train", language, held_out)
        used, _ = check_audio(_first(clips, share * an_epoch * settings.epochs))
        chosen += _weighted(used, share * an_epoch)
    return chosen


def ordinary_validation(recipe: Recipe) -> ValidationSet | None:
    """Return the ordinary speech that has a say in choosing epochs and runs; None for a run that replays nothing."""
    if not recipe.train.replay:
        return None
    return ValidationSet(ordinary_speech("validation"), "multilingual", Normalize(), capped=True)


def _language_shares(clips: Sequence[Clip], tokens: Tokens) -> dict[str, float]:
    """Divide synthetic replay among languages. A token that stands in for another language is left to that."""
    taken = stand_ins_of(clips).values()
    usable = [language for language in ordinary_languages() if tokens.knows(language) and language not in taken]
    wanted = {"en", *(clip.language for clip in clips)}
    watched = [language for language in usable if language in wanted]
    others = [language for language in usable if language not in watched]
    of_others = OTHER_LANGUAGES_SHARE if watched and others else float(not watched)
    shares = {language: (1 - of_others) / len(watched) for language in watched}
    return shares | {language: of_others / len(others) for language in others}


def _pseudo_labelled(audio: Sequence[Clip], model: Path, seconds: float) -> list[Clip]:
    """Label only as much audio as the run can use, so that hours are not labelled for minutes of training."""
    queue, labelled = sorted(audio, key=audio_digest), list[Clip]()
    while queue and (wanted := seconds - sum(clip.seconds for clip in labelled)) > 0:
        batch = _first(queue, wanted)
        labelled += pseudo_label(batch, model)[0]
        del queue[: len(batch)]
    if not labelled:
        raise UserError("train.replay: the base model finds no speech in this audio.")
    return labelled


def _first(clips: Sequence[Clip], seconds: float) -> Sequence[Clip]:
    """Return the fewest clips from the start that last this long together, or else all."""
    return clips[: 1 + int(np.searchsorted(np.cumsum([clip.seconds for clip in clips]), seconds))]


def _weighted(clips: Sequence[Clip], seconds: float) -> list[Clip]:
    """Weight the clips so that an epoch draws this many seconds of them."""
    weight = seconds / sum(clip.seconds for clip in clips)
    return [replace(clip, split="train", replayed=True, weight=weight) for clip in clips]
