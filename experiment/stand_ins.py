"""Stand-ins: a language that Whisper lacks borrows the token of one that it has."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.errors import UserError
from ..core.languages import script_of
from ..core.progress import note
from ..core.tokens import Tokens
from ..core.window import WINDOW_SECONDS
from ..data_prep.clip import Clip, stand_ins_of
from ..data_prep.corpus import audio_digest
from ..data_prep.languages import AUTO, WHISPER_LANGUAGES, stand_in_of
from ..pipeline.backends.choice import Backends

DETECTED_CLIPS = 16


def give_stand_ins(
    clips: list[Clip],
    named: Mapping[str, str],
    earlier: Callable[[], Mapping[str, str]],
    model: Callable[[], Path],
    *,
    same_script: bool = False,
) -> list[Clip]:
    """Give each such clip its stand-in. No two languages share one, and those of `earlier` training are kept.

    A model that is not to be tuned writes the stand-in's script, so it needs one with the `same_script`.
    """
    languages = {clip.language for clip in clips}
    if not (lacking := sorted(languages.difference(WHISPER_LANGUAGES))):
        return clips
    tokens = {language: stand_in_of(language, named) or AUTO for language in lacking}
    tokens |= stand_ins_of(clips) | dict(earlier())
    owners = {language: language for language in languages.intersection(WHISPER_LANGUAGES)}
    for language in sorted(tokens, key=lambda language: tokens[language] == AUTO):
        if (token := tokens[language]) == AUTO:
            own = [clip for clip in clips if clip.language == language]
            free = [code for code in WHISPER_LANGUAGES if code not in owners]
            alike = [code for code in free if same_script and script_of(code) == script_of(language)]
            token = tokens[language] = _most_detected(own, alike or free, model())
            note(f"Whisper lacks the language {language}. The token of {token}, which it detects most, stands in.")
        if (owner := owners.setdefault(token, language)) != language:
            raise UserError(
                f"{owner} and {language} cannot share the token of {token}. Give data.stand_in={{{language}: auto}}."
            )
    return [replace(clip, stand_in=tokens[clip.language]) if clip.language in lacking else clip for clip in clips]


def _most_detected(clips: Sequence[Clip], free: Sequence[str], model: Path) -> str:
    tokens = Tokens(model / "tokenizer.json")  # without the model's stand-ins, so that tokens keep their own names
    if not tokens.multilingual:
        raise UserError(f"This model has only English, so no token can stand in for {clips[0].language}.")
    backend = Backends(model, tokens, "auto").choose(many=False, fitted=False, steered=False)
    votes: Counter[str] = Counter()
    for clip in sorted([c for c in clips if c.split != "test"] or clips, key=audio_digest)[:DETECTED_CLIPS]:
        votes.update(backend.detect(backend.encode_padded(clip.read(WINDOW_SECONDS)), [free]))
    return votes.most_common(1)[0][0]
