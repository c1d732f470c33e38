"""Finds the instructions of a body that stands on its header's line, as in `if x: return y`.

That the line ran does not show that the body did. Python has instructions' columns from 3.11 on.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

_MAY_HAVE_ONE = re.compile(
    rb"(?m)^[ \t]*(?:async|def|if|elif|else|for|while|with|try|except|finally|case)\b"
    rb".*:[ \t]*[^\s#]"
)
_columns: dict[str, dict[int, int]] = {}


def read(code: CodeType) -> bool:
    """Look at a module's file. Returns whether it has any such body."""
    if hasattr(code, "co_positions") and (name := code.co_filename) not in _columns:
        with open(name, "rb") as file:
            source = file.read()
        _columns[name] = _find(source) if _MAY_HAVE_ONE.search(source) else {}
    return bool(_columns.get(code.co_filename))


def offsets(code: CodeType) -> dict[int, int]:
    """The line of each instruction that belongs to such a body."""
    if not (columns := _columns.get(code.co_filename)):
        return {}
    return {
        2 * number: line
        for number, (line, _, column, _) in enumerate(code.co_positions())
        if line in columns and column is not None and column >= columns[line]
    }


def _find(source: bytes) -> dict[int, int]:
    import ast

    lines, found = source.removeprefix(b"\xef\xbb\xbf").splitlines(), {}
    for node in ast.walk(ast.parse(source)):
        bodies = (getattr(node, name, None) for name in ("body", "orelse", "finalbody"))
        for first in (body[0] for body in bodies if isinstance(body, list) and body):
            is_stub = isinstance(getattr(first, "value", None), ast.Constant)
            is_stub &= isinstance(first, ast.Expr)
            is_stub |= isinstance(node, ast.ClassDef)
            if not is_stub and lines[first.lineno - 1][: first.col_offset].strip():
                found[first.lineno] = first.col_offset
    return found
