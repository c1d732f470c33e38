"""The table of forges.

It is outside `wfm.forges` because lower layers need it too: `wfm.process` removes the tokens from
every command's environment, and redaction masks them. The agents' hooks import it on every tool
call, so it holds only data.
"""

from typing import NamedTuple


class ForgeEntry(NamedTuple):
    adapter: str
    """The class in `wfm/forges/KIND.py`."""
    tokens: tuple[str, ...]
    """The environment variables that hold its tokens. The adapter says which server each is for."""
    program: str
    """Its command-line tool, with which an agent may not write a command for wfm on an issue."""
    hosts: tuple[str, ...]
    """Its public hosts. One that begins with a dot stands for all subdomains."""
    host_aliases: tuple[tuple[str, str], ...] = ()
    """Other names that remotes use for a public host, each with that host."""
    other_kinds: tuple[str, ...] = ()
    """Other names for it in the settings."""

    def has_host(self, host: str) -> bool:
        return any(host.endswith(own) if own[0] == "." else host == own for own in self.hosts)


FORGES = {
    "github": ForgeEntry(
        "GitHub",
        tokens=("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
        program="gh",
        hosts=("github.com", ".ghe.com"),
        host_aliases=(("ssh.github.com", "github.com"), ("www.github.com", "github.com")),
    ),
    "gitlab": ForgeEntry(
        "GitLab",
        tokens=("GITLAB_TOKEN",),
        program="glab",
        hosts=("gitlab.com",),
        host_aliases=(("altssh.gitlab.com", "gitlab.com"),),
    ),
    "gitea": ForgeEntry(
        "Gitea",
        tokens=("GITEA_TOKEN", "FORGEJO_TOKEN"),
        program="tea",
        hosts=("gitea.com", "codeberg.org"),
        other_kinds=("forgejo",),
    ),
}
"""By kind, in the order in which an unknown server is probed."""

WFM_TOKEN_VARIABLE = "WFM_FORGE_TOKEN"
"""Holds a token for the remote's host, whichever forge that is."""
FORGE_TOKENS = (WFM_TOKEN_VARIABLE, *(name for forge in FORGES.values() for name in forge.tokens))
