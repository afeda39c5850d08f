"""From YAML files and key=value overrides to a checked recipe."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from ..core.errors import UserError, refuse, suggest
from ..core.tables import TABLE_SUFFIXES, read_lines
from ..core.yaml_files import parse_yaml
from .schema import CORPORA, MODELS, SYNTHETIC, Recipe

SHIPPED = Path(__file__).parent
NOTHING = ("", "null", "~", "none", "false")  # as the value of train.replay


Settings = dict[str, Any]  # dotted key -> value


class Choices(list[Any]):
    """The values that a sweep tries for one key."""


def _fields(section: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


FIELDS = dict(_fields(Recipe))


def load_recipe(arguments: Sequence[str] = ()) -> Recipe:
    """The recipe that `recipe=NAME|FILE` and `key=value` arguments describe. Its paths are absolute."""
    settings = read_settings(arguments)
    if listed := [key for key, value in settings.items() if isinstance(value, Choices)]:
        raise UserError(f"{listed[0]} has several values. `whisper-adapt sweep` tries each of them.")
    return validated(settings)


def read_settings(arguments: Sequence[str], ignored_key: str = "") -> Settings:
    """The same, unchecked. A key that was given a list of its values holds `Choices`."""
    overrides: Settings = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            raise UserError(f"{argument!r} is not key=value. Write, for example, train.epochs=3, with no spaces.")
        parsed = parse_yaml(value, argument) if value.startswith(("[", "{")) else value
        overrides |= flatten({key.lstrip("-"): parsed}) or {key: parsed}
    overrides.pop(ignored_key, None)
    source = overrides.pop("recipe", None)
    settings = _over(_read(_locate(str(source), Path()), ()) if source else {}, _anchored(overrides, Path()))
    if "model" in overrides and settings["model"] == str(settings.get("out")):
        settings["model"] = overrides["model"]  # model=small out=small, once that folder exists
    return settings


def dump_recipe(recipe: Recipe) -> str:
    """YAML that gives the same recipe again, in whatever folder it is told to."""
    return yaml.safe_dump(recipe.model_dump(mode="json", exclude={"out"}), sort_keys=False, allow_unicode=True)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Settings:
    """Nested sections as dotted keys."""
    flat: Settings = {}
    for name, value in tree.items():
        key = prefix + name
        if isinstance(value, dict) and key not in FIELDS:
            flat |= flatten(value, f"{key}.")
        elif value != "" or key in FIELDS:  # a section may be left empty
            flat[key] = value
    return flat


def _locate(source: str, folder: Path) -> Path:
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = shipped.get(source.lower(), folder / Path(source).expanduser())
    if not path.is_file():
        names = ", ".join(sorted(shipped))
        raise UserError(f"The recipe {source!r} is neither a file nor one of: {names}.{suggest(source, shipped)}")
    return path.resolve()


def _read(path: Path, extending: tuple[Path, ...]) -> Settings:
    if path in extending:
        raise UserError(f"{path} extends itself.")
    tree = parse_yaml("".join(read_lines(path)), str(path)) or {}
    if not isinstance(tree, dict):
        raise UserError(f"{path} must hold `key: value` lines.")
    parent = tree.pop("extends", None)
    inherited = _read(_locate(str(parent), path.parent), (*extending, path)) if parent else {}
    return _over(inherited | {"name": re.sub(r"\W", "_", path.stem)}, _anchored(flatten(tree), path.parent))


def _over(inherited: Settings, own: Settings) -> Settings:
    """Text for an n-gram model switches that model on, also where a run's recipe says that it has no corrector."""
    if (own.get("corrector.text") or own.get("corrector.ngrams")) and inherited.get("corrector.mode", "none") == "none":
        inherited = inherited | {"corrector.mode": "ngram"}
    return inherited | own


def _anchored(settings: Settings, folder: Path) -> Settings:
    """Settings with their nulls read, and with relative paths starting at the folder they were written in."""
    anchored = {}
    for key, value in settings.items():
        choices = _choices(key, value) if key in FIELDS else []
        values = Choices(_anchor(key, one, folder) for one in choices or [value])
        anchored[key] = values if len(values) > 1 else values[0]
    return anchored


def _choices(key: str, value: Any) -> list[Any]:
    """A list where the key takes one value, or a list of lists where it takes a list."""
    field = FIELDS[key]
    if isinstance(field.default, tuple):
        return value if isinstance(value, list) and all(isinstance(item, list) for item in value) else []
    is_text = field.annotation in (str, str | None, Path | None)
    if isinstance(value, str) and "," in value and (not is_text or (key == "model" and "/" not in value)):
        return [] if re.fullmatch(r"0,\d+", value) else [item.strip() for item in value.split(",")]  # not 0,001
    return value if isinstance(value, list) else []


def _anchor(key: str, value: Any, folder: Path) -> Any:
    if key == "train.replay" and not isinstance(value, dict):
        names = [
            name for name in map(str, value if isinstance(value, list) else [value]) if name.lower() not in NOTHING
        ]
        return [name if name == SYNTHETIC else _corpus(name, folder) for name in names]
    if key in CORPORA and value not in ("", "null", "~") and not isinstance(value, dict):
        return [_corpus(str(name), folder) for name in (value if isinstance(value, list) else [value])]
    if key not in FIELDS or not isinstance(value, str):
        return value
    if value in ("", "null", "~") and FIELDS[key].default in (None, (), {}):
        return FIELDS[key].default
    if FIELDS[key].annotation == Path | None:
        return (folder / Path(value).expanduser()).resolve()
    if key in MODELS and _is_checkpoint(path := folder / Path(value).expanduser()):
        return str(path.resolve())
    if key == "corrector.model" and ((path := folder / Path(value).expanduser()).exists() or path.suffix == ".gguf"):
        return str(path.resolve())
    return value


def _corpus(name: str, folder: Path) -> str:
    """An absolute path; or OWNER/NAME, for the hub, where nothing here is called OWNER."""
    dataset = re.fullmatch(r"(\w[\w.-]*)/[\w.-]+(:[\w.-]+)?", name)
    is_file = Path(name).suffix.lower() in (*TABLE_SUFFIXES, ".parquet", ".json", ".txt", ".wav", ".mp3")
    if dataset and not is_file and not (folder / dataset[1]).exists():
        return name
    return str((folder / Path(name).expanduser()).resolve())


def _is_checkpoint(path: Path) -> bool:
    return any((path / name).is_file() for name in ("config.json", "recipe.yaml", "whisper_adapt.json"))


def _nearest_key(key: str) -> str:
    last = {"learning_rate": "lr"}.get(key.rpartition(".")[2], key.rpartition(".")[2])
    inside = [known for known in FIELDS if known.startswith(f"{key}.")]
    if inside:
        return f" It is a section, with {', '.join(inside)}."
    moved = [known for known in FIELDS if known.endswith(f".{last}")]
    return f" Did you mean {' or '.join(moved)}?" if moved else suggest(key, [*FIELDS, "recipe", "extends"])


def validated(settings: Settings) -> Recipe:
    unknown = [f"{key} is not a key.{_nearest_key(key)}" for key in settings if key not in FIELDS]
    refuse("The recipe has unknown keys:", unknown)
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[name] = value
    try:
        return Recipe.model_validate(tree)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for fault in error.errors():
            key = ".".join(part for part in fault["loc"] if isinstance(part, str))
            given = f"={settings[key]}" if key in settings else ""
            problems.setdefault(key, f"  {key}{given}: {fault['msg'].removeprefix('Value error, ')}")
        raise UserError("\n".join(["The recipe has values that do not fit:", *problems.values()])) from None
