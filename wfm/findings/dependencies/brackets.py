"""Links between fixes that do not parse apart, as when one opens a block and another closes it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from wfm.checks.syntax_errors import new_error
from wfm.findings.contents import Contents
from wfm.findings.dependencies.edits import Edit, History, Link, mutual
from wfm.findings.plan import Fix, splices_of

_CLAUSES = {b"try", b"except", b"finally", b"else", b"elif"}
_INDENT = re.compile(rb"(?m)^[ \t]*(?=\S)")
_MAX_GROUP = 12


def links(history: History) -> Iterator[Link]:
    by_file: defaultdict[tuple[int, str], list[Edit]] = defaultdict(list)
    for edit in history.edits:
        by_file[edit.step, edit.splice.path].append(edit)
    for (step, path), edits in by_file.items():
        if len(edits) > 1 and (doubtful := _unbalanced(edits)):
            in_order = sorted(edits, key=lambda edit: edit.splice[1:3])
            fixes = list(dict.fromkeys(edit.fix for edit in in_order))
            yield from _in_file(history.steps[step][0], path, fixes, doubtful)


def _unbalanced(edits: list[Edit]) -> set[Fix]:
    """The fixes that may not parse alone."""
    opened: defaultdict[tuple[Fix, int], int] = defaultdict(int)
    reindenting = set()
    for edit in edits:
        old, new = edit.old, edit.new
        for left, right in (b"()", b"[]", b"{}"):
            if more := new.count(left) - new.count(right) - old.count(left) + old.count(right):
                opened[edit.fix, left] += more
        if edit.splice.path.endswith(".py"):
            was, now = _INDENT.search(old), _INDENT.search(new)
            if (edit.changed & _CLAUSES and not edit.is_import) or (
                was and now and was[0] != now[0]
            ):
                reindenting.add(edit.fix)
    return reindenting | {fix for (fix, _), more in opened.items() if more}


def _in_file(before: Contents, path: str, fixes: list[Fix], doubtful: set[Fix]) -> Iterator[Link]:
    def parses(group: list[Fix]) -> bool:
        own = (splice for splice in splices_of(group) if splice.path == path)
        return not new_error(path, before[path], before.spliced(own)[path])

    failing = [fix for fix in fixes if fix in doubtful and not parses([fix])]
    while failing:
        runs = (failing[:size] for size in range(2, min(len(failing), _MAX_GROUP) + 1))
        if not (group := next(filter(parses, runs), None)):
            group = next(filter(parses, _around(fixes, fixes.index(failing[0]))), failing[:1])
        yield from mutual(group)
        failing = [fix for fix in failing if fix not in group]


def _around(fixes: list[Fix], at: int) -> Iterator[list[Fix]]:
    """The runs of neighbours that start or end with one fix, the shortest first."""
    for size in range(1, min(len(fixes), _MAX_GROUP)):
        yield from (fixes[max(at - size, 0) : at + 1], fixes[at : at + size + 1])
