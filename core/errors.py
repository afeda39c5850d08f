"""The error for a user's mistake, and the ways that training ends early."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MAX_LISTED = 20


class UserError(Exception):
    """A mistake that the user can fix. Commands print it without a traceback and exit with 2."""


class Diverged(UserError):
    """The loss is no longer a number."""


class Collapsed(UserError):
    """Pretraining's quantizer gives nearly all frames the same code."""


class BadExport(UserError):
    """An export does not decode as its weights do."""


class StoppedEarly(Exception):
    """A sweep's run is too far behind another to be worth finishing."""


class Interrupted(Exception):
    """Training was told to stop, and has saved."""


def refuse(heading: str, problems: Sequence[str]) -> None:
    """Raise one error that lists the problems, if there are any."""
    if not problems:
        return
    lines = [f"  {problem}" for problem in problems[:MAX_LISTED]]
    if len(problems) > MAX_LISTED:
        lines.append(f"  ... and {len(problems) - MAX_LISTED} more")
    raise UserError("\n".join([heading, *lines]))


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean …?" with the nearest choice, or nothing if none is near."""
    nearest = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
