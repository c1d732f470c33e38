"""A program written against a release keeps working. Lines of public_*.txt may only grow."""

import dataclasses
import enum
import inspect
import re
import typing
from pathlib import Path

import pydantic

import wfm

from helpers.projects import CHECKOUT

OPAQUE = {
    "WorkflowPlan.pin",
    "decide_pattern().survey.checkout",
    "decide_pattern().survey.store",
    "decide_pattern().survey.history",
    "decide_pattern().survey.patterns.seen.change",
    "import_workflow().grade.profile",
}
"""Fields whose own fields are in neither the manual nor a command's JSON."""


def outline(value):
    if inspect.isfunction(value):
        signature = inspect.signature(value)
        bare = [
            p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
            for p in signature.parameters.values()
        ]
        return str(inspect.Signature(bare)).replace("=Ellipsis", "=")
    if issubclass(value, enum.Enum):
        names = value.__members__
    elif issubclass(value, pydantic.BaseModel):
        names = [name for name, field in value.model_fields.items() if not field.exclude]
    elif dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = [name for name in vars(value) if not name.startswith("_")]
    return f": {' '.join(names)}".rstrip()


def test_the_api_is_as_recorded():
    now = [name + outline(getattr(wfm, name)) for name in wfm.__all__]
    assert now == Path(__file__).with_name("public_api.txt").read_text().splitlines()


def fields_of(kind):
    """The type of each field, or nothing if `kind` is not a record type."""
    if issubclass(kind, pydantic.BaseModel):
        kind.model_rebuild()
        return {name: f.annotation for name, f in kind.model_fields.items() if not f.exclude}
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        return typing.get_type_hints(kind)
    return {}


def shapes(place, hint, seen):
    """A line for each record type in `hint`, named by the place where it is first reached."""
    if typing.get_origin(hint) or not inspect.isclass(hint):
        for part in typing.get_args(hint):
            yield from shapes(place, part, seen)
    elif hint in seen:
        yield f"{place} = {seen[hint]}"
    elif issubclass(hint, enum.Enum) and issubclass(hint, str):
        yield f"{place}: {' | '.join(str(member.value) for member in hint)}"
    elif fields := fields_of(hint):
        seen[hint] = place
        yield f"{place}: {' '.join(fields)}"
        for name, inner in fields.items():
            if not name.startswith("_") and f"{place}.{name}" not in OPAQUE:
                yield from shapes(f"{place}.{name}", inner, seen)


def returned_types():
    seen = {}
    for name in wfm.__all__:
        if inspect.isfunction(value := getattr(wfm, name)):
            hint = inspect.signature(value).return_annotation
            hint = eval(hint, value.__globals__) if isinstance(hint, str) else hint
            yield from list(shapes(f"{name}()", hint, seen)) or [f"{name}() -> {hint.__name__}"]
        else:
            yield from shapes(name, value, seen)


def test_the_returned_types_are_as_recorded():
    recorded = Path(__file__).with_name("public_types.txt").read_text().splitlines()
    assert list(returned_types()) == recorded


def test_each_public_name_is_offered_and_in_the_manual():
    page = (CHECKOUT / "docs/reference/python.md").read_text()
    assert [name for name in wfm.__all__ if not re.search(rf"[`.]{name}[`(]", page)] == []
    assert [getattr(wfm, name).__name__ for name in wfm.__all__] == wfm.__all__
    assert [name for name in dir(wfm) if not name.startswith("_")] == wfm.__all__
