"""The types of a workflow's fields, which take a value as people write it in YAML."""

import json
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def _as_text(value: Any) -> Any:
    """YAML reads `true` and `1.0` as a boolean and a number, where text is meant."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _as_expression(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value)
    if isinstance(value, str) and re.fullmatch(r"[\d.]+ ?%", value):
        return value.rstrip("% ")
    braced = re.fullmatch(r"\s*\{\{(.*)\}\}\s*", value, re.S) if isinstance(value, str) else None
    return braced[1] if braced else _as_text(value)


def _as_paths(value: Any) -> Any:
    """A protection that matches nothing would say nothing, so the likely slips are dealt with."""
    given = [value] if isinstance(value, str) else value
    if not isinstance(given, list | tuple) or not all(isinstance(path, str) for path in given):
        return given
    paths = [path for text in given for path in ([text] if "{{" in text else text.split(", "))]
    if braced := [path for path in paths if re.search(r"(?<!\{)\{[^{}%]*,[^{}]*\}", path)]:
        raise ValueError(f"braces are not expanded, so list each path of {braced[0]}")
    return paths


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Scalar = str | bool | float
Template = Annotated[
    str, Field(min_length=1), BeforeValidator(_as_text, json_schema_input_type=Scalar)
]
Expression = Annotated[
    str, Field(min_length=1), BeforeValidator(_as_expression, json_schema_input_type=Scalar)
]
Name = Annotated[str, Field(pattern=r"^\w[\w-]{0,63}$"), BeforeValidator(_lowered)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(
        lambda v: [v] if isinstance(v, str) else v, json_schema_input_type=str | list[str]
    ),
]
Paths = Annotated[
    tuple[str, ...], BeforeValidator(_as_paths, json_schema_input_type=str | list[str])
]
AnyCase = BeforeValidator(_lowered)
