"""YAML as people type it."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from .errors import UserError
from .tables import read_lines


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
    try:
        return TypeAdapter(form).validate_python(parse_yaml("".join(read_lines(path)), str(path)))
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
