"""Paths as documents write them: which file one may mean, and how to spell its replacement."""

import posixpath
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

_EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[{}<>$*…]|\.\.\.|^@")


class PathIndex:
    """Finds paths by their last components."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        for path in sorted(paths):
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)

    def ending_in(self, tail: str) -> list[str]:
        same_name = self._by_name.get(posixpath.basename(tail), [])
        return [path for path in same_name if f"/{path}".endswith(f"/{tail}")]


def is_external(address: str) -> bool:
    return bool(_EXTERNAL.match(address))


def has_placeholder(address: str) -> bool:
    return bool(_PLACEHOLDER.search(address))


def is_inside(path: str) -> bool:
    return not f"{path}/".startswith("../")


def join_path(directory: str, path: str) -> str:
    """Join to a path from the repository's root. A `path` with a leading slash starts there."""
    return posixpath.normpath(posixpath.join(directory, path).lstrip("/"))


def spelled(target: str, *, like: str, directory: str) -> str:
    """`target` as seen from `directory`, with the leading `/` or `./` and final slash of `like`."""
    if like.startswith("/"):
        path = f"/{target}"
    else:
        path = posixpath.relpath(f"/{target}", f"/{directory}")
        if like.startswith("./") and not path.startswith("../"):
            path = f"./{path}"
    return f"{path}/" if like.endswith("/") else path


def escaped(path: str, *, like: str, may_hold_spaces: bool) -> str:
    """`path` as the destination of a link."""
    if like.isascii() and not unquote(like).isascii():
        return quote(path, errors="surrogateescape")
    special = r"[%#?&:<>\"'`|\\\x00-\x1f]" + ("" if may_hold_spaces else r"|[\s()]")
    return re.sub(special, lambda match: quote(match[0]), path)
