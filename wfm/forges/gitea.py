"""Gitea, and Forgejo, which has the same API."""

import base64
import os
from collections.abc import Callable, Sequence
from types import MappingProxyType
from urllib.parse import quote

import httpx2

from wfm.errors import InputError
from wfm.forge_table import FORGES, WFM_TOKEN_VARIABLE
from wfm.forges.api import Json, T, ignore, json_object, suppress_status
from wfm.forges.base import Comment, ForgeError, MergeMethod
from wfm.forges.github import GitHubStyleForge
from wfm.forges.site import Site
from wfm.git.remote import Login

_TOKENS = FORGES["gitea"].tokens


class Gitea(GitHubStyleForge):
    name = "Gitea"
    full_page = MappingProxyType({"limit": 50})
    probe_path = "api/v1/version"
    accepts_passwords = True

    @staticmethod
    def recognizes(response: httpx2.Response) -> bool:
        body = json_object(response)
        # A server that is closed to visitors refuses, and has no code to say why.
        is_closed = response.status_code == 403 and "signed in" in str(body.get("message"))
        return is_closed or (response.is_success and "version" in body)

    @staticmethod
    def token_variables(site: Site) -> Sequence[str]:
        is_local = site.server.is_loopback
        is_named = site.is_named_by("GITEA_HOST", "GITHUB_SERVER_URL", otherwise=is_local)
        return _TOKENS if site.kind == "gitea" and is_named else ()

    @staticmethod
    def unused_token_error(site: Site) -> InputError | None:
        if not (name := next(filter(os.environ.get, _TOKENS), None)):
            return None
        return InputError(
            f"nothing says that {name} is for {site.server.origin}",
            f"if it is, set GITEA_HOST={site.server.origin}; or else set {WFM_TOKEN_VARIABLE}",
        )

    @staticmethod
    def _paths(site: Site) -> tuple[str, str]:
        return f"{site.server.url}/api/v1", f"repos/{site.project}"

    def can_write(self, user: str) -> bool:
        with suppress_status(403):
            return super().can_write(user)
        # Only an administrator may ask about others. Whoever can write can be assigned, though.
        path = f"{self._project}/assignees"
        if user.lower() not in self._api.pages(path, lambda each: each["login"].lower()):
            return False
        if self._has_reading_team():
            raise ForgeError(
                f"Gitea does not tell {self.me()} whether {user} may write to {self.url}",
                "it has a team that only reads, so make that account an administrator of it",
            )
        return True

    def _has_reading_team(self) -> bool:
        """Whether a read-only team exists. A user's repository has none, and answers 405."""

        def reads(team: Json) -> bool:
            return (team["units_map"] or {}).get("repo.code") not in ("write", "admin", "owner")

        with suppress_status(405):
            return any(self._api.pages(f"{self._project}/teams", reads))
        return False

    def require_push(self, commit: str, branch: str) -> None:
        super().require_push(commit, branch)
        # Gitea lets a reader begin a push, as that is one way to open a pull request.
        if not self._api.get(self._project, lambda project: project["permissions"]["push"]):
            problem = f"{self.me()} may not push to {self.url}"
            raise ForgeError(problem, "use the token of somebody with write access", status=403)

    def delete_branch(self, branch: str) -> None:
        path = f"{self._project}/branches/{quote(branch)}"
        try:
            self._api.change("DELETE", path, ignore)
        except ForgeError:
            # For one that is gone, some versions answer 404 and others 500.
            with suppress_status(404):
                self._api.get(path, ignore)
                raise

    def _authorization(self, login: Login) -> str:
        if login.user is None:
            return f"token {login.secret}"
        # What git has stored may be a password or a token, and this form takes either.
        return f"Basic {base64.b64encode(f'{login.user}:{login.secret}'.encode()).decode()}"

    def _merge(self, number: int, method: MergeMethod, commit: str) -> None:
        path = f"{self._project}/pulls/{number}/merge"
        self._api.change("POST", path, ignore, Do=method, head_commit_id=commit)

    def _branch(self, head: Json) -> str:
        """The branch's name. `ref` becomes `refs/pull/N/head` once the branch is deleted."""
        return str(head["label"])

    def _head_filter(self, head: str | None) -> Json:
        return {}

    def _line_comments(self, number: int) -> list[Comment]:
        return self._reviews(number, lambda data: self._parse_comment(data, number))[1]

    def _review_entries(self, number: int) -> list[Json]:
        reviews, comments = self._reviews(number, dict)
        return [*reviews, *comments]

    def _reviews(self, number: int, read: Callable[[Json], T]) -> tuple[list[Json], list[T]]:
        """The published reviews, and their comments, which are listed only review by review."""

        def published(review: Json) -> Json | None:
            return None if review["state"] == "PENDING" else review

        path = f"{self._project}/pulls/{number}/reviews"
        reviews = self._api.pages(path, published, **self.full_page)
        ids = [review["id"] for review in reviews if review.get("comments_count")]
        return reviews, [c for id in ids for c in self._api.pages(f"{path}/{id}/comments", read)]
