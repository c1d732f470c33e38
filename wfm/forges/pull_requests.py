"""Publishes wfm's branches and pull requests on any forge, and keeps its comments up to date.

wfm overwrites a branch only if `foreign_commits` finds nobody else's work on it.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from wfm.errors import InputError, WfmError
from wfm.forges import text
from wfm.forges.base import Comment, Forge, PullRequest
from wfm.git import history
from wfm.git.history import LogEntry
from wfm.text import join_first, one_line
from wfm.version import FORMAT, require_readable

_MARKER = "<!-- wfm -->"

IsOwn = Callable[[LogEntry], bool]
"""Whether a commit looks like one that wfm makes for the branch in question."""

_METADATA = re.compile(r"\s*<!-- wfm(?::(\w+) ([\w ]*))? -->")
_PUSHED = "pushed"
_DRAFT = re.compile(r"(?i)(?:draft:|\[draft\]|\(draft\)|wip:|\[wip\])\s*")
"""On GitLab and Gitea, only such a start of its title makes a pull request a draft."""


class ForeignCommitsError(WfmError):
    """Rebuilding the branch would lose somebody's commits."""

    exit_code = 3

    def __init__(self, where: str, commits: Iterable[LogEntry]) -> None:
        super().__init__(
            f"{where} has commits that wfm did not make, so it is left alone: "
            f"{describe_commits(commits)}",
            "merge it, or move those commits to a branch of their own and delete this one",
        )


@dataclass(frozen=True)
class Published:
    number: int
    url: str
    action: Literal["opened", "updated", "unchanged", "closed"]

    def describe(self) -> str:
        return f"Pull request {self.url} ({self.action})"


@dataclass
class RollingPullRequest:
    """A long-lived pull request whose branch wfm rebuilds each time.

    What the next run must know is kept in hidden lines at the top of the body, since a fresh clone
    has nothing else, and a squash keeps no commit.
    """

    forge: Forge
    branch: str
    base: str
    tip: str | None
    """The tip of the branch on the forge."""
    pulls: list[PullRequest]
    """wfm's own pull requests from this branch, newest first."""

    @classmethod
    def find(cls, forge: Forge, branch: str, base: str, base_commit: str) -> Self:
        """Read the branch and its pull requests, and fail early if the token may not push."""
        forge.require_push(base_commit, branch)
        pulls = forge.pulls(branch)
        for pull in pulls:
            if pull.state == "open" and not (has_marker(pull) and pull.base == base):
                problem = f"{pull.url} is open for {branch}, and is not wfm's own into {base}"
                raise InputError(problem, "merge or close it first")
        if tip := forge.remote.fetch(branch):
            forge.remote.deepen(base)
        own = [pull for pull in pulls if has_marker(pull) and pull.base == base]
        return cls(forge, branch, base, tip, own)

    @property
    def pull(self) -> PullRequest | None:
        return next((pull for pull in self.pulls if pull.state == "open"), None)

    def foreign_commits(self, commits: Iterable[LogEntry], is_own: IsOwn) -> list[LogEntry]:
        """Like `foreign_commits`, which here includes any commit that wfm did not push itself."""
        root, unpushed = self.forge.remote.root, set()
        last = self.pull or next((pull for pull in self.pulls if pull.commit == self.tip), None)
        if last and self.tip and (pushed := read_metadata(last).get(_PUSHED, "").split()):
            unpushed = {commit.id for commit in history.log(root, self.tip, without=pushed)}
        return foreign_commits(
            root, commits, lambda c: c.id not in unpushed and is_own(c), branch=self.branch
        )

    def discard(self, commits: list[LogEntry], where: str) -> list[str]:
        """Allow dropping foreign commits only if their pull request has ended. Returns warnings."""
        if not commits:
            return []
        root, ended = self.forge.remote.root, [p for p in self.pulls if p.state != "open"][:1]
        later = history.log(root, commits[-1].id, without=[p.commit for p in ended if p.commit])
        if self.pull or {commit.id for commit in later} & {commit.id for commit in commits}:
            raise ForeignCommitsError(where, commits)
        return [
            f"{where} starts afresh, as {ended[0].url} has ended with {describe_commits(commits)}"
        ]

    def update_metadata(self, metadata: Mapping[str, str]) -> None:
        """Add to the open pull request's metadata. Fails if it has been closed or merged."""
        if not self.pull:
            return
        if (pull := self.forge.pull(self.pull.number)).state != "open":
            raise WfmError(f"{pull.url} was {pull.state} meanwhile", "pull, and run this again")
        if (merged := read_metadata(pull) | dict(metadata)) != read_metadata(pull):
            body = _with_metadata(merged, _without_metadata(pull.body))
            self.forge.update_pull(pull.number, pull.title, add_marker(body))

    def publish(
        self, commit: str, title: str, body: str, metadata: Mapping[str, str] | None = None
    ) -> Published:
        metadata, pull = {"format": str(FORMAT), **(metadata or {})}, self.pull
        # Save this first, so that it is not lost if a step after the push fails.
        self.update_metadata(
            metadata | {_PUSHED: f"{commit} {self.tip or ''}"} if commit != self.tip else {}
        )
        body = _with_metadata(metadata | {_PUSHED: commit}, body)
        made = publish(
            self.forge,
            commit,
            self.branch,
            title=title,
            body=body,
            base=self.base,
            replaces=self.tip,
        )
        if pull and pull.number == made.number:
            return Published(
                made.number, made.url, "unchanged" if commit == self.tip else "updated"
            )
        return Published(made.number, made.url, "opened")


