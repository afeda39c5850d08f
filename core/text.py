"""Letter case, by language."""

_DOTLESS_I = str.maketrans({"I": "ı", "İ": "i"})


def lower(text: str, language: str) -> str:
    """Lower case. Turkish and Azerbaijani pair I with ı, and İ with i."""
    return (text.translate(_DOTLESS_I) if language in ("tr", "az") else text.replace("İ", "i")).lower()
