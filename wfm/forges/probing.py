"""Asks an unknown server what it is. No token is sent."""

from collections.abc import Iterator
from dataclasses import replace

import httpx2

from wfm.forges import api
from wfm.forges.base import ForgeError
from wfm.forges.site import Address
from wfm.text import one_line

_SECONDS = 10
_PATHS = {"gitea": "api/v1/version", "github": "api/v3/meta", "gitlab": "api/v4/version"}


def identify(servers: Iterator[tuple[str, Address]]) -> tuple[str, Address] | None:
    """The first of these that is the kind of forge that it is paired with."""
    with api.make_client({}) as client:
        for kind, server in servers:
            try:
                response = client.get(f"{server.url}/{_PATHS[kind]}", timeout=_SECONDS)
                if response.is_server_error:
                    response.raise_for_status()
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise ForgeError(
                    f"cannot tell what forge {server.origin} is: {one_line(str(error), 100)}",
                    "try again, or set `forge` to github, gitlab, gitea or none in the settings",
                ) from None
            if _is(kind, response):
                return kind, server
    return None


def places(kind: str, address: Address) -> list[Address]:
    """Where a server may end and its project begin. Only GitLab's have over two parts."""
    last = 0 if address.is_ssh else len(address.path) - 2
    depths = range(last + 1) if kind == "gitlab" else [last]
    return [replace(address, path=address.path[:depth], login=None) for depth in depths]


def _is(kind: str, response: httpx2.Response) -> bool:
    if kind == "github":
        return any(name.startswith("x-github-") for name in response.headers)
    try:
        said = dict(response.json())
    except (ValueError, TypeError):
        return False
    if kind == "gitlab":
        return said.get("message") == "401 Unauthorized" or "revision" in said
    # One that is closed to visitors refuses, and points to its API's manual.
    is_closed = response.status_code == 403 and "signed in" in str(said.get("message"))
    return is_closed or (response.is_success and "version" in said)
