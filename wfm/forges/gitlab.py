"""GitLab, which has subgroups, and numbers issues and merge requests separately."""

from collections.abc import Sequence
from datetime import datetime
from urllib.parse import quote

import httpx2

from wfm.forge_table import FORGES
from wfm.forges import text
from wfm.forges.api import (
    Json,
    RestForge,
    format_timestamp,
    ignore,
    json_object,
    newest_first,
    oldest_first,
    read_comment,
    suppress_status,
)
from wfm.forges.base import Comment, ForgeError, Issue, MergeMethod, PullRequest
from wfm.forges.site import Site
from wfm.forges.threads import is_public_note

_ENTRY = FORGES["gitlab"]
_DEVELOPER = 30
_EDITOR = "query($id: NoteID!) { note(id: $id) { lastEditedBy { id } } }"


class GitLab(RestForge):
    name = "GitLab"
    probe_path = "api/v4/version"
    compare_path = "-/compare"
    pull_refs = "refs/merge-requests"
    has_subgroups = True
    # GitLab CI clones with a job token, which can neither push nor open a merge request.
    unusable_users = ("gitlab-ci-token",)

    @staticmethod
    def recognizes(response: httpx2.Response) -> bool:
        body = json_object(response)
        return body.get("message") == "401 Unauthorized" or "revision" in body

    @staticmethod
    def token_variables(site: Site) -> Sequence[str]:
        is_public = _ENTRY.has_host(site.server.host)
        is_named = site.is_named_by("GITLAB_HOST", "CI_SERVER_URL", otherwise=is_public)
        return _ENTRY.tokens if is_named else ()

    @staticmethod
    def _paths(site: Site) -> tuple[str, str]:
        return f"{site.server.url}/api/v4", f"projects/{quote(site.project, safe='')}"

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._requests, self._issues = f"{self._project}/merge_requests", f"{self._project}/issues"

    def can_write(self, user: str) -> bool:
        for id in self._api.pages("users", lambda each: each["id"], username=user):
            with suppress_status(404):
                # `all` includes those who are members through a group.
                path = f"{self._project}/members/all/{id}"
                return self._api.get(path, lambda m: bool(m["access_level"] >= _DEVELOPER))
        return False

    def delete_branch(self, branch: str) -> None:
        with suppress_status(404):
            path = f"{self._project}/repository/branches/{quote(branch, safe='')}"
            self._api.change("DELETE", path, ignore)

    def pull(self, number: int) -> PullRequest:
        return self._api.get(f"{self._requests}/{number}", self._parse_pull)

    def pulls(self, head: str | None = None, *, only_open: bool = False) -> list[PullRequest]:
        query = {"state": "opened" if only_open else "all", "source_branch": head, "per_page": 100}
        return newest_first(self._api.pages(self._requests, self._parse_own_pull, **query), head)

    def open_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        branches = {"source_branch": head, "target_branch": base}
        return self._create_pull(
            self._requests, head, base, **branches, **_text_fields(title, body)
        )

    def update_pull(self, number: int, title: str, body: str) -> PullRequest:
        path = f"{self._requests}/{number}"
        return self._api.change("PUT", path, self._parse_pull, **_text_fields(title, body))

    def close_pull(self, number: int) -> None:
        if self.pull(number).state == "open":
            self._api.change("PUT", f"{self._requests}/{number}", ignore, state_event="close")

    def pull_comments(self, number: int) -> list[Comment]:
        return self.comments(number, on_pull=True)

    def issue(self, number: int) -> Issue:
        def read(data: Json) -> Issue:
            return Issue(
                number=data["iid"],
                url=data["web_url"],
                title=data["title"],
                body=data["description"] or "",
                state="closed" if data["state"] == "closed" else "open",
                author=data["author"]["username"],
                labels=tuple(data["labels"]),
                is_confidential=bool(data.get("confidential")),
            )

        return self._api.get(f"{self._issues}/{number}", read)

    def close_issue(self, number: int) -> None:
        self._api.change("PUT", f"{self._issues}/{number}", ignore, state_event="close")

    def comments(
        self, issue: int | None = None, *, since: datetime | None = None, on_pull: bool = False
    ) -> list[Comment]:
        def discussed(data: Json) -> int | None:
            return data["iid"] if data["user_notes_count"] else None

        # There is no listing of a project's notes, but a note counts as an update of its issue.
        query = {"updated_after": format_timestamp(since), "per_page": 100}
        numbers = self._api.pages(self._issues, discussed, **query) if issue is None else [issue]
        collection = self._collection(on_pull)
        return oldest_first((c for n in numbers for c in self._notes(collection, n)), since)

    def comment(self, issue: int, body: str, *, on_pull: bool = False) -> Comment:
        path = f"{self._collection(on_pull)}/{issue}/notes"
        return self._create_comment(path, issue, body, on_pull)

    def edit_comment(self, comment: Comment, body: str, *, on_pull: bool = False) -> Comment:
        path = f"{self._collection(on_pull)}/{comment.number}/notes/{comment.id}"
        return self._api.change(
            "PUT",
            path,
            lambda made: self._parse_comment(made, comment.number),
            body=text.truncate(body),
        )

    def is_edited(self, comment: Comment) -> bool:
        """A reaction updates a note too, and only GraphQL names an editor.

        If the server cannot answer the query, as before 15.9, any update counts.
        """

        def has_editor(answer: Json) -> bool:
            return bool(answer.get("errors")) or answer["data"]["note"] != {"lastEditedBy": None}

        variables = {"id": f"gid://gitlab/Note/{comment.id}"}
        return comment.is_updated and self._api.change(
            "POST", "../graphql", has_editor, query=_EDITOR, variables=variables
        )

    def _collection(self, of_pulls: bool) -> str:
        return self._requests if of_pulls else self._issues

    def _fetch_user(self) -> str:
        return self._api.get("user", lambda user: str(user["username"]))

    def _merge(self, number: int, method: MergeMethod, commit: str) -> None:
        """Whether there is a merge commit or a fast-forward is the project's setting."""
        path = f"{self._requests}/{number}/merge"
        if method != "squash":
            # The merge can only turn squashing on, and a project may have it on to begin with.
            self._api.change("PUT", f"{self._requests}/{number}", ignore, squash=False)
        with suppress_status(401):
            return self._api.change("PUT", path, ignore, squash=method == "squash", sha=commit)
        # GitLab also answers so for a valid token that may not merge. An invalid one fails in `me`.
        raise ForgeError(
            f"{self.me()} may not merge into that branch",
            "a protected branch needs the Maintainer role, unless its rule says otherwise",
            status=403,
        )

    def _parse_pull(self, data: Json) -> PullRequest:
        return PullRequest(
            number=data["iid"],
            url=data["web_url"],
            title=data["title"],
            body=data["description"] or "",
            # It is `locked` for the moment in which it is being merged.
            state="open" if data["state"] in ("opened", "locked") else data["state"],
            author=data["author"]["username"],
            head=data["source_branch"],
            base=data["target_branch"],
            commit=data["sha"] or "",
            is_from_fork=data["source_project_id"] != data["target_project_id"],
        )

    def _review_entries(self, number: int) -> list[Json]:
        return self._api.pages(f"{self._requests}/{number}/discussions", dict, per_page=100)

    def _notes(self, collection: str, number: int) -> list[Comment]:
        def read(data: Json) -> Comment | None:
            return self._parse_comment(data, number) if is_public_note(data) else None

        return self._api.pages(f"{collection}/{number}/notes", read, per_page=100)

    def _parse_comment(self, data: Json, number: int) -> Comment:
        return read_comment(data, number, data["author"]["username"])


def _text_fields(title: str, body: str) -> Json:
    return {"title": text.title(title), "description": text.truncate(body)}
