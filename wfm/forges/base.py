"""The interface of a forge. A merge request is called a pull request here too.

Every method raises `ForgeError` if the forge refuses or cannot be reached, and `InputError` if it
needs a token and there is none. Every change is safe to repeat, also after a time-out.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol

from wfm.errors import WfmError
from wfm.git.remote import Remote

if TYPE_CHECKING:
    from wfm.forges.threads import Thread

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
    is_from_fork: bool = False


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
    """The issue or pull request that it is on."""
    author: str
    body: str
    created: datetime
    is_updated: bool = field(default=False, compare=False)
    """Whether anything about it has changed after its first second. See `Forge.is_edited`."""


class Forge(Protocol):
    name: str
    """Such as `GitHub`."""
    url: str
    """The project's page."""

    @property
    def remote(self) -> Remote:
        """The git remote, for pushing and fetching with the token."""

    def me(self) -> str:
        """The token's user. Call it early, to learn of a missing or refused token."""

    def default_branch(self) -> str:
        """The default branch in the settings, or else the forge's."""

    def can_write(self, user: str) -> bool: ...

    def require_push(self, commit: str, branch: str) -> None:
        """Fail now if the token may not push."""

    def compare_url(self, base: str, head: str) -> str:
        """The page that shows what the branch `head` adds to `base`."""

    def delete_branch(self, branch: str) -> None: ...

    def pull(self, number: int) -> PullRequest: ...

    def pulls(self, head: str | None = None, *, only_open: bool = False) -> list[PullRequest]:
        """The pull requests, newest first, except from forks, where anybody can name a branch."""

    def open_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        """Open a pull request. If one is open already, return it unchanged."""

    def update_pull(self, number: int, title: str, body: str) -> PullRequest: ...

    def merge_pull(self, number: int, method: MergeMethod, commit: str) -> PullRequest:
        """Merge only if the branch is at `commit`, so that nothing unchecked is merged."""

    def close_pull(self, number: int) -> None: ...

    def pull_comments(self, number: int) -> list[Comment]:
        """The non-empty comments and reviews on a pull request, oldest first."""

    def is_edited(self, comment: Comment) -> bool:
        """Whether its text has changed, so that somebody else may have written it."""
        return comment.is_updated

    def threads(self, number: int) -> "list[Thread]":
        """A pull request's published review threads and summaries, resolved or not."""

    def pull_ref(self, number: int) -> str:
        """The ref at which the remote has a pull request's head, also if it is from a fork."""

    def issue(self, number: int) -> Issue:
        """Fetch an issue. A pull request or a transferred issue is an error."""

    def close_issue(self, number: int) -> None: ...

    def comments(
        self, issue: int | None = None, *, since: datetime | None = None, on_pull: bool = False
    ) -> list[Comment]:
        """The comments on one issue or on all, oldest first. `since` refers to their creation.

        With `on_pull`, here and below, the number is that of a pull request.
        """

    def comment(self, issue: int, body: str, *, on_pull: bool = False) -> Comment: ...

    def edit_comment(self, comment: Comment, body: str, *, on_pull: bool = False) -> Comment: ...
