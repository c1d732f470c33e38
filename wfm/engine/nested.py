"""The texts inside a value that is made of lists and dictionaries."""

from collections.abc import Callable, Iterator
from typing import Any


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy as JSON would give it back: with lists for tuples, and plain text for keys."""
    if isinstance(value, str):
        return change(str(value))
    if isinstance(value, list | tuple):
        return [with_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {str(key): with_texts(item, change) for key, item in value.items()}
    return value
