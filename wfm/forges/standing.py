"""A standing pull request: one whose branch wfm builds anew each time.

What the next run must know is noted in hidden lines at the top of the body, since a fresh clone has
nothing else, and a squash keeps no commit.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Self

from wfm.errors import InputError, WfmError
from wfm.forges import publishing
from wfm.forges.protocol import Forge, PullRequest
from wfm.git import history
from wfm.git.history import Logged
from wfm.store.versions import FORMAT, require_readable
from wfm.wording import one_line, some

_NOTE = re.compile(r"\s*<!-- wfm(?::(\w+) ([\w ]*))? -->")
_PUSHED = "pushed"


class PeoplesWorkError(WfmError):
    """Rebuilding the branch would lose what somebody has put there."""

    exit_code = 3

    def __init__(self, where: str, commits: Iterable[Logged]) -> None:
        super().__init__(
            f"{where} has commits that wfm did not make, so it is left alone: {named(commits)}",
            "merge it, or move those commits to a branch of their own and delete this one",
        )


@dataclass(frozen=True)
class Proposed:
    number: int
    url: str
    action: Literal["opened", "updated", "unchanged", "closed"]

    def describe(self) -> str:
        return f"Pull request {self.url} ({self.action})"


@dataclass
class Standing:
    forge: Forge
    branch: str
    base: str
    tip: str | None
    """Of the branch on the forge."""
    pulls: list[PullRequest]
    """wfm's own from this branch, newest first."""

    @classmethod
    def find(cls, forge: Forge, branch: str, base: str, base_commit: str) -> Self:
        """Also finds out now, before any long work, whether the token may push."""
        forge.require_push(base_commit, branch)
        pulls = forge.pulls(branch)
        for pull in pulls:
            if pull.state == "open" and not (publishing.is_own(pull) and pull.base == base):
                problem = f"{pull.url} is open for {branch}, and is not wfm's own into {base}"
                raise InputError(problem, "merge or close it first")
        if tip := forge.remote.fetch(branch):
            forge.remote.deepen(base)
        own = [pull for pull in pulls if publishing.is_own(pull) and pull.base == base]
        return cls(forge, branch, base, tip, own)

    @property
    def pull(self) -> PullRequest | None:
        return next((pull for pull in self.pulls if pull.state == "open"), None)

    def peoples(
        self, commits: Iterable[Logged], looks_own: Callable[[Logged], bool]
    ) -> list[Logged]:
        """Of the branch's commits. An amended one still looks like wfm's, but was never pushed."""
        root, unpushed = self.forge.remote.root, set()
        last = self.pull or next((pull for pull in self.pulls if pull.commit == self.tip), None)
        if last and self.tip and (pushed := notes(last).get(_PUSHED, "").split()):
            unpushed = {commit.id for commit in history.log(root, self.tip, without=pushed)}
        others = (c for c in commits if c.id in unpushed or not looks_own(c))
        return [commit for commit in others if not history.is_plain_merge(root, commit)]

    def give_up(self, commits: list[Logged], where: str) -> list[str]:
        """People's commits may go once their pull request has ended. Returns what to tell."""
        if not commits:
            return []
        root, ended = self.forge.remote.root, [p for p in self.pulls if p.state != "open"][:1]
        later = history.log(root, commits[-1].id, without=[p.commit for p in ended if p.commit])
        if self.pull or {commit.id for commit in later} & {commit.id for commit in commits}:
            raise PeoplesWorkError(where, commits)
        return [f"{where} starts afresh, as {ended[0].url} has ended with {named(commits)}"]

    def note(self, noted: Mapping[str, str]) -> None:
        """In the open pull request. One that has ended since keeps the notes of what it held."""
        if not self.pull:
            return
        if (pull := self.forge.pull(self.pull.number)).state != "open":
            raise WfmError(f"{pull.url} was {pull.state} meanwhile", "pull, and run this again")
        if (merged := notes(pull) | dict(noted)) != notes(pull):
            body = _with_notes(merged, _without_notes(pull.body))
            self.forge.update_pull(pull.number, pull.title, publishing.marked(body))

    def propose(
        self, commit: str, title: str, body: str, noted: Mapping[str, str] | None = None
    ) -> Proposed:
        noted, pull = {"format": str(FORMAT), **(noted or {})}, self.pull
        # First, so that nothing is forgotten if the push is the last thing that works.
        self.note(noted | {_PUSHED: f"{commit} {self.tip or ''}"} if commit != self.tip else {})
        body = _with_notes(noted | {_PUSHED: commit}, body)
        made = publishing.propose(
            self.forge,
            commit,
            self.branch,
            title=title,
            body=body,
            base=self.base,
            replaces=self.tip,
        )
        if pull and pull.number == made.number:
            return Proposed(made.number, made.url, "unchanged" if commit == self.tip else "updated")
        return Proposed(made.number, made.url, "opened")


def notes(pull: PullRequest) -> dict[str, str]:
    """Only those at the top: further down, a check's output could imitate one."""
    found, at = {}, 0
    while note := _NOTE.match(pull.body, at):
        found[note[1] or ""], at = note[2] or "", note.end()
    require_readable(found.get("format"), pull.url)
    return found


def named(commits: Iterable[Logged]) -> str:
    return some([f'{commit.id[:8]} "{one_line(commit.subject, 50)}"' for commit in commits], 5)


def _with_notes(noted: Mapping[str, str], body: str) -> str:
    lines = [f"<!-- wfm:{name} {value} -->" for name, value in noted.items() if name and value]
    return "\n".join([*lines, "", body])


def _without_notes(body: str) -> str:
    return re.sub(rf"\A(?:{_NOTE.pattern})*\s*", "", body)
