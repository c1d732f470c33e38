"""Starts a real Gitea on loopback, and makes repositories on it."""

import getpass
import os
import socket
import subprocess
import uuid

import httpx2
from forges.hosting import BOT, MAINTAINER, OUTSIDER, Hosted

from helpers.projects import TOOLS, require, wait_until

GITEA = TOOLS / "gitea/bin/gitea"
ACTIONLINT = TOOLS / "gitea/bin/actionlint"
PASSWORD = "only-for-tests"
SETTINGS = """\
WORK_PATH = {folder}
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""


class GiteaServer:
    def __init__(self, folder):
        require(str(GITEA))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.folder = f"http://127.0.0.1:{port}", folder
        settings = SETTINGS.format(folder=folder, port=port, user=getpass.getuser())
        (folder / "app.ini").write_text(settings)
        self._command = [GITEA, "-c", folder / "app.ini"]
        path = f"{GITEA.parent}{os.pathsep}{os.defpath}"
        self._env = {"HOME": str(folder), "PATH": path, "USER": getpass.getuser()}
        self._env |= {"GOGC": "800", "GOMAXPROCS": "1"}  # Each push starts it several times.
        self._client = httpx2.Client(base_url=f"{self.url}/api/v1", trust_env=False, timeout=60)

    def __enter__(self):
        self._run("migrate")
        self.tokens = {user: self._add_user(user) for user in (MAINTAINER, BOT, OUTSIDER)}
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [*self._command, "web"], env=self._env, stdout=log, stderr=log
            )
        try:
            wait_until(self._is_up)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._client.close()
        self._process.kill()
        self._process.wait()

    def call(self, method, path, by=MAINTAINER, **body):
        headers = {"Authorization": f"token {self.tokens[by]}"}
        response = self._client.request(method, path, json=body or None, headers=headers)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def _add_user(self, name):
        said = self._run(
            *("admin", "user", "create", "--username", name, "--password", PASSWORD),
            *("--email", f"{name}@example.invalid", "--must-change-password=false"),
            *("--admin=false", "--access-token"),
        )
        return next(line for line in said.splitlines() if "Access token" in line).split()[-1]

    def _run(self, *args):
        done = subprocess.run([*self._command, *args], env=self._env, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode()

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        try:
            return self._client.get("version").is_success
        except httpx2.TransportError:
            return False


class GiteaHost(Hosted):
    def __init__(self, server, folder, monkeypatch):
        self.server, name = server, f"project-{uuid.uuid4().hex[:8]}"
        self._line_comments = {}
        self._path = f"repos/{MAINTAINER}/{name}"
        made = server.call("POST", "user/repos", name=name, default_branch="main")
        self.call("PUT", f"collaborators/{BOT}", permission="write")
        super().__init__(made["clone_url"], server.tokens, folder, monkeypatch)
        # Gitea takes a push in after it has answered.
        wait_until(lambda: not server.call("GET", self._path)["empty"])

    def call(self, method, path, by=MAINTAINER, **body):
        """Any request under this repository's part of the API."""
        return self.server.call(method, f"{self._path}/{path}", by, **body)

    def add_issue(self, title, body="", labels=(), by=MAINTAINER):
        ids = [self.call("POST", "labels", name=name, color="#cccccc")["id"] for name in labels]
        return self.call("POST", "issues", by, title=title, body=body, labels=ids)["number"]

    def say_on_pull(self, number, body, by=MAINTAINER):
        self.call("POST", f"issues/{number}/comments", by, body=body)

    def review(self, number, body, by=MAINTAINER):
        self.call("POST", f"pulls/{number}/reviews", by, body=body, event="REQUEST_CHANGES")

    def propose(self, clone, fork=False):
        self._source = (
            (OUTSIDER, self.call("POST", "forks", OUTSIDER, organization=None)["clone_url"])
            if fork
            else (MAINTAINER, self.url)
        )
        by, url = self._source
        clone.git(*self._as(by), "push", "-q", url, "HEAD:refs/heads/feature")
        fields = {"head": f"{by}:feature" if fork else "feature", "base": "main"}
        return self.call("POST", "pulls", by, title="A change", **fields)["number"]

    def push_to_pull(self, number, clone):
        (by, url), tip = self._source, clone.git("rev-parse", "HEAD")
        clone.git(*self._as(by), "push", "-q", url, "+HEAD:refs/heads/feature")
        wait_until(lambda: tip in clone.git("ls-remote", self.url, f"refs/pull/{number}/head"))

    def say_on_line(self, number, path, line, body, by=MAINTAINER, old_side=False):
        comment = {"path": path, "body": body, f"{'old' if old_side else 'new'}_position": line}
        reviews = f"pulls/{number}/reviews"
        review = self.call("POST", reviews, by, event="COMMENT", body="", comments=[comment])
        [made] = self.call("GET", f"{reviews}/{review['id']}/comments")
        self._line_comments[made["id"]] = made
        return made["id"]

    def say_in_thread(self, number, id, body, by=MAINTAINER):
        first = self._line_comments[id]
        self._submit(
            f"pulls/{number}/files/reviews/comments",
            by,
            content=body,
            side="proposed",
            line=first["position"],
            path=first["path"],
            reply=first["pull_request_review_id"],
            single_review="true",
        )

    def resolve(self, number, id):
        self._submit("issues/resolve_conversation", MAINTAINER, action="Resolve", comment_id=id)

    def _submit(self, path, by, /, **form):
        """Send a form of the web pages, for what the API cannot do."""
        with httpx2.Client(trust_env=False, timeout=60, follow_redirects=True) as browser:
            login = {"user_name": by, "password": PASSWORD}
            browser.post(f"{self.server.url}/user/login", data=login)
            form |= {"origin": "timeline", "_csrf": browser.cookies.get("_csrf", "")}
            answer = browser.post(f"{self.url.removesuffix('.git')}/{path}", data=form)
        assert answer.is_success, answer.text

    def protect(self, branch):
        self.call("POST", "branch_protections", rule_name=branch, enable_push=False)

    def fill(self, issue, bodies):
        for body in bodies:
            self.say_on_pull(issue, body)

    def render(self, pull):
        """The HTML of its body, as a visitor gets it."""
        page = httpx2.get(pull.url, trust_env=False, timeout=60).text
        return page.partition('class="render-content markup"')[2].partition('class="raw-content')[0]
