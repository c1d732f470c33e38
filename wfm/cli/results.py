"""Prints what a memory function returned."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from wfm.cli.text import print_json, safe, say

if TYPE_CHECKING:
    from wfm.memory.notes import Memory


def report(result: Any, as_json: bool, lines: Iterable[str]) -> None:
    """`result` is a dataclass, and `lines` say the same to a person."""
    if as_json:
        print_json(dataclasses.asdict(result))
    else:
        for line in lines:
            say(safe(line))


def memory_lines(memories: Iterable["Memory"]) -> Iterator[str]:
    for memory in memories:
        yield memory.path
        yield f"  {memory.excerpt}"
        if memory.superseded_by:
            yield f"  superseded by {memory.superseded_by}"
        yield from (f"  stale: {stale.describe()}" for stale in memory.stale[:3])
