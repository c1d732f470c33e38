"""Lock files: which manifests they belong to, and which bumps each of their changes is for."""

import difflib
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from wfm import languages
from wfm.checks.packages import pins
from wfm.checks.packages.pins import Bump, canonical
from wfm.globs import matcher

_LOCK_FILE = re.compile(r"[.-]lock(?:\.json|\.yaml)?$")
_KNOWN = {name: each for each in pins.MANIFESTS.values() for name in each.lock_files}
_QUOTED_NAME = re.compile(r'"([@\w./-]+)[" ]')
_VERSION = re.compile(r'\bversion"? *[=:]? *"?([^\s",]+)')


class Entry(NamedTuple):
    """The part of a lock file that describes one package."""

    key: str
    name: str
    """Empty for the project's own entries, which repeat its manifest."""
    start: int
    text: str

    @property
    def version(self) -> str:
        found = _VERSION.search(self.text)
        return found[1] if found else ""


class Change(NamedTuple):
    start: int
    end: int
    new: bytes
    owners: frozenset[str]
    """The bumped packages that need it."""


def is_lock_file(path: str) -> bool:
    return posixpath.basename(path) in _KNOWN or bool(_LOCK_FILE.search(path))


def ecosystem_of(lock: str) -> pins.Ecosystem | None:
    return _KNOWN.get(posixpath.basename(lock))


def decides_packages(path: str) -> bool:
    """Whether an install may give other packages once this file has changed."""
    declares = matcher(languages.collect(lambda language: language.dependency_files))
    return declares(path) or is_lock_file(path) or pins.ecosystem_of(path) is not None


def lock_files_of(manifest: str, exists: Callable[[str], bool]) -> list[str]:
    """The nearest ones: the members of a workspace share those of its root."""
    ecosystem = pins.ecosystem_of(manifest)
    for folder in PurePosixPath(manifest).parents if ecosystem else ():
        paths = (str(folder / name) for name in (ecosystem.lock_files if ecosystem else ()))
        if found := [path for path in paths if exists(path)]:
            return found
    return []


def is_behind(lock: str, data: bytes, bump: Bump) -> bool:
    """Whether the lock file has the package, and only in versions that the bump rules out."""
    text, name = pins.as_text(data), canonical(bump.new.name)
    if posixpath.basename(lock) == "go.sum":
        return f"{bump.new.name} " in text and f"{bump.new.name} {bump.new.spec}" not in text
    if posixpath.basename(lock) != "Cargo.lock":  # The others record the manifest's own words.
        old, new = (pin.spec.replace(" ", "").removeprefix("@") for pin in bump)
        near = rf"(?i)(?<![\w-]){name.replace('-', '[-_.]')}(?![\w-])[^\n]*(?:\n *specifier:.*)?"
        said = " ".join(re.findall(near, text)).replace(" ", "")
        if old in said:
            return new not in said
    locked = [pins.numbers(e.version) for e in entries(lock, data) if e.name == name and e.version]
    return bool(locked) and max(locked) < pins.numbers(bump.new.version)


def entries(lock: str, data: bytes) -> list[Entry]:
    """They cover the whole file. One that wfm cannot take apart is a single entry."""
    text, name = data.decode("latin-1"), posixpath.basename(lock)
    read = {".json": _npm, ".sum": _go, ".lock": _toml}.get(posixpath.splitext(name)[1])
    heads = [(0, "", ""), *(read(pins.as_text(data)) if read else ())]
    ends = [*(start for start, _, _ in heads[1:]), len(text)]
    return [
        Entry(key, canonical(package), start, text[start:end])
        for (start, key, package), end in zip(heads, ends, strict=True)
    ]


def attribute(lock: str, old: bytes, new: bytes, bumped: Collection[str]) -> list[Change] | None:
    """The lock file's changes, or `None` if one cannot be traced to any of the bumped packages.

    An entry belongs to every bump that depends on it, before or after. So the changes of any set
    of bumps that share none leave a lock file that agrees with those bumps.
    """
    before, after = entries(lock, old), entries(lock, new)
    users, changes = _users([*before, *after], bumped), []
    for ours, theirs, start in _differing(before, after):
        was, now = ("".join(entry.text for entry in side) for side in (ours, theirs))
        if ours and theirs and was.rstrip().endswith(",") != now.rstrip().endswith(","):
            return None
        if all(names := {entry.name for entry in (*ours, *theirs)}):
            owners = frozenset[str]().union(*(users[name] for name in names))
            is_traced = all(users[name] for name in names)
            end, text = start + len(was), now.encode("latin-1")
            changes.append(Change(start, end, text, owners if is_traced else frozenset()))
        elif was.count("\n") == now.count("\n"):
            changes += _by_line(was, now, start, bumped)
        else:
            return None
    return changes if all(change.owners for change in changes) else None


def _users(both: list[Entry], bumped: Collection[str]) -> defaultdict[str, set[str]]:
    needs, users = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for entry in (entry for entry in both if entry.name):
        needs[entry.name].update(map(canonical, _QUOTED_NAME.findall(entry.text)))
    for root in bumped:
        pending = [root]
        while pending:
            if root not in users[name := pending.pop()]:
                users[name].add(root)
                pending += needs[name]
    return users


def _differing(
    old: list[Entry], new: list[Entry]
) -> Iterator[tuple[list[Entry], list[Entry], int]]:
    old_keys, new_keys = ([entry.key for entry in side] for side in (old, new))
    starts = [*(entry.start for entry in old), old[-1].start + len(old[-1].text)]
    aligned = difflib.SequenceMatcher(None, old_keys, new_keys, autojunk=False)
    for tag, a, b, c, d in aligned.get_opcodes():
        if tag != "equal":
            yield old[a:b], new[c:d], starts[a]
            continue
        for ours, theirs in zip(old[a:b], new[c:d], strict=True):
            if ours.text != theirs.text:
                yield [ours], [theirs], ours.start


def _by_line(old: str, new: str, start: int, bumped: Collection[str]) -> Iterator[Change]:
    for was, now in zip(old.split("\n"), new.split("\n"), strict=True):
        if was != now:
            named = frozenset(map(canonical, _QUOTED_NAME.findall(now))).intersection(bumped)
            yield Change(start, start + len(was), now.encode("latin-1"), named)
        start += len(was) + 1


def _npm(text: str) -> Iterator[tuple[int, str, str]]:
    if not (root := re.search(r'(?m)^([ \t]+)"": \{', text)):
        return
    for head in re.finditer(rf'(?m)^{root[1]}"([^"\n]*)": \{{(?:\s*"name": "([^"\n]*)")?', text):
        _, is_installed, name = head[1].rpartition("node_modules/")
        yield head.start(), head[1], name if is_installed or not name else head[2] or name


def _toml(text: str) -> Iterator[tuple[int, str, str]]:
    for head in re.finditer(r'(?m)^\[\[package\]\].*\nname = "([^"\n]*)".*((?:\n[vs].*)*)', text):
        is_own = re.search(r"source = \{ (?:editable|virtual)", head[2])
        yield head.start(), head[1], "" if is_own else head[1]
    if tail := re.search(r"(?m)^\[metadata\]", text):  # Poetry's hash of the whole manifest.
        yield from [(tail.start(), tail[0], "")] if "[[package]]" not in text[tail.end() :] else ()


def _go(text: str) -> Iterator[tuple[int, str, str]]:
    for module, lines in itertools.groupby(re.finditer(r"(?m)^\S+", text), lambda line: line[0]):
        yield next(lines).start(), module, module
