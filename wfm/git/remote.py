"""Talks to a remote, and never prompts. A token reaches git by the environment alone."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from wfm import process
from wfm.errors import GitError
from wfm.git.command import BASE_OPTIONS, ask_git, git, try_git
from wfm.git.environment import clean_environment
from wfm.git.history import is_shallow

_TIMEOUT_SECONDS = 600
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
_FETCH = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$WFM_GIT_USER" "$WFM_GIT_TOKEN"; }; f'


@dataclass(frozen=True)
class Login:
    user: str | None
    secret: str = field(repr=False)


@dataclass(frozen=True)
class Remote:
    root: Path
    name: str
    web_url: str
    """The repository's HTTP address, the only one to which `login` is sent."""
    login: Login | None
    is_ssh: bool

    def tip(self, branch: str) -> str | None:
        """Where the remote's branch is now, if it has one."""
        ref = f"refs/heads/{branch}"
        rows = (row.split("\t") for row in self._run("ls-remote", [], ref).splitlines())
        return next((commit for commit, name in rows if name == ref), None)

    def fetch(self, branch: str) -> str | None:
        """Fetch the remote's branch, if it has one, and return its tip. No local branch moves."""
        if self.tip(branch) is None:
            return None
        self._run("fetch", [*_FETCH], f"+refs/heads/{branch}:{self._tracking(branch)}")
        return git(self.root, "rev-parse", self._tracking(branch))

    def fetch_objects(self, source: str) -> None:
        """Fetch a ref, or a commit by its id, without storing a ref for it."""
        self._run("fetch", [*_FETCH, "--refmap="], source)

    def push(self, commit: str, branch: str, *, replaces: str | None = None) -> None:
        """Push a fast-forward, or else overwrite exactly the commit `replaces`."""
        ref = f"refs/heads/{branch}"
        lease = [f"--force-with-lease={ref}:{replaces}"] if replaces else []
        options = ["--quiet", "--no-follow-tags", "--no-recurse-submodules", *lease]
        self._run("push", options, f"{commit}:{ref}")
        try_git(self.root, "update-ref", self._tracking(branch), commit)

    def forget(self, branch: str) -> None:
        """Delete the tracking ref of a branch that the remote no longer has."""
        try_git(self.root, "update-ref", "-d", self._tracking(branch))

    def try_push(self, commit: str, branch: str) -> None:
        """Raise the error that a push without write access would get. Nothing is sent."""
        options = ["--quiet", "--dry-run", "--no-follow-tags", "--no-recurse-submodules"]
        self._run("push", options, f"+{commit}:refs/heads/{branch}")

    def deepen(self, branch: str) -> None:
        """Fetch all history into a shallow clone, which cannot tell where branches fork."""
        if is_shallow(self.root):
            self._run("fetch", [*_FETCH, "--unshallow"], f"refs/heads/{branch}")

    def _tracking(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def _run(self, command: str, options: list[str], refspec: str) -> str:
        """Use the user's own key if the remote is SSH, and failing that the token."""
        attempts = []
        if self.is_ssh or not self.login:
            attempts.append(self._git([command, *options, "--", self.name, refspec], {}))
        if self.login and not any(done.succeeded for done in attempts):
            place = urlsplit(self.web_url)
            # The empty value drops the user's helpers, which would store the token.
            own = f"credential.{place.scheme}://{place.netloc}.helper={_HELPER}"
            helpers = ["-c", "credential.helper=", "-c", own]
            if place.scheme == "http":  # A proxy could read it.
                helpers += ["-c", "http.proxy="]
            login = {"WFM_GIT_USER": self.login.user or "wfm", "WFM_GIT_TOKEN": self.login.secret}
            args = [*helpers, command, *options, "--", self.web_url, refspec]
            attempts.append(self._git(args, login))
        if attempts[-1].succeeded:
            return os.fsdecode(attempts[-1].stdout)
        output = "\n".join(done.output.strip() or "no answer" for done in attempts)
        raise GitError(
            f"git {command} failed for {self.web_url}",
            "check the network and the token's write access, and that nobody pushed meanwhile",
            detail=output.replace(self.login.secret, "[mrequest]") if self.login else output,
        )

    def _git(self, args: list[str], more: Mapping[str, str]) -> process.Completed:
        # Supervised, it has no terminal for ssh to prompt on.
        env = clean_environment() | _NO_PROMPTS | dict(more)
        argv = ["git", *BASE_OPTIONS, *args]
        # A shared ssh connection and git's credential cache must keep running.
        return process.supervise(
            argv, cwd=self.root, env=env, timeout=_TIMEOUT_SECONDS, daemons="leave"
        )


def remote_names(root: Path) -> list[str]:
    return (ask_git(root, "remote") or "").splitlines()


def remote_url(root: Path, name: str) -> str:
    return git(root, "remote", "get-url", "--", name)


def stored_login(root: Path, url: str) -> Login | None:
    """What the user's credential helpers hold for `url`."""
    request = f"url={url}\n\n".encode()
    quietly = ("-c", "credential.interactive=false")
    done = try_git(root, *quietly, "credential", "fill", stdin=request, env=_NO_PROMPTS)
    fields = dict(line.partition("=")[::2] for line in os.fsdecode(done.stdout).splitlines())
    return Login(fields.get("username"), fields["password"]) if fields.get("password") else None
