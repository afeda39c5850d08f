"""Language codes."""

import re
from functools import lru_cache

from .errors import UserError, suggest

# ISO codes that Whisper spells another way, and some languages' names for themselves.
ALIASES = {"nb": "no", "jv": "jw", "fil": "tl", "ger": "de", "igbo": "ig", "ibo": "ig", "twi": "tw", "yorùbá": "yo"}
ALIASES |= {"tgl": "tl", "deutsch": "de", "englisch": "en", "italiano": "it", "español": "es", "français": "fr"}


@lru_cache(maxsize=1024)
def language_code(name: str) -> str:
    """Return `de` for de, DE, de-AT, deu or German. A code is returned even if Whisper lacks the language."""
    plain = re.split(r"[-_(]", name.lower())[0].strip()
    if plain in ALIASES or re.fullmatch("[a-z]{2}", plain):
        return ALIASES.get(plain, plain)
    if re.fullmatch("[a-z]{3}", plain):
        from langcodes import Language

        known = Language.get(plain)  # which would also merge close languages, such as Dari into Persian
        is_same = known.language and known.is_valid() and plain in (known.to_alpha3(), known.to_alpha3("B"))
        return ALIASES.get(str(known.language), str(known.language)) if is_same else plain
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE  # slow to import

    if plain not in TO_LANGUAGE_CODE:
        raise UserError(f"{name!r} is not a known language.{suggest(plain, TO_LANGUAGE_CODE)} Give one code, like de.")
    return TO_LANGUAGE_CODE[plain]


def script_of(code: str) -> str | None:
    """Return the script that a language is likeliest to be written in, such as Latn."""
    from langcodes import Language

    return Language.get(code).maximize().script
