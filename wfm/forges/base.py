"""What wfm needs of a forge. A merge request is a pull request here too.

Every method raises `ForgeError` if the forge refuses or cannot be reached, and `InputError` if it
needs a token and there is none. A change is safe to ask for again, and a time-out doubles nothing.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from wfm.errors import WfmError
from wfm.git.remote import Remote

MergeMethod = Literal["merge", "squash", "rebase"]


class ForgeError(WfmError):
    def __init__(self, message: str, hint: str | None = None, *, status: int | None = None) -> None:
        super().__init__(message, hint)
        self.status = status
        """The HTTP status, if the forge answered."""


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    title: str
    body: str
    state: Literal["open", "merged", "closed"]
    """`merged` also after a squash or a rebase."""
    author: str
    head: str
    base: str
    commit: str
    """The tip of `head`. A forge may take a moment to notice a push."""


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    title: str
    body: str
    state: Literal["open", "closed"]
    author: str
    labels: tuple[str, ...]
    is_confidential: bool = False
    """Whether fewer people may read it than may read the repository."""


@dataclass(frozen=True)
class Comment:
    id: int
    number: int
    """Of the issue or pull request that it is on."""
    author: str
    body: str
    created: datetime
    is_edited: bool = False
    """Then the words may not be its author's. An edit within the first second is missed."""


class Forge(Protocol):
    name: str
    """Such as `GitHub`."""
    url: str
    """The project's page."""

    @property
    def remote(self) -> Remote:
        """For pushing and fetching, with the token."""

    def me(self) -> str:
        """Whose token this is. Ask early, to learn of a missing or refused one."""

    def default_branch(self) -> str:
        """That of the settings, if they name one."""

    def can_write(self, user: str) -> bool: ...

    def require_push(self, commit: str, branch: str) -> None:
        """Fail now, if pushing would fail later for want of access."""

    def delete_branch(self, branch: str) -> None: ...

    def pull(self, number: int) -> PullRequest: ...

    def pulls(self, head: str | None = None, *, only_open: bool = False) -> list[PullRequest]:
        """Newest first. Never those from forks, whose branches anybody can name."""

    def open_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        """Or the one that is open already, as it is."""

    def update_pull(self, number: int, title: str, body: str) -> PullRequest: ...

    def merge_pull(self, number: int, method: MergeMethod, commit: str) -> PullRequest:
        """Only if its branch is at `commit`, so that nothing unchecked is merged."""

    def close_pull(self, number: int) -> None: ...

    def remarks(self, number: int) -> list[Comment]:
        """The comments and reviews on a pull request that say something, oldest first."""

    def issue(self, number: int) -> Issue:
        """Never a pull request, or one that has moved to another repository."""

    def close_issue(self, number: int) -> None: ...

    def comments(self, issue: int | None = None, *, since: datetime | None = None) -> list[Comment]:
        """On one issue or on all, oldest first. `since` is about when they were first written."""

    def comment(self, issue: int, body: str) -> Comment: ...

    def edit_comment(self, comment: Comment, body: str) -> Comment: ...
