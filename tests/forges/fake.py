"""A forge on loopback, with a real git repository behind it. The dialects are beside this file.

with FakeGitHub(tmp_path, monkeypatch) as hosted:  # or FakeGitLab; see hosting.py
"""

import base64
import itertools
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from forges.hosting import BOT, MAINTAINER, OUTSIDER, Hosted

from helpers.projects import Project

USERS = (BOT, MAINTAINER, OUTSIDER)
WRITERS = (BOT, MAINTAINER)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    data: bytes
    user: str | None = None

    @property
    def json(self):
        return json.loads(self.data or b"{}")


@dataclass
class Answer:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


class RefusalError(Exception):
    def __init__(self, status, message, **more):
        self.answer = Answer(status, {"message": message, **more})


@dataclass
class Spot:
    """The line that a thread is on. The notes of one thread share it."""

    path: str
    line: int
    old_side: bool
    commit: str
    hunk: str
    is_resolved: bool = False


@dataclass
class Note:
    id: int
    author: str
    body: str
    kind: str = "comment"
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    edited: datetime | None = None
    reacted: datetime | None = None
    spot: "Spot | None" = None

    def edit(self, body):
        self.body, self.edited = body, datetime.now(UTC) + timedelta(seconds=1)


@dataclass
class Item:
    """An issue, or with a `head` a pull request."""

    number: int
    title: str
    body: str | None
    author: str
    labels: tuple = ()
    state: str = "open"
    head: str | None = None
    base: str | None = None
    commit: str | None = None
    from_fork: bool = False
    squash: bool = False
    confidential: bool = False
    notes: list = field(default_factory=list)


