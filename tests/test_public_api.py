"""A program written against a release keeps working. Lines of public_api.txt may only grow."""

import dataclasses
import enum
import inspect
import re
from pathlib import Path

import pydantic

import wfm

from support import CHECKOUT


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


def test_each_public_name_is_offered_and_in_the_manual():
    page = (CHECKOUT / "docs/reference/python.md").read_text()
    assert [name for name in wfm.__all__ if not re.search(rf"[`.]{name}[`(]", page)] == []
    assert [getattr(wfm, name).__name__ for name in wfm.__all__] == wfm.__all__
    assert [name for name in dir(wfm) if not name.startswith("_")] == wfm.__all__
