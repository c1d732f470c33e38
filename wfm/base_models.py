"""Base models: `Record` for stored JSON, and `YamlModel` for YAML that people edit."""

import functools
import json
import types
import typing
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from wfm.errors import InputError
from wfm.text import did_you_mean
from wfm.version import FORMAT, decode_record

if TYPE_CHECKING:
    from wfm.yamlfile import Document, Location

Model = TypeVar("Model", bound=BaseModel)
Format = Annotated[Literal[1], BeforeValidator(lambda stated: 1 if stated == "1" else stated)]
"""The type of the optional `format` key in a file that people edit."""


class Record(BaseModel, defer_build=True):
    """A JSON document with a format version."""

    format: int = FORMAT

    def encode(self, indent: int | None = 2) -> bytes:
        # Unlike pydantic, `json` can write source text that was not valid UTF-8.
        return json.dumps(self.model_dump(), indent=indent).encode() + b"\n"

    @classmethod
    def decode(cls, data: bytes, place: str) -> Self:
        return decode_record(data, place, cls.model_validate, cls.model_fields["format"].default)


class YamlModel(BaseModel, defer_build=True):
    """A mapping in a file that people edit."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, given: Any) -> Any:
        """Keys may be in any case, and a key with no value counts as unset."""
        if not isinstance(given, dict):
            return given
        return {str(key).lower(): value for key, value in given.items() if value is not None}


class UnknownKeyError(ValueError):
    """Raised by the validator of a model that checks its own keys."""

    def __init__(self, what: str, key: str, hint: str) -> None:
        super().__init__(f'unknown {what} "{key}"')
        self.key = key
        self.hint = hint


def compacted(model: Model) -> Model:
    """Let `model` share the set of its given fields, which is about half of its memory.

    It must be frozen, or have all of its fields given, as an assignment adds to that set.
    """
    given = _shared_set(frozenset(model.model_fields_set))
    object.__setattr__(model, "__pydantic_fields_set__", given)
    return model


@functools.lru_cache
def _shared_set(names: frozenset[str]) -> set[str]:
    return set(names)


def encode_rows(head: dict[str, Any], key: str, rows: Iterable[Any]) -> Iterator[bytes]:
    """Encode JSON with one line per row. That is short to review, and faster than indenting."""
    yield f'{json.dumps(head)[:-1]}, "{key}": [\n'.encode()
    for number, row in enumerate(rows):
        yield b",\n" * (number > 0) + json.dumps(row).encode()
    yield b"\n]}\n"


def validate_yaml(document: "Document", model: type[Model], hint: str | None = None) -> Model:
    """Build `model` from a YAML file, or raise an error with the line of the first problem."""
    if "format" in model.model_fields:
        document.require_readable()
    try:
        return model.model_validate({} if document.value is None else document.value)
    except ValidationError as error:
        location, problem, own_hint = first_problem(error, model)
        raise InputError(f"{document.place(location)}: {problem}", own_hint or hint) from None


def first_problem(
    error: ValidationError, model: type[BaseModel]
) -> tuple["Location", str, str | None]:
    """The location and message of the first problem, with a hint if it is a misspelt key."""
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


def _keys_at(model: type[BaseModel], location: "Location") -> list[str]:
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