class Server:
    """Answers by `respond(request)`, and keeps the requests. `None` drops the connection."""

    def __init__(self, respond):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                url = urlsplit(self.path)
                data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                query = dict(parse_qsl(url.query))
                requests.append(
                    request := Request(self.command, url.path, query, self.headers, data)
                )
                if (answer := respond(request)) is None:
                    return
                body = answer.body
                if not isinstance(body, bytes):
                    body = b"" if body is None else json.dumps(body).encode()
                self.send_response(answer.status)
                for name, value in {**answer.headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Fake(Hosted):
    path = "team/app"
    prefix = ""
    """Of a forge that is served below the root."""

    def __init__(self, folder, monkeypatch):
        self._setting = folder, monkeypatch
        self.issues, self.pulls, self.protected = {}, {}, set()
        self._ids, self._overrides, self._env = itertools.count(1000), [], dict(os.environ)
        self.bare = Project(folder / "served/app.git")
        self.bare.root.mkdir(parents=True)
        self.bare.git("init", "-q", "--bare")
        self.server = Server(self._respond)
        self.root = self.server.origin + self.prefix
        self.page = f"{self.root}/{self.path}"

    def __enter__(self):
        self.server.__enter__()
        tokens = {user: f"token-of-{user}" for user in USERS}
        super().__init__(f"{self.page}.git", tokens, *self._setting)
        return self

    def __exit__(self, *_):
        self.server.__exit__()

    def override(self, method, ending, answer=None, *, times=1, carried_out=False):
        """The next such requests get `answer`, or none."""
        self._overrides += [(method, ending, answer, carried_out)] * times

    def add_issue(self, title, body="", labels=(), by=MAINTAINER):
        number = self.next_number(self.issues)
        self.issues[number] = Item(number, title, body or None, by, tuple(labels))
        return number

    def add_pull(self, head, base="main", title="A change", body="", by=MAINTAINER, **more):
        number = self.next_number(self.pulls)
        pull = Item(number, title, body or None, by, head=head, base=base, **more)
        self.pulls[number] = pull
        return pull

    def say_on_pull(self, number, body, by=MAINTAINER):
        self.note(self.pulls[number], by, body)

    def review(self, number, body, by=MAINTAINER):
        self.note(self.pulls[number], by, body, "review")

    def propose(self, clone, fork=False):
        by = OUTSIDER if fork else MAINTAINER
        number = self.add_pull("feature", by=by, from_fork=fork).number
        self.push_to_pull(number, clone)
        return number

    def push_to_pull(self, number, clone):
        pull = self.pulls[number]
        refs = [f"{self.pull_refs}/{number}/head", *["refs/heads/feature"] * (not pull.from_fork)]
        clone.git("push", "-q", str(self.bare.root), *(f"+HEAD:{ref}" for ref in refs))
        pull.commit = clone.git("rev-parse", "HEAD")

    def say_on_line(self, number, path, line, body, by=MAINTAINER, old_side=False):
        pull = self.pulls[number]
        patch = self.bare.git("diff", "-U999", f"{pull.base}...{pull.commit}", "--", path)
        header, *rows = patch[patch.index("@@") :].split("\n")
        on_side = [at for at, row in enumerate(rows) if row[:1] != "-+"[old_side]]
        hunk = "\n".join([header, *rows[: on_side[line - 1] + 1]])
        note = self.note(pull, by, body, "line")
        note.spot = Spot(path, line, old_side, pull.commit, hunk)
        return note.id

    def say_in_thread(self, number, id, body, by=MAINTAINER):
        self.note(self.pulls[number], by, body, "line").spot = self._spot(number, id)

    def resolve(self, number, id):
        self._spot(number, id).is_resolved = True

    def threads(self, number):
        """The notes of each thread. A note on no line is alone."""
        threads = {}
        for note in self.pulls[number].notes:
            threads.setdefault(id(note.spot or note), []).append(note)
        return list(threads.values())

    def _spot(self, number, id):
        return next(note.spot for note in self.pulls[number].notes if note.id == id)

    def fill(self, issue, bodies):
        for body in bodies:
            self.note(self.issues[issue], MAINTAINER, body)

    def protect(self, branch):
        self.protected.add(branch)
        refs = "|".join(f"refs/heads/{name}" for name in self.protected)
        self.bare.write({"hooks/update": f'#!/bin/sh\ncase "$1" in {refs}) exit 1;; esac\n'})
        (self.bare.root / "hooks/update").chmod(0o755)

    def note(self, item, by, body, kind="comment"):
        item.notes.append(Note(next(self._ids), by, body, kind))
        return item.notes[-1]

    def tip(self, branch):
        return (
            self.bare.run("git", "rev-parse", "-q", "--verify", f"refs/heads/{branch}")
            .stdout.decode()
            .strip()
        )

    def commit_of(self, pull):
        if pull.state == "open":
            pull.commit = self.tip(pull.head) or pull.commit
        return pull.commit

    def open_between(self, head, base):
        wanted = ("open", head, base, False)
        pulls = self.pulls.values()
        return next((p for p in pulls if (p.state, p.head, p.base, p.from_fork) == wanted), None)

    def land(self, pull, method):
        """Whether it could be merged."""
        head, base = self.commit_of(pull), self.tip(pull.base)
        merged = self.bare.run("git", "merge-tree", "--write-tree", base, head, text=True)
        if merged.returncode or pull.state != "open":
            return False
        parents = ["-p", base, *(["-p", head] if method == "merge" else [])]
        commit = self.bare.git("commit-tree", *parents, "-m", pull.title, merged.stdout.strip())
        self.bare.git("update-ref", f"refs/heads/{pull.base}", commit)
        pull.state = "merged"
        return True

    def paged(self, request, items, usual):
        size = min(int(request.query.get("per_page", usual)), 100)
        page = int(request.query.get("page", 1))
        following = urlencode(request.query | {"page": page + 1})
        link = {"Link": f'<{self.server.origin}{request.path}?{following}>; rel="next"'}
        more = page * size < len(items)
        return Answer(200, items[(page - 1) * size : page * size], link if more else {})

    def _respond(self, request):
        for override in self._overrides:
            method, ending, answer, carried_out = override
            if request.method == method and request.path.endswith(ending):
                self._overrides.remove(override)
                if carried_out:
                    self._answer(request)
                return answer
        return self._answer(request)

    def _answer(self, request):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        repository = f"{self.prefix}/{self.path}.git/"
        is_git = request.path.startswith(repository)
        if is_git and scheme == "Basic":
            secret = base64.b64decode(secret).decode().partition(":")[2]
        elif scheme != "Bearer":
            secret = None
        request.user = next((user for user in USERS if self.tokens[user] == secret), None)
        if is_git:
            return self._serve_git(request, request.path.removeprefix(repository))
        if not request.path.startswith(f"{self.prefix}/{self.api}"):
            return Answer(404, b"<html>Not found</html>")
        try:
            answer = self._route(request, request.path.removeprefix(f"{self.prefix}/api/"))
        except RefusalError as refusal:
            answer = refusal.answer
        answer.headers |= self.headers
        return answer

    def _route(self, request, path):
        if request.user is None:
            raise RefusalError(401, self.unauthorized)
        for route, handler in self.routes().items():
            if found := re.fullmatch(route, f"{request.method} {path}"):
                parts = [int(p) if p.isdecimal() else unquote(p) for p in found.groups()]
                try:
                    answer = handler(request, *parts)
                except KeyError:
                    break
                status = 201 if request.method == "POST" else 200
                return answer if isinstance(answer, Answer) else Answer(status, answer)
        raise RefusalError(404, self.not_found)

    def _serve_git(self, request, path):
        if request.user is None:
            return Answer(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        if (
            "receive-pack" in path + request.query.get("service", "")
            and request.user not in WRITERS
        ):
            return Answer(403)
        cgi = {
            "GIT_PROJECT_ROOT": str(self.bare.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": f"/{path}",
            "QUERY_STRING": urlencode(request.query),
            "REQUEST_METHOD": request.method,
            "REMOTE_USER": request.user,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.data, env=self._env | cgi, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Answer(int(headers.pop("Status", "200")[:3]), body, headers)
