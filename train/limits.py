"""What must hold of a corpus once it is cut, before the first step."""

from collections.abc import Sequence

from ..convert.checkpoints import Checkpoint
from ..core.errors import refuse
from ..core.tokens import Tokens
from ..data_prep.clip import SPLITS, Clip


def check_limits(clips: Sequence[Clip], checkpoint: Checkpoint) -> None:
    tokens = Tokens(checkpoint.tokenizer_file)
    tokens.adopt(clips)
    languages = {clip.language: clip.origin for clip in reversed(clips)}
    problems = [
        f"{origin}: this model has no token for the language {language!r}; choose another model"
        for language, origin in languages.items()
        if not tokens.knows(language)
    ]
    filled = {clip.split for clip in clips if clip.text and (clip.weight or clip.split != "train")}
    problems += [
        f"the {split} split is empty: add transcribed rows, or mark some as {split} in a split column"
        for split in SPLITS
        if split not in filled
    ]
    refuse("The corpus cannot be trained on as it is:", problems)
