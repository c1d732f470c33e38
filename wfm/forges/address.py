"""Reads a remote's URL."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote, urlsplit

from wfm.git.remote import Login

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
