"""GitHub: github.com, Enterprise Cloud on ghe.com, and Enterprise Server."""

import os
import shutil
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from typing import ClassVar
from urllib.parse import quote

import httpx2

from wfm import process
from wfm.errors import InputError
from wfm.forge_table import FORGES
from wfm.forges import text
from wfm.forges.api import (
    MAX_PAGES,
    Json,
    RestForge,
    T,
    format_timestamp,
    ignore,
    newest_first,
    oldest_first,
    read_comment,
    suppress_status,
)
from wfm.forges.base import Comment, ForgeError, Issue, MergeMethod, PullRequest
from wfm.forges.site import Address, Site
from wfm.git.remote import Login
from wfm.text import one_line

_ENTRY = FORGES["github"]
_GH_TOKEN, _ACTIONS_TOKEN, *_ENTERPRISE_TOKENS = _ENTRY.tokens
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved comments(first: 1) { nodes { id isMinimized } } }
      }
    }
  }
}
"""


class GitHubStyleForge(RestForge):
    """The part of GitHub's API that Gitea shares."""

    full_page: ClassVar[Mapping[str, int]]

    def can_write(self, user: str) -> bool:
        with suppress_status(404):
            path = f"{self._project}/collaborators/{quote(user, safe='')}/permission"
            return self._api.get(path, lambda p: p["permission"] in ("write", "admin", "owner"))
        return False

    def pull(self, number: int) -> PullRequest:
        return self._api.get(f"{self._project}/pulls/{number}", self._parse_pull)

    def pulls(self, head: str | None = None, *, only_open: bool = False) -> list[PullRequest]:
        query = {
            "state": "open" if only_open else "all",
            **self.full_page,
            **self._head_filter(head),
        }
        pulls = self._api.pages(f"{self._project}/pulls", self._parse_own_pull, **query)
        return newest_first(pulls, head)

    def open_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"title": text.title(title), "body": text.truncate(body)}
        return self._create_pull(
            f"{self._project}/pulls", head, base, head=head, base=base, **fields
        )

    def update_pull(self, number: int, title: str, body: str) -> PullRequest:
        fields = {"title": text.title(title), "body": text.truncate(body)}
        return self._api.change(
            "PATCH", f"{self._project}/pulls/{number}", self._parse_pull, **fields
        )

    def close_pull(self, number: int) -> None:
        if self.pull(number).state == "open":
            self._api.change("PATCH", f"{self._project}/pulls/{number}", ignore, state="closed")

    def pull_comments(self, number: int) -> list[Comment]:
        def review(data: Json) -> Comment | None:
            if data["state"] == "PENDING" or not data.get("submitted_at"):
                return None
            return self._parse_comment(data | {"created_at": data["submitted_at"]}, number)

        path = f"{self._project}/pulls/{number}/reviews"
        reviews = self._api.pages(path, review, **self.full_page)
        return oldest_first([*self.comments(number), *reviews, *self._line_comments(number)])

    def issue(self, number: int) -> Issue:
        def read(data: Json) -> Issue:
            if data.get("pull_request"):
                raise InputError(f"{data['html_url']} is a pull request", "name an issue")
            if data["number"] != number:  # GitHub redirects to where it was transferred.
                problem = f"issue {number} has moved to {data['html_url']}"
                raise InputError(problem, "start in a clone of that repository")
            return Issue(
                number=data["number"],
                url=data["html_url"],
                title=data["title"],
                body=data.get("body") or "",
                state=data["state"],
                author=_author(data),
                labels=tuple(map(_label, data["labels"] or ())),
            )

        return self._api.get(f"{self._project}/issues/{number}", read)

    def close_issue(self, number: int) -> None:
        self._api.change("PATCH", f"{self._project}/issues/{number}", ignore, state="closed")

    def comments(
        self, issue: int | None = None, *, since: datetime | None = None, on_pull: bool = False
    ) -> list[Comment]:
        def read(data: Json) -> Comment | None:
            if issue is not None:
                return self._parse_comment(data, issue)
            kind, number = data["html_url"].partition("#")[0].split("/")[-2:]
            return self._parse_comment(data, int(number)) if kind == "issues" else None

        path = f"{self._project}/issues/{'' if issue is None else f'{issue}/'}comments"
        return oldest_first(
            self._api.pages(path, read, since=format_timestamp(since), **self.full_page), since
        )

    def comment(self, issue: int, body: str, *, on_pull: bool = False) -> Comment:
        return self._create_comment(
            f"{self._project}/issues/{issue}/comments", issue, body, on_pull
        )

    def edit_comment(self, comment: Comment, body: str, *, on_pull: bool = False) -> Comment:
        path = f"{self._project}/issues/comments/{comment.id}"
        return self._api.change(
            "PATCH",
            path,
            lambda made: self._parse_comment(made, comment.number),
            body=text.truncate(body),
        )

    def _fetch_user(self) -> str:
        return self._api.get("user", lambda user: str(user["login"]))

    def _parse_pull(self, data: Json) -> PullRequest:
        return PullRequest(
            number=data["number"],
            url=data["html_url"],
            title=data["title"],
            body=data["body"] or "",
            state="merged" if data["merged_at"] else data["state"],
            author=_author(data),
            head=self._branch(data["head"]),
            base=data["base"]["ref"],
            commit=data["head"]["sha"],
            # The repository is null once a fork is deleted.
            is_from_fork=(data["head"]["repo"] or {}).get("id") != data["base"]["repo"]["id"],
        )

    def _parse_comment(self, data: Json, number: int) -> Comment:
        return read_comment(data, number, _author(data))

    @abstractmethod
    def _branch(self, head: Json) -> str: ...

    @abstractmethod
    def _head_filter(self, head: str | None) -> Json:
        """The query that narrows a listing to one branch."""

    @abstractmethod
    def _line_comments(self, number: int) -> list[Comment]: ...


