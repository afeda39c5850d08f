"""The recipes of a sweep: one for each combination of the keys that were given several values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ..core.errors import UserError
from .loader import Choices, dump_recipe, read_settings, validated
from .schema import Recipe

MAX_RUNS = 1000


@dataclass(frozen=True)
class Grid:
    keys: list[str]  # that vary
    recipes: list[Recipe]


def load_grid(arguments: Sequence[str]) -> Grid:
    settings = read_settings(arguments)
    axes = {key: values for key, values in settings.items() if isinstance(values, Choices)}
    if fixed := [key for key in axes if key in ("out", "name") or key.startswith("sweep.")]:
        raise UserError(f"{fixed[0]} describes the whole sweep, and takes one value.")
    if "train.lr" in axes:  # the rate that the recipe would have had joins them, as the one to beat
        default = read_settings(arguments, ignored_key="train.lr").get("train.lr")
        axes["train.lr"] = Choices([*axes["train.lr"], None if isinstance(default, Choices) else default])
    if (count := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise UserError(f"These lists make {count} runs, and the limit is {MAX_RUNS}.")
    recipes = (validated(settings | dict(zip(axes, values, strict=True))) for values in product(*axes.values()))
    return Grid(list(axes), list({dump_recipe(recipe): recipe for recipe in recipes}.values()))
