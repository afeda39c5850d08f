"""What a model cannot train on, found before the first step."""

from collections.abc import Sequence

from ..core.errors import refuse
from ..core.features import WINDOW_SECONDS
from ..data_prep.clip import Clip
from .tokens import FRAMING_TOKENS, MAX_TOKENS, Vocabulary

MAX_SECONDS = WINDOW_SECONDS + 0.1  # codecs pad a 30 s clip a little
MAX_LABEL_TOKENS = MAX_TOKENS - FRAMING_TOKENS


def check_limits(clips: Sequence[Clip], vocabulary: Vocabulary) -> None:
    """Refuse, naming every row at fault. Test clips are decoded whole, so they may be of any length."""
    languages = {clip.language: clip.origin for clip in reversed(clips)}
    problems = [
        f"{origin}: this model has no token for the language {language!r}; choose another model"
        for language, origin in languages.items()
        if not vocabulary.knows(language)
    ]
    for clip in clips:
        if clip.split == "test":
            continue
        tokens = vocabulary.encode(clip.text)
        if clip.seconds > MAX_SECONDS:
            problems.append(
                f"{clip.origin}: {clip.audio.name} lasts {clip.seconds:.1f} s; "
                f"cut it into rows of at most {WINDOW_SECONDS} s, with start and end columns"
            )
        elif len(tokens) > MAX_LABEL_TOKENS:
            problems.append(
                f"{clip.origin}: the text has {len(tokens)} tokens; cut it into rows of at most {MAX_LABEL_TOKENS}"
            )
        elif max(tokens, default=0) >= vocabulary.special.eot:
            problems.append(f"{clip.origin}: the text holds one of Whisper's <|...|> tokens; remove it")
    problems += [
        f"the {split} split has no transcribed row"
        for split in sorted({clip.split for clip in clips} - {clip.split for clip in clips if clip.text})
    ]
    refuse("The corpus cannot be trained on as it is:", problems)
