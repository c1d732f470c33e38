"""Resolves links, traces those whose files have moved, and builds the fixes for them."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import unquote

from wfm import symlinks
from wfm.extras.specs.document import Link
from wfm.extras.specs.sites import Site, is_page_address
from wfm.extras.specs.tree import DocumentTree
from wfm.git.renames import Move, Renames
from wfm.git.untracked import ignored_among
from wfm.links import escaped, has_placeholder, is_external, is_inside, join_path, spelled

_BUILT_IN_ANCHOR = re.compile(r"|top|readme|l\d+(?:c\d+)?(?:-l\d+(?:c\d+)?)?|fn(?:ref)?[:-].*|/.*")

_LABEL = re.compile(r"\[`?([^\[\]`\s]+)`?\]\(<?$")
_OPENING = re.compile(r"(?:\]\(|\]:[ \t]*)<?$|\b\w+=[\"']$")


@dataclass(frozen=True)
class Reference:
    """A link into the repository."""

    source: str
    link: Link
    path: str
    """The file that it leads to, or once did."""
    missing: Literal["file", "anchor"] | None = None
    """What is not there, if the link is broken."""
    move: Move | None = None
    """Where the link should lead. That is still `path` if only the source has moved."""


class LinkFix(NamedTuple):
    references: Sequence[Reference]
    old: str
    new: str
    check: str | None = None
    """A command that passes once the links are fixed."""


class _Edit(NamedTuple):
    start: int
    end: int
    new: str


def resolve_link(
    tree: DocumentTree, site: Site, renames: Renames, source: str, link: Link
) -> Reference | None:
    """Find a link's target. `None` if that cannot be decided from the repository."""
    address, _, fragment = link.target.partition("#")
    written, anchor = unquote(address.partition("?")[0]), unquote(fragment)
    if is_external(address) or has_placeholder(address) or "\0" in written:
        return None
    path = join_path(posixpath.dirname(source), written) if written else source
    related = sorted(tree.ending_in(written), key=len) if link.kind == "relation" else []
    candidates = itertools.chain([path], related, site.targets(source, written))
    existing = (each for each in candidates if is_inside(each) and tree.has(each))
    found = next(existing, None)
    if found and (
        _has_anchor(tree, site, source, found, anchor)
        or (written and any(_has_anchor(tree, site, source, each, anchor) for each in existing))
    ):
        return Reference(source, link, found)
    if not (written and anchor) and (labelled := site.labelled(written or anchor)):
        return Reference(source, link, labelled)
    if found:
        return Reference(source, link, found, "anchor")
    for old in _former_paths(renames, source, link, written):
        if move := Move(old, None) if tree.has(old) else _moved(tree, renames, old):
            return Reference(source, link, old, "file", move)
    # `../../issues` is a page of the forge.
    is_decided = is_inside(path) and not site.may_supply_page(source, written)
    return Reference(source, link, path, "file") if is_decided else None


def without_ignored(tree: DocumentTree, references: Sequence[Reference]) -> list[Reference]:
    """Leave out the links to missing files that git ignores, since a build makes those."""
    paths = {each.path for each in references if each.missing == "file"}
    # git refuses to look beyond a symlink.
    asked = [path for path in paths if symlinks.is_link_free(tree.root, path)]
    spellings = {
        path + end: path
        for path in asked
        for end in ("", *(("/", ".md") if is_page_address(path) else ()))
    }
    ignored = {spellings[path] for path in ignored_among(tree.root, sorted(spellings))}
    return [each for each in references if each.missing != "file" or each.path not in ignored]


def link_fixes(text: str, references: Sequence[Reference]) -> Iterator[LinkFix]:
    """The exact fixes for one file's traced links, which are given in order.

    A finding names its place by a line and a quote, so each quote must be unique on its line and
    overlap no other. Quotes are widened until they are, and merged where they then meet. They stay
    short, since a long text that is mostly replaced reads as advice rather than as a fix.
    """
    for _, group in itertools.groupby(references, key=lambda reference: reference.link.line):
        on_line = list(group)
        start = text.rfind("\n", 0, on_line[0].link.start) + 1
        line = text[start:].partition("\n")[0].rstrip()
        edits = {reference: _edit(line, start, reference) for reference in on_line}
        for first, last in _joined(sorted(_unique(line, e.start, e.end) for e in edits.values())):
            inside = {r: edit for r, edit in edits.items() if first <= edit.start < last}
            new = line[:last]
            for edit in reversed(inside.values()):
                new = new[: edit.start] + edit.new + new[edit.end :]
            yield LinkFix(list(inside), line[first:last], new[first:])


