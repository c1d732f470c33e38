"""When a difference is large enough to matter to a note. Spacing never is."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from wfm.memory.staleness import definitions

REWRITTEN_SHARE = 0.5

Outcome = Literal["same", "changed", "missing"]


def compare_file(old: str, new: str, cited_lines: Iterable[tuple[int, int]]) -> Outcome:
    """Changed if half of its lines are gone, or half of a range that the note points at."""
    before, after = old.split("\n"), substance(new)
    parts = [old, *("\n".join(before[max(first - 1, 0) : last]) for first, last in cited_lines)]
    return "changed" if any(_is_rewritten(substance(part), after) for part in parts) else "same"


def compare_symbol(old: str, new: str, path: str, symbol: str) -> Outcome:
    """Any edit of a function counts. A class is judged as a file is, since it is as broad."""
    before, after = (definitions.definition(text, path, symbol) for text in (old, new))
    if not before:
        return "same"
    if not after:
        return "missing"
    if definitions.is_type(before):
        changed = _is_rewritten(substance("\n".join(before)), substance("\n".join(after)))
    else:
        changed = _code(before) != _code(after)
    return "changed" if changed else "same"


def substance(text: str) -> Counter[str]:
    """The lines that say something. A lone bracket survives any rewrite."""
    lines = text.replace(" ", "").replace("\t", "").replace("\r", "").split("\n")
    return Counter(line for line in lines if line.strip("()[]{},;"))


def similarity(one: Counter[str], other: Counter[str]) -> float:
    return (one & other).total() / max(one.total(), other.total(), 1)


def _is_rewritten(before: Counter[str], after: Counter[str]) -> bool:
    return bool(before) and (before - after).total() >= REWRITTEN_SHARE * before.total()


def _code(lines: list[str]) -> str:
    """Less comment lines, and what a formatter changes."""
    code = "".join(line for line in lines if not line.lstrip().startswith(("# ", "//")))
    return "".join(code.split()).replace("'", '"').replace(",)", ")").replace(",]", "]")
