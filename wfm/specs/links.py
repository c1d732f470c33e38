"""Where each link leads, and where its file has gone if that is nowhere."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import unquote

from wfm.git.renames import Move, Renames
from wfm.specs.document import Link
from wfm.specs.tree import Tree, is_markdown, joined

_EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[{}<>$*…]|\.\.\.|^@")
_BUILT_IN_ANCHOR = re.compile(r"|top|readme|l\d+(?:c\d+)?(?:-l\d+(?:c\d+)?)?|fn(?:ref)?[:-].*|/.*")
_INCLUDES = re.compile(r"^(?:::: \w[.\w]*[ \t\r]*$|-+8<-+|\{\{ ?#include|\{[%!]\s*include)", re.M)


@dataclass(frozen=True)
class Reference:
    """A link into the repository."""

    source: str
    link: Link
    path: str
    """What it leads to, or once did."""
    missing: Literal["file", "anchor"] | None = None
    """What is not there, if the link is broken."""
    move: Move | None = None
    """Where the link should lead. That is still `path` if only the source has moved."""


def check(tree: Tree, renames: Renames, source: str, link: Link) -> Reference | None:
    """`None` for a link that cannot be judged from the repository."""
    address, _, anchor = link.target.partition("#")
    written = unquote(address.partition("?")[0])
    if _EXTERNAL.match(address) or _PLACEHOLDER.search(address) or "\0" in written:
        return None
    path = joined(posixpath.dirname(source), written) if written else source
    readings = [path, *_other_readings(tree, source, link, written)]
    if found := next((p for p in readings if _is_inside(p) and tree.has(p)), None):
        is_whole = _has_anchor(tree, found, unquote(anchor).lower())
        return Reference(source, link, found, None if is_whole else "anchor")
    for old in _past_readings(renames, source, link, written):
        if move := Move(old, None) if tree.has(old) else _moved(tree, renames, old):
            return Reference(source, link, old, "file", move)
    # `../../issues` is a page of the forge, and `/blog` may be any route of a site.
    is_route = written.startswith("/") and tree.site_settings and not is_markdown(written)
    return Reference(source, link, path, "file") if _is_inside(path) and not is_route else None


def _is_inside(path: str) -> bool:
    return not f"{path}/".startswith("../")


def _other_readings(tree: Tree, source: str, link: Link, written: str) -> Iterator[str]:
    if link.kind == "relation":
        yield from sorted(tree.ending_in(written), key=len)
    if not tree.site_settings or not written:
        return
    bases = [posixpath.dirname(source)]
    if written.startswith("/"):
        roots = map(str, PurePosixPath(source).parents)
        bases = [f"{root}/{assets}" for root in roots for assets in ("", "static", "public")]
    elif not is_markdown(written):
        bases.append(posixpath.splitext(source)[0])  # A page is served as a directory.
    for base in bases:
        path = joined(base, written.lstrip("/"))
        page = path.removesuffix(".html")
        yield from (path, f"{page}.md", f"{page}.mdx", f"{page}.rst")
        if posixpath.basename(page) == "index":
            yield joined(posixpath.dirname(page), "README.md")


def _past_readings(renames: Renames, source: str, link: Link, written: str) -> Iterator[str]:
    directories = [posixpath.dirname(name) for name in (source, *renames.former_names(source))]
    if link.kind == "relation":
        directories.insert(1, "")
    return filter(_is_inside, (joined(directory, written) for directory in directories))


def _moved(tree: Tree, renames: Renames, path: str) -> Move | None:
    move = renames.destination(path) or renames.directory_destination(path)
    return move if move and tree.has(move.new_path) else None


def _has_anchor(tree: Tree, path: str, anchor: str) -> bool:
    anchor = anchor.partition(":~:")[0].removeprefix("user-content-")
    if _BUILT_IN_ANCHOR.fullmatch(anchor) or _PLACEHOLDER.search(anchor):
        return True
    document = tree.document(path)
    if document is None or anchor in document.anchors:
        return True
    # Each generator treats punctuation in its own way, and some add headings from elsewhere.
    return bool(tree.site_settings) and (
        _letters(anchor) in map(_letters, document.anchors) or bool(_INCLUDES.search(document.text))
    )


def _letters(anchor: str) -> str:
    return re.sub(r"[\W_]", "", anchor)