def untouched_text(text: str, fixes: Sequence[LinkFix]) -> str:
    """The parts of a file that none of its fixes change."""
    lines = text.split("\n")
    for fix in fixes:
        at = fix.references[0].link.line - 1
        lines[at] = lines[at].replace(fix.old, "\0")
    return "\n".join(lines)


def check_command(tree: DocumentTree, fix: LinkFix, untouched: str) -> str:
    """A shell command that checks a fixed link, since a project's tests seldom read Markdown.

    It passes if the file has gained the new link and its target exists. It names no line, as other
    fixes may move it.
    """
    search = f"-e {shlex.quote(fix.new)} -- {_word(fix.references[0].source)}"
    already = untouched.count(fix.new)
    gained = f"test $(grep -oF {search} | wc -l) -gt {already}" if already else f"grep -qF {search}"
    targets = dict.fromkeys(link.move.new_path for link in fix.references if link.move)
    exist = (f"test -e {_word(path)}" for path in targets if tree.is_checked_out(path))
    return " && ".join([gained, *exist])


def _former_paths(renames: Renames, source: str, link: Link, written: str) -> Iterator[str]:
    directories = [posixpath.dirname(name) for name in (source, *renames.former_names(source))]
    if link.kind == "relation":
        directories.insert(1, "")
    return filter(is_inside, (join_path(directory, written) for directory in directories))


def _moved(tree: DocumentTree, renames: Renames, path: str) -> Move | None:
    move = renames.destination(path) or renames.directory_destination(path)
    return move if move and tree.has(move.new_path) else None


def _has_anchor(tree: DocumentTree, site: Site, source: str, path: str, anchor: str) -> bool:
    anchor = anchor.partition(":~:")[0].partition("?")[0].removeprefix("user-content-")
    if _BUILT_IN_ANCHOR.fullmatch(anchor.lower()) or has_placeholder(anchor):
        return True
    document = tree.document(path)
    return (
        document is None
        or anchor.lower() in document.anchors
        or site.has_anchor(source, path, anchor)
    )


def _unique(line: str, start: int, end: int) -> tuple[int, int]:
    """Widen the range by words, leftwards and then rightwards, until its text is unique."""
    words = [word.span() for word in re.finditer(r"\S+", line)]
    leftwards = [(first, end) for first, _ in reversed(words) if first < start]
    rightwards = [(0, last) for _, last in words if last > end]
    for first, last in [(start, end), *leftwards, *rightwards]:
        if line.find(line[first:last]) == line.rfind(line[first:last]):
            return first, last
    return 0, len(line)


def _joined(ranges: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in ranges:
        if joined and start < joined[-1][1]:
            start, earlier_end = joined.pop()
            end = max(end, earlier_end)
        joined.append((start, end))
    return joined


def _edit(line: str, line_start: int, reference: Reference) -> _Edit:
    assert reference.move is not None
    start, end = reference.link.start - line_start, reference.link.end - line_start
    old = re.split(r"[#?]", line[start:end])[0]
    new = _path(reference, reference.move.new_path, old)
    before, after = line[:start], line[start + len(old) : end]
    if line[end : end + 1] in (")", ">", '"', "'"):
        after, end = after + line[end], end + 1
    written = escaped(new, like=old, may_hold_spaces=before.endswith("<")) + after
    # A link whose text is its path would otherwise go on naming the old one.
    names = {
        posixpath.basename(reference.path): posixpath.basename(reference.move.new_path),
        reference.path: reference.move.new_path,
        old: new,
    }
    if (label := _LABEL.search(before)) and "." in label[1] and label[1] in names:
        opening = label[0].replace(label[1], names[label[1]], 1)
        return _Edit(label.start(), end, opening + written)
    opening = match[0] if (match := _OPENING.search(before)) else ""
    return _Edit(start - len(opening), end, opening + written)


def _path(reference: Reference, target: str, old: str) -> str:
    """Spell `target` like the old path: from the root or not, with `./`, with a final slash."""
    from_root = reference.link.kind == "relation" and old == reference.path
    directory = "" if from_root else posixpath.dirname(reference.source)
    return spelled(target, like=old, directory=directory)


def _word(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") else path)
