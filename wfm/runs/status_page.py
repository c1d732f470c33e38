"""The Markdown of `status.md`, which every workflow run and every run of `implement` leaves."""

import json
from collections.abc import Iterator
from typing import Any

from wfm.text import escape_markdown, one_line


def table(title: str, columns: list[str], rows: list[list[Any]]) -> Iterator[str]:
    """A section with a table, or nothing if there are no rows."""
    if rows:
        yield f"## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}"
        yield from (f"| {' | '.join(map(inline, row))} |" for row in rows)
        yield ""


def inline(value: Any, width: int = 600) -> str:
    """A value on one line, escaped so that a forge shows an agent's or a tool's text as text."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return escape_markdown(one_line("" if value is None else text, width))
