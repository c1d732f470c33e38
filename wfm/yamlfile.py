"""YAML as people write it, read strictly, with the line of whatever is wrong."""

import types
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from wfm import version
from wfm.errors import InputError
from wfm.text import did_you_mean

if TYPE_CHECKING:
    import yaml

Location = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel, defer_build=True):
    """A mapping in a file that people edit."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        """Keys may be in any case, and a key with nothing after it is not set."""
        if not isinstance(given, dict):
            return given
        return {str(key).lower(): value for key, value in given.items() if value is not None}


@dataclass(frozen=True)
class Document:
    path: str
    value: Any
    node: "yaml.Node | None"

    def line_of(self, location: Location) -> int:
        """Of the deepest part of `location` that the file has."""
        import yaml

        node = self.node
        line = node.start_mark.line if node else 0
        for part in location:
            if isinstance(node, yaml.SequenceNode) and part in range(len(node.value)):
                node = node.value[part]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                pairs = {str(key.value).lower(): (key, value) for key, value in node.value}
                if found := pairs.get(str(part).lower()):
                    line, node = found[0].start_mark.line, found[1]
        return int(line) + 1

    def place(self, location: Location) -> str:
        return f"{self.path}:{self.line_of(location)}"

    def require_readable(self) -> None:
        for key, value in self.value.items() if isinstance(self.value, dict) else ():
            if str(key).lower() == "format":
                version.require_readable(value, self.place(["format"]))

    def validated(self, model: type[Model], hint: str | None = None) -> Model:
        if "format" in model.model_fields:
            self.require_readable()
        try:
            return model.model_validate({} if self.value is None else self.value)
        except ValidationError as error:
            location, problem, remedy = first_problem(error, model)
            raise InputError(f"{self.place(location)}: {problem}", remedy or hint) from None


def load(content: bytes | str, path: str) -> Document:
    from wfm.yaml_parser import parse  # A run has its workflow as JSON, and needs no YAML.

    return Document(path, *parse(content, path))


def first_problem(
    error: ValidationError, model: type[BaseModel]
) -> tuple[Location, str, str | None]:
    """The first problem: where it is, what it is and, for a misspelt key, what was meant."""
    problems = error.errors(include_input=False)
    # A misspelt key is also a missing one, and the spelling is the cause.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    location = problem["loc"]
    if problem["type"] == "extra_forbidden":
        key = str(location[-1])
        return location, f'unknown key "{key}"', did_you_mean(key, _keys_at(model, location[:-1]))
    if isinstance(cause := problem.get("ctx", {}).get("error"), UnknownKeyError):
        return (*location, cause.key), str(cause), cause.hint
    what = {"model_type": "expected keys and values", "missing": "it is missing"}.get(
        problem["type"], problem["msg"].removeprefix("Value error, ")
    )
    path = ".".join(part for part in location if isinstance(part, str) and "[" not in part)
    return location, f"{path}: {what}" if path else what, None


Format = Annotated[Literal[1], BeforeValidator(lambda stated: 1 if stated == "1" else stated)]
"""Of a file that people write, in which it may be left out."""


class UnknownKeyError(ValueError):
    """For a model that judges its own keys."""

    def __init__(self, what: str, key: str, hint: str) -> None:
        super().__init__(f'unknown {what} "{key}"')
        self.key = key
        self.hint = hint


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    for part in location:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if isinstance(part, str) and part in fields:
            model = _model_in(fields[part].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items() if not field.exclude]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    is_class = isinstance(annotation, type) and not isinstance(annotation, types.GenericAlias)
    if is_class and issubclass(annotation, BaseModel):
        return typing.cast(type[BaseModel], annotation)
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
