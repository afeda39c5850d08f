"""`draft`: transcripts for a person to correct, from recordings that have none."""

import json
from pathlib import Path

from ..convert.served import find_served
from ..core.errors import UserError
from ..core.files import writing
from ..data_prep.clip import Clip
from ..data_prep.languages import AUTO
from ..data_prep.sources import Sources
from ..experiment.drafts.drafting import make_drafts
from ..experiment.drafts.files import write_drafts
from ..experiment.given_model import inherit_recipe
from ..experiment.run_folder import empty_out
from ..normalizers import ALL_LANGUAGES


def draft(model: Path | str, *arguments: Path | str) -> tuple[Path, list[Clip], int]:
    """The arguments are recordings, folders or tables of them, and `key=value` settings.

    Returns the folder `out`, its drafts in order, and how many of those the page offers.
    """
    settings = [str(one) for one in arguments if "=" in str(one) and not Path(one).exists()]
    audio = [str(one) for one in arguments if str(one) not in settings]
    given = [f"draft.audio={json.dumps(audio, ensure_ascii=False)}"] if audio else []
    recipe, run, inherited_exclusions = inherit_recipe([f"model={model}", *given, *settings])
    if not recipe.draft.audio:
        raise UserError("Name recordings after the model: whisper-adapt draft MODEL AUDIO out=FOLDER.")
    recipe, out = recipe.changed("data", stand_in={ALL_LANGUAGES: AUTO} | recipe.data.stand_in), empty_out(recipe)
    with writing(out, "Give another out."):
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
    sources = Sources(recipe, strict=not inherited_exclusions)
    drafts = make_drafts(recipe, sources, find_served(model), run.read_splits() if run else ())
    return out, [one.clip for one in drafts], write_drafts(out, drafts, recipe.draft.minutes)
