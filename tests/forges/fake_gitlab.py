"""A self-managed GitLab's REST API, after its manual: below the root, with a subgroup."""

from datetime import datetime
from types import MappingProxyType
from urllib.parse import quote

from forges.fake import USERS, Answer, Fake, RefusalError
from forges.hosting import BOT, MAINTAINER, OUTSIDER

LEVELS = {BOT: 30, MAINTAINER: 40, OUTSIDER: 20}


class FakeGitLab(Fake):
    prefix, path, api = "/gitlab", "team/tools/app", "api/"
    pull_refs = "refs/merge-requests"
    headers = MappingProxyType({})
    unauthorized, not_found = "401 Unauthorized", "404 Not found"

    def next_number(self, kind):
        return len(kind) + 1

    def routes(self):
        project, kind = f"v4/projects/{quote(self.path, safe='')}", "(issues|merge_requests)"
        return {
            "POST graphql": self._editor,
            "GET v4/user": lambda request: {"username": request.user},
            "GET v4/users": lambda r: [
                {"id": id} for id, name in enumerate(USERS) if name == r.query["username"].lower()
            ],
            f"GET {project}": lambda _: {"default_branch": "main"},
            rf"GET {project}/members/all/(\d+)": lambda _, id: {"access_level": LEVELS[USERS[id]]},
            f"DELETE {project}/repository/branches/([^/]+)": self._delete,
            f"GET {project}/{kind}": self._list,
            f"POST {project}/merge_requests": self._open,
            rf"GET {project}/{kind}/(\d+)": lambda _, kind, n: self._show(self._of(kind)[n]),
            rf"PUT {project}/{kind}/(\d+)": self._edit,
            rf"PUT {project}/merge_requests/(\d+)/merge": self._merge,
            rf"GET {project}/{kind}/(\d+)/notes": lambda r, kind, n: self.paged(
                r, [_note(note) for note in reversed(self._of(kind)[n].notes)], 20
            ),
            rf"POST {project}/{kind}/(\d+)/notes": lambda r, kind, n: _note(
                self.note(self._of(kind)[n], r.user, r.json["body"])
            ),
            rf"PUT {project}/{kind}/(\d+)/notes/(\d+)": self._edit_note,
            rf"GET {project}/merge_requests/(\d+)/discussions": lambda r, n: self.paged(
                r, list(map(_discussion, self.threads(n))), 20
            ),
        }

    def _of(self, kind):
        return self.issues if kind == "issues" else self.pulls

    def _delete(self, _, branch):
        if not self.tip(branch):
            raise RefusalError(404, "404 Branch Not Found")
        if branch in self.protected:
            raise RefusalError(403, "403 Forbidden")
        self.bare.git("update-ref", "-d", f"refs/heads/{branch}")
        return Answer(204)

    def _list(self, request, kind):
        items, query = reversed(self._of(kind).values()), request.query
        if "updated_after" in query:
            since = datetime.fromisoformat(query["updated_after"])
            items = [item for item in items if any(note.at >= since for note in item.notes)]
        shown = [self._show(i) for i in items if query.get("source_branch") in (None, i.head)]
        return self.paged(
            request, [s for s in shown if query.get("state", "all") in ("all", s["state"])], 20
        )

    def _open(self, request):
        given = request.json
        head, base = given["source_branch"], given["target_branch"]
        if other := self.open_between(head, base):
            said = (
                f"Another open merge request already exists for this source branch: !{other.number}"
            )
            raise RefusalError(409, [said])
        if len(given["title"]) > 255:
            raise RefusalError(400, {"title": ["is too long (maximum is 255 characters)"]})
        return self._show(
            self.add_pull(head, base, given["title"], given.get("description"), request.user)
        )

    def _edit(self, request, kind, number):
        item, given = self._of(kind)[number], request.json
        item.title, item.body = given.get("title", item.title), given.get("description", item.body)
        item.squash = given.get("squash", item.squash)
        self.note(item, request.user, "changed the description", "system")
        self._show(item)
        if given.get("state_event") == "close" and item.state == "open":
            item.state = "closed"
        return self._show(item)

    def _merge(self, request, number):
        pull = self.pulls[number]
        if pull.base in self.protected and request.user != MAINTAINER:
            raise RefusalError(401, self.unauthorized)
        if pull.state != "open":
            raise RefusalError(405, "405 Method Not Allowed")
        if request.json.get("sha") not in (None, self.commit_of(pull)):
            raise RefusalError(409, "SHA does not match HEAD of source branch")
        if not self.land(pull, "squash" if request.json.get("squash") or pull.squash else "merge"):
            raise RefusalError(405, "405 Method Not Allowed")
        return self._show(pull)

    def _edit_note(self, request, kind, number, id):
        note = {note.id: note for note in self._of(kind)[number].notes}[id]
        note.edit(request.json["body"])
        return _note(note)

    def _editor(self, request):
        id = int(request.json["variables"]["id"].removeprefix("gid://gitlab/Note/"))
        items = [*self.issues.values(), *self.pulls.values()]
        (note,) = (note for item in items for note in item.notes if note.id == id)
        editor = note.edited and {"id": "gid://gitlab/User/1"}
        return Answer(200, {"data": {"note": {"lastEditedBy": editor}}})

    def _show(self, item):
        shown = {
            "id": 9000 + item.number,
            "iid": item.number,
            "web_url": f"{self.page}/-/{'merge_requests' if item.head else 'issues'}/{item.number}",
            "title": item.title,
            "description": item.body,
            "state": "opened" if item.state == "open" else item.state,
            "author": {"username": item.author},
            "labels": item.labels,
            "confidential": item.confidential,
            "user_notes_count": sum(note.kind != "system" for note in item.notes),
        }
        if item.head:
            shown |= {"source_branch": item.head, "target_branch": item.base}
            shown |= {"source_project_id": 1 + item.from_fork, "target_project_id": 1}
            shown["sha"] = self.commit_of(item)
        return shown


def _discussion(notes):
    """GitLab has no reviews with a text, so `review` starts a thread on the overview page."""
    spot, is_alone = notes[0].spot, notes[0].kind in ("comment", "system")
    more = {"noteable_type": "MergeRequest", "resolvable": not is_alone}
    if spot:
        more["resolved"] = spot.is_resolved
        more["position"] = {
            "position_type": "text",
            "head_sha": spot.commit,
            "old_path": spot.path,
            "new_path": spot.path,
            "old_line": spot.line if spot.old_side else None,
            "new_line": None if spot.old_side else spot.line,
        }
    shown = [_note(note) | more for note in notes]
    return {"id": f"{notes[0].id:040x}", "individual_note": is_alone, "notes": shown}


def _note(note):
    return {
        "id": note.id,
        "body": note.body,
        "author": {"username": note.author},
        "created_at": note.at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "updated_at": (note.reacted or note.edited or note.at).isoformat(timespec="milliseconds"),
        "system": note.kind == "system",
        "internal": note.kind == "internal",
    }
