"""One project on one server, and the token that belongs there."""

import ipaddress
import os
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from wfm import process
from wfm.errors import InputError
from wfm.git.remote import Login, Remote, stored_login

# MERGED forges.address: Reads a remote's URL.


_SCP = re.compile(r"(?:[^@/]+@)?(\[[^\]/]+\]|[^:/]+):(?!//|:)(.+)")
_HOST = re.compile(r"[\w.:-]+")
_SSH_SCHEMES = ("ssh", "git+ssh", "ssh+git", "git")
_DOORS = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
}
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    host: str
    origin: str
    """Scheme, host and port of the web server. For SSH it is a guess."""
    path: tuple[str, ...]
    is_ssh: bool
    login: Login | None = None

    @classmethod
    def parse(cls, url: str) -> Self | None:
        """`None` for a folder, or anything else that names no server."""
        if scp := _SCP.fullmatch(url):
            url = f"ssh://{scp[1]}/{scp[2]}"
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            return None
        is_ssh = parts.scheme in _SSH_SCHEMES
        path = tuple(filter(None, parts.path.rstrip("/").removesuffix(".git").split("/")))
        if not (parts.hostname and _HOST.fullmatch(parts.hostname)):
            return None
        if not (is_ssh or parts.scheme in _USUAL_PORTS) or ".." in path:
            return None
        host = _DOORS.get(parts.hostname, parts.hostname)
        origin = f"{'https' if is_ssh else parts.scheme}://{f'[{host}]' if ':' in host else host}"
        if not is_ssh and port not in (None, _USUAL_PORTS[parts.scheme]):
            origin += f":{port}"
        secret = None if is_ssh else parts.password
        login = Login(unquote(parts.username or "") or None, unquote(secret)) if secret else None
        return cls(host, origin, path, is_ssh, login)

    @property
    def url(self) -> str:
        return "/".join([self.origin, *self.path])

    @property
    def is_private_line(self) -> bool:
        """Whether what is sent there is hidden from the network."""
        return self.origin.startswith("https:") or self.is_loopback

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


OWN_VARIABLE = "WFM_FORGE_TOKEN"
_GH_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITEA_VARIABLES = ("GITEA_TOKEN", "FORGEJO_TOKEN")


@dataclass(frozen=True)
class Site:
    root: Path
    remote_name: str
    address: Address
    """The remote's."""
    kind: str
    server: Address
    project: str
    """Such as `owner/name`, or `group/subgroup/name`."""
    default_branch: str | None
    """The settings', which wins over the forge's."""

    @property
    def url(self) -> str:
        return f"{self.server.url}/{self.project}"

    @property
    def remote(self) -> Remote:
        return Remote(self.root, self.remote_name, self._git_url, self.login, self.address.is_ssh)

    @cached_property
    def login(self) -> Login | None:
        if not self.server.is_private_line:
            return None
        for name in (OWN_VARIABLE, *self._variables()):
            if secret := os.environ.get(name, "").strip():
                return _require_valid_token(Login(None, secret), name)
        inline = self.address.login
        # GitLab CI clones with a job token, which can neither push nor open a merge request.
        if inline and inline.user == "gitlab-ci-token":
            inline = None
        found = inline or self._from_gh() or stored_login(self.root, self._git_url)
        takes_passwords = self.kind == "gitea"
        return (
            _require_valid_token(found, "git's credential")
            if found and not takes_passwords
            else found
        )

    def no_token(self) -> InputError:
        if not self.server.is_private_line:
            return InputError(
                f"wfm sends no token to {self.server.origin}, which is not encrypted",
                f"give the remote an https address: `git remote set-url {self.remote_name} URL`",
            )
        held = [name for name in _GITEA_VARIABLES if os.environ.get(name)]
        if self.kind == "gitea" and held:
            return InputError(
                f"nothing says that {held[0]} is for {self.server.origin}",
                f"if it is, set GITEA_HOST={self.server.origin}; or else set {OWN_VARIABLE}",
            )
        names = " or ".join([OWN_VARIABLE, *self._variables()[:1]])
        gh = ", run `gh auth login`" if self.kind == "github" else ""
        return InputError(
            f"there is no token for {self.server.origin}",
            f"set {names}{gh}, or store one with git's credential helper",
        )

    @property
    def _git_url(self) -> str:
        return f"{self.url}.git"

    def _variables(self) -> list[str]:
        """A variable serves the host that it was issued for, whatever kind the settings claim."""
        host, names = self.server.host, list[str]()
        if host == "github.com" or host.endswith(".ghe.com"):
            names += _GH_VARIABLES[:2]
        elif self._is_named_by("GH_HOST"):
            names += _GH_VARIABLES[2:]
        # Actions sets this on GitHub Enterprise, Gitea and Forgejo too.
        if self._is_named_by("GITHUB_SERVER_URL"):
            names += _GH_VARIABLES[:2]
        elif os.environ.get("GITHUB_SERVER_URL") and "GITHUB_TOKEN" in names:
            names.remove("GITHUB_TOKEN")
        if self._is_named_by("GITLAB_HOST", "CI_SERVER_URL", otherwise=host == "gitlab.com"):
            names.append("GITLAB_TOKEN")
        named = self._is_named_by(
            "GITEA_HOST", "GITHUB_SERVER_URL", otherwise=self.server.is_loopback
        )
        if self.kind == "gitea" and named:
            names[:0] = _GITEA_VARIABLES
        return names

    def _is_named_by(self, *variables: str, otherwise: bool = False) -> bool:
        value = next(filter(None, map(os.environ.get, variables)), None)
        if value is None:
            return otherwise
        scheme = "" if "://" in value else f"{self.server.origin.partition(':')[0]}://"
        named = Address.parse(scheme + value.strip())
        return named is not None and named.origin == self.server.origin

    def _from_gh(self) -> Login | None:
        if self.kind != "github" or not (gh := shutil.which("gh")):
            return None
        # Given these, gh would hand them out for any host that it is asked about.
        env = {name: value for name, value in os.environ.items() if name not in _GH_VARIABLES}
        ask = [gh, "auth", "token", "--hostname", self.server.origin.partition("://")[2]]
        done = process.supervise(ask, cwd=self.root, env=env, timeout=20, daemons="leave")
        secret = done.stdout.decode(errors="replace").strip()
        return Login(None, secret) if done.succeeded and secret else None


def _require_valid_token(login: Login, source: str) -> Login:
    if not re.fullmatch(r"[!-~]+", login.secret):
        raise InputError(f"{source} holds spaces or characters that no token has", "set it again")
    return login