class GitHub(GitHubStyleForge):
    name = "GitHub"
    full_page = MappingProxyType({"per_page": 100})
    probe_path = "api/v3/meta"
    login_command = "gh auth login"

    @staticmethod
    def recognizes(response: httpx2.Response) -> bool:
        return any(name.startswith("x-github-") for name in response.headers)

    @staticmethod
    def token_variables(site: Site) -> Sequence[str]:
        names = []
        if _ENTRY.has_host(site.server.host):
            names += [_GH_TOKEN, _ACTIONS_TOKEN]
        elif site.is_named_by("GH_HOST"):
            names += _ENTERPRISE_TOKENS
        # Actions sets this on GitHub Enterprise, Gitea and Forgejo too.
        if site.is_named_by("GITHUB_SERVER_URL"):
            names += [_GH_TOKEN, _ACTIONS_TOKEN]
        elif os.environ.get("GITHUB_SERVER_URL") and _ACTIONS_TOKEN in names:
            names.remove(_ACTIONS_TOKEN)
        return names

    @staticmethod
    def cli_login(site: Site) -> Login | None:
        if not (gh := shutil.which(_ENTRY.program)):
            return None
        # Given these, gh would hand them out for any host that it is asked about.
        env = {name: value for name, value in os.environ.items() if name not in _ENTRY.tokens}
        argv = [gh, "auth", "token", "--hostname", site.server.origin.partition("://")[2]]
        done = process.supervise(argv, cwd=site.root, env=env, timeout=20, daemons="leave")
        secret = done.stdout.decode(errors="replace").strip()
        return Login(None, secret) if done.succeeded and secret else None

    @staticmethod
    def _paths(site: Site) -> tuple[str, str]:
        return api_root(site.server), f"repos/{site.project}"

    def delete_branch(self, branch: str) -> None:
        try:
            self._api.change("DELETE", f"{self._project}/git/refs/heads/{quote(branch)}", ignore)
        except ForgeError:
            # 422 is the answer both for one that is gone and for one that is protected.
            with suppress_status(404):
                self._api.get(f"{self._project}/git/ref/heads/{quote(branch)}", ignore)
                raise

    def _fetch_user(self) -> str:
        with suppress_status(403):
            return super()._fetch_user()
        # The token of an Actions job or of an app belongs to no user, and only GraphQL names it.
        return self._query("{ viewer { login } }", lambda data: str(data["viewer"]["login"]))

    def _query(self, query: str, read: Callable[[Json], T], **variables: object) -> T:
        """Ask GraphQL, which is beside `/api/v3` on a server. It reports errors with status 200."""

        def checked(answer: Json) -> T:
            if errors := answer.get("errors"):
                raise ForgeError(
                    f"GitHub refused a query: {one_line(errors[0]['message'], 200)}",
                    "check that the token may read pull requests, or try again later",
                )
            return read(answer["data"])

        return self._api.change("POST", "../graphql", checked, query=query, variables=variables)

    def _review_entries(self, number: int) -> list[Json]:
        path, closed = f"{self._project}/pulls/{number}", self._closed_threads(number)
        reviews = self._api.pages(f"{path}/reviews", dict, **self.full_page)
        drafts = {review.get("id") for review in reviews if review.get("state") == "PENDING"}

        def read(data: Json) -> Json | None:
            is_draft = data["pull_request_review_id"] in drafts
            return None if is_draft else data | {"is_resolved": data["node_id"] in closed}

        return [*reviews, *self._api.pages(f"{path}/comments", read, **self.full_page)]

    def _closed_threads(self, number: int) -> set[str]:
        """The first comment of each thread that is resolved or hidden. Only GraphQL knows."""
        closed = set[str]()

        def read(data: Json) -> str | None:
            page = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in page["nodes"]:
                firsts = thread["comments"]["nodes"]
                closed.update(c["id"] for c in firsts if thread["isResolved"] or c["isMinimized"])
            return page["pageInfo"]["endCursor"] if page["pageInfo"]["hasNextPage"] else None

        # Ask the forge, since the remote may still have the name from before a transfer.
        owner, name = self._api.get(self._project, lambda p: (p["owner"]["login"], p["name"]))
        after = None
        for _ in range(MAX_PAGES):
            after = self._query(_THREADS, read, owner=owner, name=name, number=number, after=after)
            if after is None:
                return closed
        raise ForgeError(f"{self.url} lists more than {MAX_PAGES:,} pages of review threads")

    def _merge(self, number: int, method: MergeMethod, commit: str) -> None:
        path = f"{self._project}/pulls/{number}/merge"
        self._api.change("PUT", path, ignore, merge_method=method, sha=commit)

    def _branch(self, head: Json) -> str:
        return str(head["ref"])

    def _head_filter(self, head: str | None) -> Json:
        if head is None:
            return {}
        # Ask the forge, since the remote may still have the name from before a transfer.
        owner = self._api.get(self._project, lambda project: project["owner"]["login"])
        return {"head": f"{owner}:{head}"}

    def _line_comments(self, number: int) -> list[Comment]:
        path = f"{self._project}/pulls/{number}/comments"
        return self._api.pages(
            path, lambda data: self._parse_comment(data, number), **self.full_page
        )


def api_root(server: Address) -> str:
    if _ENTRY.has_host(server.host):
        return f"https://api.{server.host}"
    return f"{server.url}/api/v3"


def _label(data: Json | str) -> str:
    """A label's name. GitHub's API description allows a string or an object."""
    return data if isinstance(data, str) else str(data.get("name", ""))


def _author(data: Json) -> str:
    """The author's login. The user is null for a deleted account."""
    return str(data["user"]["login"]) if data["user"] else "ghost"
