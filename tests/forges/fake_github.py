"""GitHub Enterprise Server's REST API, after GitHub's OpenAPI description."""

from datetime import datetime
from types import MappingProxyType

from forges.fake import USERS, WRITERS, Answer, Fake, RefusalError
from forges.hosting import MAINTAINER


class FakeGitHub(Fake):
    api, pull_refs = "api/", "refs/pull"
    headers = MappingProxyType({"X-GitHub-Enterprise-Version": "3.17.0"})
    unauthorized, not_found = "Bad credentials", "Not Found"
    is_job_token = False
    """As in Actions, whose token is no user's."""

    def next_number(self, _):
        return len(self.issues) + len(self.pulls) + 1

    def routes(self):
        repo = f"v3/repos/{self.path}"
        return {
            "GET v3/user": self._user,
            "POST graphql": lambda request: Answer(200, self._graphql(request)),
            f"GET {repo}": lambda _: {
                "name": "app",
                "default_branch": "main",
                "owner": {"login": "team"},
            },
            f"GET {repo}/collaborators/([^/]+)/permission": self._permission,
            f"GET {repo}/git/ref/heads/(.+)": self._ref,
            f"DELETE {repo}/git/refs/heads/(.+)": self._delete,
            f"GET {repo}/pulls": self._list_pulls,
            f"POST {repo}/pulls": self._open,
            rf"GET {repo}/pulls/(\d+)": lambda _, n: self._pull(self.pulls[n]),
            rf"PATCH {repo}/pulls/(\d+)": lambda r, n: self._pull(self._edit(r, self.pulls[n])),
            rf"PUT {repo}/pulls/(\d+)/merge": self._merge,
            rf"GET {repo}/pulls/(\d+)/reviews": lambda r, n: self._notes(r, "review", n),
            rf"GET {repo}/pulls/(\d+)/comments": lambda r, n: self._notes(r, "line", n),
            rf"GET {repo}/issues/(\d+)": lambda _, n: self._issue(self._items[n]),
            rf"PATCH {repo}/issues/(\d+)": lambda r, n: self._issue(self._edit(r, self._items[n])),
            f"GET {repo}/issues/comments": lambda r: self._notes(r, "comment", *self._items),
            rf"GET {repo}/issues/(\d+)/comments": lambda r, n: self._notes(r, "comment", n),
            rf"POST {repo}/issues/(\d+)/comments": self._comment,
            rf"PATCH {repo}/issues/comments/(\d+)": self._edit_comment,
        }

    @property
    def _items(self):
        return self.issues | self.pulls

    def _user(self, request):
        if self.is_job_token:
            raise RefusalError(403, "Resource not accessible by integration")
        return {"login": request.user}

    def _graphql(self, request):
        """Pages hold two threads, as a server may give fewer than it is asked for."""
        if "reviewThreads" not in request.json["query"]:
            return {"data": {"viewer": {"login": request.user}}}
        given = request.json["variables"]
        assert f"{given['owner']}/{given['name']}" == self.path
        firsts = [notes[0] for notes in self.threads(given["number"]) if notes[0].spot]
        start = int(given["after"] or 0)
        nodes = [
            {
                "isResolved": note.spot.is_resolved,
                "comments": {"nodes": [{"id": f"PRRC_{note.id}", "isMinimized": False}]},
            }
            for note in firsts[start : start + 2]
        ]
        info = {"hasNextPage": start + 2 < len(firsts), "endCursor": str(start + 2)}
        threads = {"reviewThreads": {"pageInfo": info, "nodes": nodes}}
        return {"data": {"repository": {"pullRequest": threads}}}

    def _on_line(self, pull, note):
        """Once there has been a push, only the original lines are given."""
        if not (spot := note.spot):
            return {}
        first = next(other for other in pull.notes if other.spot is spot)
        return {
            "node_id": f"PRRC_{note.id}",
            "pull_request_review_id": 1,
            "path": spot.path,
            "diff_hunk": spot.hunk,
            "side": "LEFT" if spot.old_side else "RIGHT",
            "line": spot.line if spot.commit == pull.commit else None,
            "start_line": None,
            "original_line": spot.line,
            "original_start_line": None,
            "commit_id": pull.commit,
            "original_commit_id": spot.commit,
            **({} if first is note else {"in_reply_to_id": first.id}),
        }

    def _permission(self, _, user):
        if user not in USERS:
            raise RefusalError(404, f"{user} is not a user")
        level = "admin" if user == MAINTAINER else "write" if user in WRITERS else "read"
        return {"permission": level}

    def _ref(self, _, branch):
        if not (tip := self.tip(branch)):
            raise RefusalError(404, self.not_found)
        return {"ref": f"refs/heads/{branch}", "object": {"sha": tip}}

    def _delete(self, _, branch):
        if branch in self.protected or not self.tip(branch):
            raise RefusalError(422, "Reference cannot be deleted")
        self.bare.git("update-ref", "-d", f"refs/heads/{branch}")
        return Answer(204)

    def _list_pulls(self, request):
        pulls = [self._pull(pull) for pull in reversed(self.pulls.values())]
        pulls = [p for p in pulls if request.query.get("state", "open") in ("all", p["state"])]
        if ":" in (head := request.query.get("head", "")):
            pulls = [pull for pull in pulls if pull["head"]["label"] == head]
        return self.paged(request, pulls, 30)

    def _open(self, request):
        given = _within_limits(request.json)
        head, base = given["head"], given["base"]
        if self.open_between(head, base):
            raise _invalid(f"A pull request already exists for team:{head}.")
        if not (self.tip(head) and self.bare.git("rev-list", f"{base}..{head}")):
            raise _invalid(f"No commits between {base} and {head}")
        return self._pull(
            self.add_pull(head, base, given["title"], given.get("body"), request.user)
        )

    def _edit(self, request, item):
        if item.state == "merged" and "state" in request.json:
            raise _invalid("state cannot be changed. The pull request is merged.")
        if item.head:
            self.commit_of(item)
        for name, value in _within_limits(request.json).items():
            setattr(item, name, value)
        return item

    def _merge(self, request, number):
        pull = self.pulls[number]
        if request.json.get("sha") not in (None, self.commit_of(pull)):
            raise RefusalError(409, "Head branch was modified. Review and try the merge again.")
        if not self.land(pull, request.json.get("merge_method", "merge")):
            raise RefusalError(405, "Pull Request is not mergeable")
        return {"merged": True, "sha": self.tip(pull.base)}

    def _notes(self, request, kind, *numbers):
        since = datetime.fromisoformat(request.query.get("since", "2000-01-01T00:00:00Z"))
        items = [self._items[number] for number in numbers]
        notes = [
            _note(self._url(i), n) | self._on_line(i, n)
            for i in items
            for n in i.notes
            if n.kind == kind and n.at >= since
        ]
        return self.paged(request, sorted(notes, key=lambda note: note["id"]), 30)

    def _comment(self, request, number):
        item = self._items[number]
        note = self.note(item, request.user, _within_limits(request.json)["body"])
        return _note(self._url(item), note)

    def _edit_comment(self, request, id):
        item, note = {n.id: (i, n) for i in self._items.values() for n in i.notes}[id]
        note.edit(_within_limits(request.json)["body"])
        return _note(self._url(item), note)

    def _url(self, item):
        return f"{self.page}/{'pull' if item.head else 'issues'}/{item.number}"

    def _issue(self, item):
        return {
            "number": item.number,
            "html_url": self._url(item),
            "title": item.title,
            "body": item.body,
            "state": "open" if item.state == "open" else "closed",
            "user": {"login": item.author},
            "labels": [{"name": name} for name in item.labels],
            **({"pull_request": {"html_url": self._url(item)}} if item.head else {}),
        }

    def _pull(self, pull):
        owner, repo = (pull.author, 2) if pull.from_fork else ("team", 1)
        source = {"label": f"{owner}:{pull.head}", "ref": pull.head, "repo": {"id": repo}}
        return self._issue(pull) | {
            "merged_at": "2026-01-01T00:00:00Z" if pull.state == "merged" else None,
            "head": source | {"sha": self.commit_of(pull)},
            "base": {"ref": pull.base, "repo": {"id": 1}},
        }


def _note(url, note):
    when = "submitted_at" if note.kind == "review" else "created_at"
    updated = {"updated_at": (note.edited or note.at).strftime("%Y-%m-%dT%H:%M:%SZ")}
    return {
        "id": note.id,
        "html_url": f"{url}#issuecomment-{note.id}",
        "user": {"login": note.author},
        "body": note.body,
        when: note.at.strftime("%Y-%m-%dT%H:%M:%SZ"),
        **({"state": "CHANGES_REQUESTED"} if note.kind == "review" else updated),
    }


def _invalid(message):
    return RefusalError(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


def _within_limits(given):
    for name, limit in {"title": 256, "body": 65536}.items():
        if len(given.get(name, "")) > limit:
            raise _invalid(f"{name} is too long (maximum is {limit} characters)")
    return given
