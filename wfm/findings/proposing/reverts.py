"""Reads from a branch's commits which fixes people have taken out of it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from wfm.findings.proposing.fingerprints import TRAILER
from wfm.git.history import Logged

_GIT_REVERT = re.compile(r"^This reverts commit ([0-9a-f]{7,40})\b", re.MULTILINE)


@dataclass
class Reverts:
    fixes: set[str] = field(default_factory=set)
    """Their fingerprints, or what another trailer calls them."""
    commits: list[Logged] = field(default_factory=list)
    """Those that do nothing else, so that leaving the fixes out says the same."""


def is_own(commit: Logged) -> bool:
    is_record = commit.subject.startswith("chore(wfm): record run") and commit.trailers("Wfm-Run")
    return bool(commit.trailers(TRAILER) or is_record)


def find(
    commits: Sequence[Logged], touched: Callable[[str], set[str]], named_by: str = TRAILER
) -> Reverts:
    """`commits` are oldest first. Reverting a revert puts its fixes back."""
    found, by_finding = Reverts(), dict[str, str]()
    # For each commit, whether it leaves a fix in or out.
    effects: dict[str, dict[str, bool]] = {}
    for commit in commits:
        named = tuple(_GIT_REVERT.findall(commit.message))
        targets = [id for id in effects if id.startswith(named)] if named else []
        if targets:
            effect = {fix: not is_in for id in targets for fix, is_in in effects[id].items()}
            if touched(commit.id) <= set().union(*map(touched, targets)):
                found.commits.append(commit)
        elif ids := commit.trailers("Wfm-Reverts"):
            effect = {by_finding[id]: False for id in ids if id in by_finding}
            found.commits += [commit] if effect else []
        elif (fixes := commit.trailers(named_by)) or is_own(commit):
            by_finding.update(zip(commit.trailers("Wfm-Finding"), fixes, strict=False))
            effects[commit.id] = dict.fromkeys(fixes, True)
            continue
        else:
            continue
        effects[commit.id] = effect
        found.fixes = {fix for fix in found.fixes | effect.keys() if not effect.get(fix)}
    return found
