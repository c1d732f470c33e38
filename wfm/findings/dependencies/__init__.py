"""Which fixes cannot be on a branch without which others, judged from the code alone.

`edits` reads the words around every splice, which is cheap. Each other module is one rule, and
parses a file only where the words leave a doubt.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from wfm.findings.dependencies import brackets, calls, files, names, renames, unused
from wfm.findings.dependencies.edits import History, Link
from wfm.findings.dependencies.tests import is_test_fix, tested_by
from wfm.findings.plan import Fix, Step

__all__ = ["closure", "followers", "is_test_fix", "needs", "tested_by"]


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


def closure(needed: Mapping[Fix, set[Fix]], fixes: Iterable[Fix]) -> set[Fix]:
    """These fixes, and all that they need."""
    found = set(pending := list(fixes))
    while pending:
        pending += (new := needed.get(pending.pop(), set()) - found)
        found |= new
    return found


def followers(needed: Mapping[Fix, set[Fix]], gone: Iterable[Fix]) -> dict[Fix, Fix]:
    """The other fixes that cannot stay without these, each with the one that it goes with."""
    users = defaultdict(list)
    for fix, others in needed.items():
        for other in others:
            users[other].append(fix)
    causes = {fix: fix for fix in gone}
    for fix in (pending := list(causes)):
        new = [user for user in users[fix] if user not in causes]
        causes |= dict.fromkeys(new, causes[fix])
        pending += new
    return {fix: cause for fix, cause in causes.items() if fix is not cause}


def _blockers(history: History) -> Iterator[Link]:
    fixes = [fix for _, fixes in history.steps for fix in fixes]
    if blocked := [fix for fix in fixes if fix.blockers]:
        by_id = {id: fix for fix in fixes for id in fix.ids}
        yield from ((fix, by_id[id]) for fix in blocked for id in fix.blockers if id in by_id)
