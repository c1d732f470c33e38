"""Finds a checkout's forge from its remote. `wfm.forge_table` lists the forges."""

from dataclasses import replace
from pathlib import Path

from wfm.config import Config, ForgeSettings
from wfm.errors import InputError
from wfm.forge_table import FORGES
from wfm.forges.base import Forge, ForgeError, Issue
from wfm.forges.site import Address, Site, load_adapter
from wfm.git.remote import remote_names, remote_url
from wfm.git.repo import Repo
from wfm.paths import CONFIG_PATH
from wfm.text import did_you_mean

NO_FORGE = "no remote of this clone is a forge that wfm knows"
_KINDS = {name: kind for kind, forge in FORGES.items() for name in (kind, *forge.other_kinds)}
_URL_KEY = "wfm.forgeUrl"


def find_forge(root: Path, config: Config | None = None) -> Forge | None:
    """The forge of the checkout at `root`, or `None` if it has none.

    No token is needed or sent yet. A host is contacted only if its kind is unknown.
    """
    site = find_site(root, config)
    return load_adapter(site.kind)(site) if site else None


def find_issue(forge: Forge, number: int) -> Issue:
    """Fetch an issue by a number that a user typed, so that a missing one is an input error."""
    try:
        return forge.issue(number)
    except ForgeError as error:
        if error.status not in (404, 410):  # GitHub's answer for one that was deleted.
            raise
        hint = "check the number; a private repository needs a token that may see it"
        raise InputError(f"{forge.url} shows no issue {number}", hint) from None


def find_site(root: Path, config: Config | None = None, *, probe: bool = True) -> Site | None:
    """The server and project of the checkout's remote. With `probe`, a server may be asked."""
    config, checkout = config or Config.load(root), Repo.discover(root)
    settings = config.forge
    if settings.kind == "none" or (name := _remote_name(checkout, settings)) is None:
        return None
    address = _address(checkout, name)
    if address is None or len(address.path) < 2:
        return None
    kind, server = _kind(address, settings), _stated_server(checkout, address, settings)
    if not (found := _locate(address, kind, server, probe)):
        return None
    kind, server = found
    project = address.path if address.is_ssh else address.path[len(server.path) :]
    path = "/".join(project)
    return Site(checkout.root, name, address, kind, server, path, config.default_branch)


def _remote_name(checkout: Repo, settings: ForgeSettings) -> str | None:
    names = remote_names(checkout.root)
    if settings.remote and settings.remote not in names:
        problem = f'{CONFIG_PATH}: this clone has no remote "{settings.remote}"'
        raise InputError(problem, did_you_mean(settings.remote, names))
    usual = names if len(names) == 1 else [name for name in names if name == "origin"]
    if settings.remote and usual != [settings.remote]:
        _require_usual_server(checkout, settings.remote, usual or names)
    return settings.remote or next(iter(usual), None)


def _require_usual_server(checkout: Repo, chosen: str, usual: list[str]) -> None:
    """Refuse a remote on another host, or a stranger's branch could redirect the token there."""
    address, own = _address(checkout, chosen), Address.parse(checkout.config(_URL_KEY) or "")
    known = [own] if own else [_address(checkout, name) for name in usual]
    if address and not all(other and other.host == address.host for other in known):
        raise InputError(
            f'{CONFIG_PATH}: forge.remote is "{chosen}", which is on another host, {address.host}',
            f"if your token belongs there: `git config {_URL_KEY} {address.origin}`",
        )


def _address(checkout: Repo, remote: str) -> Address | None:
    return Address.parse(remote_url(checkout.root, remote))


def _kind(address: Address, settings: ForgeSettings) -> str | None:
    if settings.kind not in (None, "auto", *_KINDS):
        problem = f'{CONFIG_PATH}: "{settings.kind}" is not a known forge'
        raise InputError(problem, did_you_mean(settings.kind or "", [*_KINDS, "none"]))
    return _kind_of_host(address.host) or _KINDS.get(settings.kind or "")


def _kind_of_host(host: str) -> str | None:
    return next((kind for kind, forge in FORGES.items() if forge.has_host(host)), None)


def _stated_server(checkout: Repo, address: Address, settings: ForgeSettings) -> Address | None:
    """The configured server. It must match the remote, since any branch can change the settings."""
    own = checkout.config(_URL_KEY)
    if not (url := own or settings.url):
        return None
    source, server = _URL_KEY if own else f"{CONFIG_PATH}: forge.url", Address.parse(url)
    if server is None or server.is_ssh:
        raise InputError(f"{source} is not a web address", "write it like https://git.example.com")
    if address.is_ssh:
        matches_remote = bool(own) or server.host == address.host
    else:
        matches_remote = f"{address.url}/".startswith(f"{server.url}/")
    if not matches_remote:
        raise InputError(
            f"{source} is {server.url}, but the remote is at {address.host}",
            f"correct it; if an SSH remote has another name: `git config {_URL_KEY} URL`",
        )
    return server


def _locate(
    address: Address, kind: str | None, server: Address | None, probe: bool
) -> tuple[str, Address] | None:
    """The forge's kind and its server's address, probing where more than one is possible."""
    from wfm.forges.api import identify  # HTTP is slow to import.

    kind = kind or (_kind_of_host(server.host) if server else None)
    options = [
        (each, candidate)
        for each in ([kind] if kind else FORGES)
        for candidate in ([server] if server else _server_candidates(each, address))
    ]
    if kind and (len(options) == 1 or _kind_of_host(address.host) or not probe):
        return options[0]
    try:
        found = identify(options) if probe else None
    except ForgeError:
        # A plain git server has no web server to answer.
        if address.is_ssh and not server:
            return None
        raise
    return found or (options[0] if kind else None)


def _server_candidates(kind: str, address: Address) -> list[Address]:
    """Each way to split a remote's path into the server's prefix and the project."""
    last = 0 if address.is_ssh else len(address.path) - 2
    depths = range(last + 1) if load_adapter(kind).has_subgroups else [last]
    return [replace(address, path=address.path[:depth], login=None) for depth in depths]
