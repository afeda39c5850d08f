"""YAML as people type it."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from .errors import UserError
from .tables import read_lines

_UNQUOTED = re.compile(r"\s*- +[{\[]")


class _Loader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuses a repeated key, which would silently replace the whole section before it."""
        names = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in names[:place]:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key {key.value}")
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, where: str) -> Any:
    """YAML with every scalar left as text, so that `no` stays Norwegian and the schema types the rest."""
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{where} is not valid YAML: {error}") from error


def load_yaml[T](path: Path, form: type[T]) -> T:
    """Read a file of templates, in which no item of a list is itself a mapping or a list."""
    lines = read_lines(path)
    try:
        return _typed(parse_yaml("".join(lines), str(path)), path, form)
    except UserError as error:
        if bare := next(filter(_UNQUOTED.match, lines), "").strip():
            raise UserError(f"{error}\nA template that starts with a bracket needs quotes around it: {bare}") from None
        raise


def _typed[T](parsed: Any, path: Path, form: type[T]) -> T:
    try:
        return TypeAdapter(form).validate_python(parsed)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
