"""GitHub, GitLab and Gitea or Forgejo behind one interface, chosen from the remote."""

from collections.abc import Callable
from pathlib import Path

from wfm.config import Config, ForgeSettings
from wfm.errors import InputError
from wfm.forges.base import Forge, ForgeError, Issue
from wfm.forges.site import Address, Site
from wfm.git.remote import remote_names, remote_url
from wfm.git.repo import Repo
from wfm.paths import CONFIG_PATH
from wfm.text import did_you_mean

NO_FORGE = "no remote of this clone is a forge that wfm knows"
_KINDS = {"github": "github", "gitlab": "gitlab", "gitea": "gitea", "forgejo": "gitea"}
_HOSTS = {
    "github.com": "github",
    "gitlab.com": "gitlab",
    "gitea.com": "gitea",
    "codeberg.org": "gitea",
}
_URL_KEY = "wfm.forgeUrl"


def find_forge(root: Path, config: Config | None = None) -> Forge | None:
    """The forge of the checkout at `root`, or `None` if it has none: a local branch then serves.

    No token is needed or sent yet. Only a host that nothing names the kind of is contacted.
    """
    if (site := find_site(root, config)) is None:
        return None
    # Here, because HTTP is slow to import.
    from wfm.forges import gitea, github, gitlab

    adapters: dict[str, Callable[[Site], Forge]] = {
        "gitea": gitea.Gitea,
        "github": github.GitHub,
        "gitlab": gitlab.GitLab,
    }
    return adapters[site.kind](site)


def find_issue(forge: Forge, number: int) -> Issue:
    """For a number that somebody has typed."""
    try:
        return forge.issue(number)
    except ForgeError as error:
        if error.status not in (404, 410):  # GitHub's answer for one that was deleted.
            raise
        hint = "check the number; a private repository needs a token that may see it"
        raise InputError(f"{forge.url} shows no issue {number}", hint) from None


def find_site(root: Path, config: Config | None = None, *, probe: bool = True) -> Site | None:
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
    """A stranger's branch could otherwise name the remote that it was fetched from."""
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
        problem = f'{CONFIG_PATH}: "{settings.kind}" is no forge that wfm knows'
        raise InputError(problem, did_you_mean(settings.kind or "", [*_KINDS, "none"]))
    known = "github" if address.host.endswith(".ghe.com") else _HOSTS.get(address.host)
    return known or _KINDS.get(settings.kind or "")


def _stated_server(checkout: Repo, address: Address, settings: ForgeSettings) -> Address | None:
    """The settings come with the repository, so they cannot send a token to another host."""
    own = checkout.config(_URL_KEY)
    if not (url := own or settings.url):
        return None
    source, server = _URL_KEY if own else f"{CONFIG_PATH}: forge.url", Address.parse(url)
    if server is None or server.is_ssh:
        raise InputError(f"{source} is no web address", "write it like https://git.example.com")
    if address.is_ssh:
        is_remotes = bool(own) or server.host == address.host
    else:
        is_remotes = f"{address.url}/".startswith(f"{server.url}/")
    if not is_remotes:
        raise InputError(
            f"{source} is {server.url}, but the remote is at {address.host}",
            f"correct it; if an SSH remote has another name: `git config {_URL_KEY} URL`",
        )
    return server


def _locate(
    address: Address, kind: str | None, server: Address | None, probe: bool
) -> tuple[str, Address] | None:
    from wfm.forges import probing

    kind = kind or (_HOSTS.get(server.host) if server else None)
    kinds = [kind] if kind else list(dict.fromkeys(_HOSTS.values()))
    options = [(k, s) for k in kinds for s in ([server] if server else probing.places(k, address))]
    if kind and (len(options) == 1 or address.host in _HOSTS or not probe):
        return options[0]
    try:
        found = probing.identify(iter(options)) if probe else None
    except ForgeError:
        # A plain git server has no web server to answer.
        if address.is_ssh and not server:
            return None
        raise
    return found or (options[0] if kind else None)