def foreign_commits(
    root: Path, commits: Iterable[LogEntry], is_own: IsOwn, *, branch: str | None = None
) -> list[LogEntry]:
    """The commits that rebuilding a branch would lose.

    A merge with no edits of its own does not count. An amended commit still looks like wfm's, so
    the reflog of the local `branch` is read too.
    """
    amended = history.amended_commits(root, f"refs/heads/{branch}") if branch else set()
    others = (commit for commit in commits if commit.id in amended or not is_own(commit))
    return [commit for commit in others if not history.is_plain_merge(root, commit)]


def is_own_branch(
    root: Path, tip: str, bases: Iterable[str], is_own: IsOwn, *, branch: str | None = None
) -> bool:
    """Whether `tip` adds commits to `bases`, and none of them is foreign."""
    commits = history.log(root, tip, without=bases)
    return bool(commits) and not foreign_commits(root, commits, is_own, branch=branch)


def publish(
    forge: Forge,
    commit: str,
    branch: str,
    *,
    title: str,
    body: str,
    base: str,
    replaces: str | None = None,
    pull: PullRequest | None = None,
) -> PullRequest:
    """Push `commit` to `branch`, and open its pull request or update the open one.

    The push only goes forwards, unless `replaces` names the remote commit to overwrite. `pull` is
    the open pull request, if the caller has it. Pass other people's words in `body` through
    `forges.text`.
    """
    forge.me()
    if commit != replaces:
        forge.remote.push(commit, branch, replaces=replaces)
    body = add_marker(body)
    if not (pull := pull or next(iter(forge.pulls(branch, only_open=True)), None)):
        return forge.open_pull(branch, base, title, body)
    if (draft := _DRAFT.match(pull.title)) and not _DRAFT.match(title):
        title = draft[0] + title
    if (
        pull.title in (title, text.title(title))
        and pull.body.strip() == text.truncate(body).strip()
    ):
        return pull
    return forge.update_pull(pull.number, title, body)


def add_marker(body: str) -> str:
    return f"{_MARKER}\n\n{body}"


def has_marker(pull: PullRequest) -> bool:
    """Whether wfm opened it. The author would not tell, as the token's user can change."""
    return _MARKER in pull.body


def issue_reference(issue: int, *, closes: bool) -> str:
    """The opening words of the body of an issue's pull request."""
    return f"{'Closes' if closes else 'For'} #{issue}."


def find_issue_pulls(forge: Forge, issue: int) -> list[PullRequest]:
    """The open pull requests that wfm opened for an issue."""
    openings = [
        add_marker(issue_reference(issue, closes=closes)).split() for closes in (True, False)
    ]
    pulls = forge.pulls(only_open=True)
    return [pull for pull in pulls if pull.body.split()[: len(openings[0])] in openings]


def closing_reason(forge: Forge, pull: PullRequest) -> Comment | None:
    """The last comment on a pull request from a person with write access."""
    outsiders = set()
    for comment in reversed(forge.pull_comments(pull.number)):
        if comment.author in outsiders or comment.author.endswith("[bot]"):
            continue
        if forge.can_write(comment.author):
            return comment
        outsiders.add(comment.author)
    return None


def upsert_comment(
    forge: Forge, issue: int, key: str, body: str, *, on_pull: bool = False
) -> Comment:
    """Create or update wfm's one comment under `key`, on an issue or else a pull request."""
    me, mark = forge.me(), f"<!-- wfm:{key} -->"
    body = f"{mark}\n\n{body}"
    for comment in forge.comments(issue, on_pull=on_pull):
        if comment.author == me and comment.body.startswith(mark):
            is_current = comment.body.strip() == body.strip()
            return comment if is_current else forge.edit_comment(comment, body, on_pull=on_pull)
    return forge.comment(issue, body, on_pull=on_pull)


def read_metadata(pull: PullRequest) -> dict[str, str]:
    """The hidden lines at the top of the body. Further down, a check's output could imitate one."""
    found, at = {}, 0
    while note := _METADATA.match(pull.body, at):
        found[note[1] or ""], at = note[2] or "", note.end()
    require_readable(found.get("format"), pull.url)
    return found


def describe_commits(commits: Iterable[LogEntry]) -> str:
    return join_first(
        [f'{commit.id[:8]} "{one_line(commit.subject, 50)}"' for commit in commits], 5
    )


def _with_metadata(metadata: Mapping[str, str], body: str) -> str:
    lines = [f"<!-- wfm:{name} {value} -->" for name, value in metadata.items() if name and value]
    return "\n".join([*lines, "", body])


def _without_metadata(body: str) -> str:
    return re.sub(rf"\A(?:{_METADATA.pattern})*\s*", "", body)
