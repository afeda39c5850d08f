"""`normalize`: lines in, lines out."""

import io
from typing import BinaryIO

from ..core.tables import decode
from ..normalizers import Rules, get_normalizer


def normalize_stream(source: BinaryIO, sink: BinaryIO, name: str, language: str, recipe: str | None = None) -> None:
    """Write one line for each that is read, under the normalizer and the recipe's rules."""
    rules = Rules()
    if recipe:
        from ..recipes.loader import load_recipe  # a third of the start-up time

        rules = load_recipe([f"recipe={recipe}"]).normalize.rules()
    normalizer = get_normalizer(name, language, rules)
    for line in io.StringIO(decode(source.read(), "The input"), newline=None):
        sink.write(normalizer(line.removesuffix("\n")).encode() + b"\n")
