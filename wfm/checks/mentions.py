"""The places in some files that a command's output names, as tracebacks and compilers do."""

import re
from collections import defaultdict
from collections.abc import Iterable

from wfm.wording import without_colour

_READ_FROM_EACH_END = 2**20
_MOST_LINES = 200
_PLACE = re.compile(
    r"""
    (?<![\w.@+/\\-]) (?P<path>[\w.@+/\\-]{1,500})
    (?:(?: : | \( | ",\ line\  | \ on\ line\  | :line\  | :\ line\  | :\[ ) (?P<line>\d{1,9}))?
    """,
    re.VERBOSE,
)
_SEPARATOR = re.compile(r"[/\\]")


def mentions(output: str, paths: Iterable[str]) -> dict[str, list[int]]:
    """The lines that `output` names in each of `paths` that it names at all."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[_parts(path)[-1]].append(path)
    if len(output) > 2 * _READ_FROM_EACH_END:
        output = f"{output[:_READ_FROM_EACH_END]}\n{output[-_READ_FROM_EACH_END:]}"
    found: dict[str, dict[int, None]] = {}
    for named, line in dict.fromkeys(_PLACE.findall(without_colour(output))):
        parts = _parts(named.rstrip("."))
        for path in by_name.get(parts[-1], ()):
            # Either may be the longer: an absolute path, or the bare name that Go and Java print.
            if all(a == b for a, b in zip(parts[::-1], _parts(path)[::-1], strict=False)):
                found.setdefault(path, {}).update({int(line): None} if line else {})
    return {path: list(lines)[:_MOST_LINES] for path, lines in found.items()}


def _parts(path: str) -> list[str]:
    """Of a path with spaces, only what follows the last can be told from the words around it."""
    parts = _SEPARATOR.split(path.rpartition(" ")[2])
    return [part for part in parts[:-1] if part not in (".", "..")] + parts[-1:]
