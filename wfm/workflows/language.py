"""Expressions and templates: Jinja, cut down to what reads data and must end.

There are no calls, no assignments, no imports and no attributes, only keys. An expression may
also use `&&`, `||` and `!`. Jinja is slow to import, so `interpreter` waits until it is needed.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

Variables = Mapping[str, Any]

_WHOLE = re.compile(r"\s*\{\{((?:(?!\}\}).)*)\}\}\s*", re.DOTALL)


class LanguageError(Exception):
    def __init__(self, message: str, line: int = 1, hint: str | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.hint = hint


def evaluate(expression: str, variables: Variables) -> Any:
    from wfm.workflows import interpreter

    return interpreter.evaluate(expression, variables)


def render(template: str, variables: Variables, show: Callable[[Any], str] | None = None) -> str:
    """`show` turns the value of each `{{ }}` into text."""
    from wfm.workflows import interpreter

    return interpreter.render(template, variables, show)


def references(source: str, *, is_template: bool) -> tuple[tuple[tuple[str, ...], int], ...]:
    """Each variable that `source` reads, as its dotted path, with the line."""
    from wfm.workflows import interpreter

    return interpreter.references(source, is_template=is_template)


def broken(why: str) -> Any:
    """A value that is an error only where it is used."""
    from wfm.workflows import interpreter

    return interpreter.broken(why)


def resolve(value: Any, variables: Variables) -> Any:
    """A template that is one `{{ }}` keeps its value's type."""
    if isinstance(value, list | tuple):
        return [resolve(item, variables) for item in value]
    if isinstance(value, dict):
        return {key: resolve(item, variables) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    whole = _WHOLE.fullmatch(value)
    return evaluate(whole[1], variables) if whole else render(value, variables)


def literal(text: str) -> str:
    """A template that renders as `text`, also where a `{{ }}` follows it."""
    return re.sub(r"\{(?=[{%]|\Z)", "{{ '{' }}", text)


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple) and not any(isinstance(v, dict | list) for v in value):
        return ", ".join(map(as_text, value))
    if isinstance(value, list | dict):
        return as_toon(value)
    return json.dumps(value) if isinstance(value, bool) else "" if value is None else str(value)


def as_toon(value: Any) -> str:
    import toon_format  # Slow to import.

    # A file's name need not be valid UTF-8.
    return toon_format.encode(
        json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    )
