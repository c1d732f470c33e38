"""Which fixes cannot be on a branch without which others, judged from the code alone.

`edits` reads the words around every splice, which is cheap. Each other module is one rule, and
parses a file only where the words leave a doubt.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wfm.findings.dependencies import brackets, calls, files, names, renames, unused
from wfm.findings.dependencies.edits import History, Link
from wfm.findings.dependencies.tests import is_test_fix, tested_by
from wfm.findings.plan import Fix, Step

__all__ = ["is_test_fix", "needs", "tested_by"]


def needs(steps: Sequence[Step]) -> dict[Fix, set[Fix]]:
    """For each fix that needs others, those that it needs directly. There may be cycles."""
    history = History(steps)
    needed = defaultdict(set)
    for rule in (
        _blockers,
        *(each.links for each in (names, calls, unused, files, renames, brackets)),
    ):
        for fix, other in rule(history):
            if fix is not other:
                needed[fix].add(other)
    return dict(needed)


def _blockers(history: History) -> Iterator[Link]:
    fixes = [fix for _, fixes in history.steps for fix in fixes]
    if blocked := [fix for fix in fixes if fix.blockers]:
        by_id = {id: fix for fix in fixes for id in fix.ids}
        yield from ((fix, by_id[id]) for fix in blocked for id in fix.blockers if id in by_id)
