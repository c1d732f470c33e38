"""What the three adapters do alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from wfm.forges import api, text
from wfm.forges.api import Api, Json
from wfm.forges.protocol import Comment, Forge, ForgeError, MergeMethod, PullRequest
from wfm.forges.site import Site
from wfm.git.remote import Login, Remote

_MERGE_PAUSES = (1, 2, 4, 8)


class RestForge(Forge, ABC):
    def __init__(self, site: Site, api_root: str, project: str) -> None:
        self.url = site.url
        self._site, self._project = site, project
        self._api = Api(site, api_root, self._authorization)
        self._me: str | None = None

    @property
    def remote(self) -> Remote:
        return self._site.remote

    def me(self) -> str:
        self._api.require_token()
        self._me = self._me or self._ask_who()
        return self._me

    def default_branch(self) -> str:
        stated = self._site.default_branch
        return stated or self._api.get(self._project, lambda found: str(found["default_branch"]))

    def require_push(self, commit: str, branch: str) -> None:
        self.me()
        self.remote.try_push(commit, branch)

    def merge_pull(self, number: int, method: MergeMethod, commit: str) -> PullRequest:
        pauses = iter(_MERGE_PAUSES)
        while True:
            try:
                self._merge(number, method, commit)
                return self.pull(number)
            except ForgeError as error:
                if error.status not in (405, 406, 409, 422):
                    raise
                # A merge whose answer was lost is refused the second time.
                if (pull := self.pull(number)).state == "merged":
                    return pull
                # Soon after a push, a forge refuses until it has worked out whether it can merge.
                if pull.state == "closed" or (pause := next(pauses, None)) is None:
                    error.hint = f"see {pull.url} for conflicts, new commits, checks and reviews"
                    raise
                api.sleep(pause)

    def _open(self, path: str, head: str, base: str, /, **fields: Any) -> PullRequest:
        def find() -> PullRequest | None:
            return next((p for p in self.pulls(head, only_open=True) if p.base == base), None)

        try:
            return self._api.create(path, self._pull, find, **fields)
        except ForgeError as error:
            if error.status in (409, 422) and (existing := find()):
                return existing
            raise

    def _comment(self, path: str, issue: int, body: str) -> Comment:
        self._api.require_token()
        body, before = text.fitted(body), {comment.id for comment in self.comments(issue)}

        def find() -> Comment | None:
            new = (comment for comment in self.comments(issue) if comment.id not in before)
            return next((c for c in new if c.body.split() == body.split()), None)

        return self._api.create(path, lambda made: self._note(made, issue), find, body=body)

    def _authorization(self, login: Login) -> str:
        return f"Bearer {login.secret}"

    @abstractmethod
    def _ask_who(self) -> str: ...

    @abstractmethod
    def _merge(self, number: int, method: MergeMethod, commit: str) -> None: ...

    @abstractmethod
    def _pull(self, given: Json) -> PullRequest: ...

    @abstractmethod
    def _note(self, given: Json, number: int) -> Comment: ...


def read_comment(given: Json, number: int, author: str) -> Comment:
    created = datetime.fromisoformat(given["created_at"])
    updated = datetime.fromisoformat(given.get("updated_at") or given["created_at"])
    is_edited = (updated - created).total_seconds() >= 1
    return Comment(given["id"], number, author, given.get("body") or "", created, is_edited)


def in_order(comments: Iterable[Comment], since: datetime | None = None) -> list[Comment]:
    """Forges filter by the last edit, and some keep only whole seconds."""
    start = since and since.astimezone(UTC).replace(microsecond=0)
    wanted = {c for c in comments if c.body.strip() and (start is None or c.created >= start)}
    return sorted(wanted, key=lambda comment: (comment.created, comment.id))


def newest_first(pulls: Iterable[PullRequest], head: str | None) -> list[PullRequest]:
    """A listing that shifts while it is read repeats an item."""
    wanted = {pull.number: pull for pull in pulls if head in (None, pull.head)}
    return [wanted[number] for number in sorted(wanted, reverse=True)]


def stamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None
