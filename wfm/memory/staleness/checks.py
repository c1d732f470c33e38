"""What the checks of paths, symbols and tasks share."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wfm.git import history
from wfm.memory.bank import Bank
from wfm.memory.staleness.caches import HistoryCache, Memo
from wfm.memory.staleness.dating import Claim
from wfm.memory.staleness.repo_state import Contents, RepoState

Kind = Literal["moved", "gone", "changed", "emptied", "missing"]
Written = Callable[[Collection[Claim]], dict[Claim, str | None]]


class Fault(NamedTuple):
    kind: Kind
    commit: str | None = None
    now: str | None = None
    was: str = ""
    """The path that it named."""


class Loss(NamedTuple):
    """Files that supported a claim in one commit, and no longer do."""

    since: str
    paths: Collection[str]
    supports: Callable[[str, str], bool]
    """Given a path and a blob."""


@dataclass
class Context:
    """What a check looks at, and what it has found on the way."""

    bank: Bank
    contents: Contents
    history: HistoryCache
    now: RepoState
    written: Written
    verdicts: Memo
    paths: Collection[Claim]
    """The claims that are paths, which tell where the symbols near them are."""
    base_files: Collection[str] = ()
    """The files of a base commit, whose deletion a shallow clone may not show."""
    targets: dict[Claim, str] = field(default_factory=dict)
    """The file that each claim cites, or the directory, with a final slash."""
    watched: set[str] = field(default_factory=set)
    """Further paths, a change to which could alter the result."""

    def breaking_commits(self, losses: Mapping[Claim, Loss]) -> dict[Claim, str | None]:
        """The newest commit that took each claim's support away. `None` if HEAD still has it."""
        contents, root = self.contents, self.bank.root
        found: dict[Claim, str | None] = dict.fromkeys(losses)
        contents.load(contents.committed.get(p, "") for x in losses.values() for p in x.paths)
        committed = {
            claim: loss
            for claim, loss in losses.items()
            if not any(loss.supports(p, contents.committed.get(p, "")) for p in loss.paths)
        }
        if not committed:
            return found
        since = history.common_ancestor(root, sorted({loss.since for loss in committed.values()}))
        paths = {path for loss in committed.values() for path in loss.paths}
        specs = history.pathspecs(paths)
        span = history.commits_between(root, since, contents.head, specs)
        changes = [each for each in history.changes_in(root, span, specs) if each.path in paths]
        contents.load(blob for change in changes for blob in change.old_blobs)
        for claim, (_, own, supports) in committed.items():
            commits = (
                change.commit
                for change in changes
                if change.path in own and any(supports(change.path, b) for b in change.old_blobs)
            )
            found[claim] = next(commits, None)
        return found
