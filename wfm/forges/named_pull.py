"""Finds the pull request that a user names: `12`, `#12`, `!12` or its address."""

import re
from pathlib import Path

from wfm.config import Config
from wfm.errors import InputError
from wfm.forges import NO_FORGE, find_forge
from wfm.forges.base import Forge, ForgeError, PullRequest
from wfm.forges.site import Address
from wfm.git.remote import remote_names, remote_url
from wfm.paths import CONFIG_PATH
from wfm.text import one_line

_NUMBER = re.compile(r"[#!]?([0-9]{1,9})")
_ADDRESS = re.compile(r"(https?://.+?)/(?:pulls?|(?:-/)?merge_requests)/([0-9]{1,9})(?:[/?#].*)?")


def find_named_pull(root: Path, config: Config, name: str) -> tuple[Forge, PullRequest]:
    """An address only chooses among the clone's remotes, so it cannot send a token elsewhere."""
    if address := _ADDRESS.fullmatch(name.strip()):
        number, config = int(address[2]), _with_remote_at(root, config, address[1])
    elif plain := _NUMBER.fullmatch(name.strip()):
        number = int(plain[1])
    else:
        raise InputError(
            f'"{one_line(name, 100)}" is neither a pull request nor a file',
            "give its number, such as 12 or '#12', its address, or a file of the forge's JSON",
        )
    if not (forge := find_forge(root, config)):
        raise InputError(NO_FORGE, f"add one as origin, or set `forge` in {CONFIG_PATH}")
    if address and not _is_same(Address.parse(address[1]), Address.parse(forge.url)):
        raise InputError(
            f"pull request {number} at that address is not one of {forge.url}",
            "run this in a clone of its project, or add that project with `git remote add`",
        )
    try:
        return forge, forge.pull(number)
    except ForgeError as error:
        if error.status != 404:
            raise
        hint = "check the number, or give the address if it is on another remote"
        raise InputError(f"{forge.url} shows no pull request {number}", hint) from None


def _with_remote_at(root: Path, config: Config, project: str) -> Config:
    """In a contributor's clone, origin is the fork, and the pull request is on another remote."""
    wanted = Address.parse(project)
    names = [n for n in remote_names(root) if _is_same(wanted, Address.parse(remote_url(root, n)))]
    if not names or (config.forge.remote or "origin") in names:
        return config
    return config.model_copy(update={"forge": config.forge.model_copy(update={"remote": names[0]})})


def _is_same(one: Address | None, other: Address | None) -> bool:
    if not (one and other):
        return False
    is_same_server = one.host == other.host if other.is_ssh else one.origin == other.origin
    return is_same_server and "/".join(one.path).lower() == "/".join(other.path).lower()
