"""Whether an edit to a test can be a repair, judged from the source alone."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import get_args

from wfm.checks.test_edits import find_edits
from wfm.checks.test_edits.inventory import Inventory, read_inventory
from wfm.checks.test_edits.kinds import Kind, Weakening
from wfm.checks.test_edits.verdicts import grade
from wfm.languages.assertions import is_constant
from wfm.languages.syntax import Node, Words


def is_no_weaker(path: str, old: bytes, new: bytes) -> bool:
    """Whether the same tests still run and expect the same. Imports and helpers may change."""
    was, now = read_inventory(path, old), read_inventory(path, new)
    if not (was and now):
        return False
    imports = {item.name for item in now.items if item.role == "import"} - {"*"}
    imports -= {item.name for item in now.items if item.role != "import"}
    tests = {each.item.name for each in was.definitions if each.is_test}
    for edit in find_edits(path, old, new):
        name = (edit.test or "").rpartition("::")[2]
        is_import = edit.kind is Kind.REDEFINED and name in imports
        is_unused = edit.kind is Kind.DELETED and name and name not in tests
        if not (edit.kind in (Kind.CHANGED, Kind.EXTENDED) or is_import or is_unused):
            return False
    verdicts = grade({path: (old, new)}, lambda _: None, [path])
    worse = (*get_args(Weakening), "expected_changed")
    return not (verdicts.renamed or any(note.kind in worse for note in verdicts.notes))


def only_corrects_names(path: str, old: bytes, new: bytes) -> bool:
    """Whether it keeps every value and operator of the assertions, and adds none around them.

    That leaves room to correct a name or an import, to remove dead code, and to add assertions.
    """
    was, now = read_inventory(path, old), read_inventory(path, new)
    if not (was and now):
        return False
    names = {each.name for each in was.definitions}
    added = [each.item.node for each in now.definitions if each.is_test and each.name not in names]
    return _claims(was) <= _claims(now) and _outside_checks(now, added) <= _outside_checks(was, [])


def _claims(file: Inventory) -> Counter[object]:
    claims = ((each.name, check.claim) for each in file.definitions for check in each.checks)
    return Counter((name, claim._replace(subject=_values(claim.subject))) for name, claim in claims)


def _outside_checks(file: Inventory, without: Iterable[Node]) -> Counter[str]:
    left_out = {id(node) for node in without}
    left_out |= {id(check.node) for each in file.definitions for check in each.checks}
    found, pending = Counter[str](), [item.node for item in file.items if item.role != "import"]
    while pending:
        if id(node := pending.pop()) in left_out:
            continue
        if node.children and "string" not in node.type:
            pending += node.children
        else:
            found.update(_values(node.words()))
    return found


def _values(words: Words) -> Words:
    """The literals and operators, and the keywords that decide what runs."""
    return tuple(w for w in words if is_constant((w,)) or re.fullmatch("if|not|or|try|return", w))
