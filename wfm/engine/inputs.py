"""Gives a workflow's inputs the types of their defaults."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from wfm.errors import InputError
from wfm.text import did_you_mean
from wfm.workflows.model import Input, Workflow
from wfm.workflows.templates import as_text


def checked(workflow: Workflow, given: Mapping[str, Any], source: str) -> dict[str, Any]:
    """`source` is where they were given."""
    values = {}
    for typed, value in given.items():
        name = typed.strip().lower().replace("-", "_")
        if name not in workflow.inputs:
            hint = did_you_mean(name, workflow.inputs)
            raise InputError(f'{source}: {workflow.name} has no input "{typed}"', hint)
        values[name] = _converted(value, workflow.inputs[name], f"{source}: {name}")
    return values


def _converted(value: Any, setting: Input, place: str) -> Any:
    default = setting.default
    if isinstance(default, list):
        words = value if isinstance(value, list) else as_text(value).split(",")
        return [word.strip() if isinstance(word, str) else word for word in words if word != ""]
    if isinstance(default, str):
        choices = {choice.lower(): choice for choice in setting.choices}
        text = as_text(value)
        if choices and text.lower() not in choices:
            raise InputError(f'{place} cannot be "{text}"', did_you_mean(text, setting.choices))
        return choices.get(text.lower(), text)
    number: Any = int | Annotated[float, Field(allow_inf_nan=False)]
    try:
        return TypeAdapter(bool if isinstance(default, bool) else number).validate_python(value)
    except ValidationError:
        wanted = "true or false" if isinstance(default, bool) else "a number"
        raise InputError(f'{place} cannot be "{value}"', f"give {wanted}") from None
