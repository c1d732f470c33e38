"""Finds the env files that git does not track, and reads their variables."""

import heapq
import io
import itertools
import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from wfm import globs
from wfm.git import submodules
from wfm.git.command import ask_git, join_paths, split_paths, try_git
from wfm.layout import CONFIG_PATH
from wfm.store import inputs

Variable = tuple[str, str]

_NAME = re.compile(r"(?i)(?:^|[._-])(?:(?:dot|flask)?env(?:rc|iron)?|vars|secrets?)(?:$|[._-])")
_SURE_NAME = re.compile(r"(?i)^\.env|\.env$")
_KEY = re.compile(r"[\w.-]+")
_NEVER_ENV_FILES = (".py", ".pyc", ".js", ".cjs", ".mjs", ".ts", ".map")
_INSTALLED = {".git", "node_modules", "__pycache__", "site-packages", "bower_components"}
_MARKS_OF_A_TOOL = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
_ENTRIES_PER_FOLDER = 20_000
"""How far an untracked folder is searched, breadth first."""
_MAX_UNNAMED = 500
"""How many files are considered whose names do not suggest an env file."""
_MAX_OTHER_BYTES = 2**16
"""A larger file is an env file only if its name says so."""


def of_checkout(root: Path) -> Iterator[Variable]:
    """Those of `root`, and of the checkout that it is a work tree of."""
    for tree in dict.fromkeys([root, *_other_checkouts(root)]):
        folders = ("", *(f"{path}/" for path in submodules.checked_out(tree)))
        paths = [folder + path for folder in folders for path in _untracked(tree / folder)]
        data = [path for path in paths if not path.endswith(_NEVER_ENV_FILES)]
        named = [path for path in data if _NAME.search(path.rpartition("/")[2])]
        copied = globs.matching(paths, patterns) if (patterns := _copy_patterns(tree)) else []
        for path in dict.fromkeys([*named, *copied, *_ignored_singly(tree, data)]):
            yield from read(tree / path)


def read(file: Path) -> list[Variable]:
    """None if it is not an env file, or cannot be read: the user's commands cannot either."""
    try:
        if not file.is_file():
            return []
        is_named = bool(_SURE_NAME.search(file.name))
        if not is_named and file.stat().st_size > _MAX_OTHER_BYTES:
            return []
        data = inputs.read_file(file, file.name)
    except OSError:
        return []
    return parse(data, lenient=is_named or bool(_NAME.search(file.name)))


def parse(data: bytes, *, lenient: bool = False) -> list[Variable]:
    """Every value, also as it is before interpolation and before a later line replaces it.

    Unless `lenient`, text that is not mostly assignments has none.
    """
    is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = inputs.decode(data.decode("utf-16", "replace").encode() if is_utf16 else data)
    if "=" not in text or "\0" in text:
        return []
    from dotenv.parser import parse_stream  # Most hooks never need it.
    from dotenv.variables import parse_variables

    found: list[Variable] = []
    known: dict[str, str | None] = dict(os.environ)
    balance = 0
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value is not None and _KEY.fullmatch(binding.key):
            known[binding.key] = value = "".join(
                atom.resolve(known) for atom in parse_variables(binding.value)
            )
            found += [(binding.key, binding.value), (binding.key, value)]
            balance += 1
        elif binding.key or binding.error:
            # Other loaders are less strict, as about a quote inside quotes.
            name, _, value = binding.original.string.partition("=")
            found.append((name.strip(), value.strip().strip("'\"")))
            balance -= 1
    return list(dict.fromkeys(found)) if lenient or balance > 0 else []


def _untracked(root: Path) -> Iterator[str]:
    # With --directory, git names an untracked folder without entering it.
    listing = ask_git(root, "ls-files", "-z", "--others", "--directory") if root.is_dir() else None
    for path in split_paths(listing or ""):
        if path.endswith("/"):
            yield from itertools.islice(_walk(root, path), _ENTRIES_PER_FOLDER)
        else:
            yield path


def _walk(root: Path, top: str) -> Iterator[str]:
    """Breadth first, and not into what a package manager or a build has filled."""
    folders = deque([top])
    while folders:
        place = root / (folder := folders.popleft())
        if place.name in _INSTALLED or any(os.path.lexists(place / m) for m in _MARKS_OF_A_TOOL):
            continue
        try:
            with os.scandir(place) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}{entry.name}/")
                    yield f"{folder}{entry.name}"
        except OSError:
            continue


def _ignored_singly(root: Path, paths: list[str]) -> list[str]:
    """The files nearest the root that git ignores, though not their folders."""
    near = heapq.nsmallest(_MAX_UNNAMED, paths, key=lambda path: path.count("/"))
    folders = {path: path.rpartition("/")[0] for path in near}
    if not (asked := {*near, *folders.values()} - {""}):
        return []
    # Without the index, git does not refuse a path that lies in a submodule.
    asking = ("--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin")
    done = try_git(root, *asking, stdin=join_paths(f"./{path}" for path in asked))
    ignored = {path.removeprefix("./") for path in split_paths(os.fsdecode(done.stdout))}
    return [path for path in near if path in ignored and folders[path] not in ignored]


def _other_checkouts(root: Path) -> list[Path]:
    """The one that a run's work tree was made from, and the main one."""
    if not (root / ".git").is_file():
        return []
    from wfm.git.branch_tree import BranchTree  # Slow to import.

    source = tree.source if (tree := BranchTree.at(root)) else root
    listing = ask_git(source, "worktree", "list", "--porcelain") if source.is_dir() else None
    return [source, *map(Path, re.findall(r"\Aworktree (.*)", listing or ""))]


def _copy_patterns(root: Path) -> list[str]:
    """Read without `Config`, which is slow to import. `wfm check` reports a broken file."""
    try:
        if b"copy" not in inputs.take_file(root / CONFIG_PATH, inputs.MIB).lower():
            return []
    except OSError:
        return []
    from wfm.store.yamlparse import glance

    stated = glance(str(root / CONFIG_PATH)).get("copy")
    return [str(each) for each in (stated if isinstance(stated, list) else [stated]) if each]
