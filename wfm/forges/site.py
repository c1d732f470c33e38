"""A project's address on a server, and the token that may be sent there."""

import importlib
import ipaddress
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import unquote, urlsplit

from wfm.errors import InputError
from wfm.forge_table import FORGES, WFM_TOKEN_VARIABLE
from wfm.git.remote import Login, Remote, stored_login

if TYPE_CHECKING:
    from wfm.forges.api import RestForge

_SCP = re.compile(r"(?:[^@/]+@)?(\[[^\]/]+\]|[^:/]+):(?!//|:)(.+)")
_HOST = re.compile(r"[\w.:-]+")
_SSH_SCHEMES = ("ssh", "git+ssh", "ssh+git", "git")
_HOST_ALIASES = dict(alias for forge in FORGES.values() for alias in forge.host_aliases)
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    """A parsed remote or server URL."""

    host: str
    origin: str
    """Scheme, host and port of the web server. For SSH it is a guess."""
    path: tuple[str, ...]
    is_ssh: bool
    login: Login | None = None

    @classmethod
    def parse(cls, url: str) -> Self | None:
        """Parse a URL. Returns `None` for a folder, or anything else that names no server."""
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
        host = _HOST_ALIASES.get(parts.hostname, parts.hostname)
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
    def is_secure(self) -> bool:
        """Whether traffic to it is hidden from the network."""
        return self.origin.startswith("https:") or self.is_loopback

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


@dataclass(frozen=True)
class Site:
    """One project on one server."""

    root: Path
    remote_name: str
    address: Address
    """The remote's address."""
    kind: str
    server: Address
    project: str
    """Such as `owner/name`, or `group/subgroup/name`."""
    default_branch: str | None
    """From the settings. It overrides the forge's."""

    @property
    def url(self) -> str:
        return f"{self.server.url}/{self.project}"

    @property
    def remote(self) -> Remote:
        return Remote(self.root, self.remote_name, self._git_url, self.login, self.address.is_ssh)

    @cached_property
    def login(self) -> Login | None:
        if not self.server.is_secure:
            return None
        for name in (WFM_TOKEN_VARIABLE, *self._token_variables()):
            if secret := os.environ.get(name, "").strip():
                return _require_valid_token(Login(None, secret), name)
        adapter, inline = load_adapter(self.kind), self.address.login
        if inline and any(inline.user in load_adapter(kind).unusable_users for kind in FORGES):
            inline = None
        found = inline or adapter.cli_login(self) or stored_login(self.root, self._git_url)
        if found and not adapter.accepts_passwords:
            return _require_valid_token(found, "git's credential")
        return found

    def no_token(self) -> InputError:
        """The error for a missing token, which says how to give one."""
        if not self.server.is_secure:
            return InputError(
                f"wfm sends no token to {self.server.origin}, which is not encrypted",
                f"give the remote an https address: `git remote set-url {self.remote_name} URL`",
            )
        adapter = load_adapter(self.kind)
        names = " or ".join([WFM_TOKEN_VARIABLE, *self._token_variables()[:1]])
        login = f", run `{adapter.login_command}`" if adapter.login_command else ""
        return adapter.unused_token_error(self) or InputError(
            f"there is no token for {self.server.origin}",
            f"set {names}{login}, or store one with git's credential helper",
        )

    def is_named_by(self, *variables: str, otherwise: bool = False) -> bool:
        """Whether the first of `variables` that is set names this server."""
        value = next(filter(None, map(os.environ.get, variables)), None)
        if value is None:
            return otherwise
        scheme = "" if "://" in value else f"{self.server.origin.partition(':')[0]}://"
        named = Address.parse(scheme + value.strip())
        return named is not None and named.origin == self.server.origin

    @property
    def _git_url(self) -> str:
        return f"{self.url}.git"

    def _token_variables(self) -> list[str]:
        """A variable's token goes only to its own host, regardless of the kind in the settings."""
        kinds = dict.fromkeys([self.kind, *FORGES])
        return [name for kind in kinds for name in load_adapter(kind).token_variables(self)]


def load_adapter(kind: str) -> "type[RestForge]":
    """Import a forge's module, which is put off until now because HTTP is slow to import."""
    module = importlib.import_module(f"wfm.forges.{kind}")
    adapter: type[RestForge] = getattr(module, FORGES[kind].adapter)
    return adapter


def _require_valid_token(login: Login, source: str) -> Login:
    if not re.fullmatch(r"[!-~]+", login.secret):
        raise InputError(f"{source} holds spaces or characters that no token has", "set it again")
    return login
