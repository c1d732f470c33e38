"""Which files git tracks or ignores in a folder, without opening its repository."""

import itertools
import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from wfm import languages
from wfm.git.command import ask_git, git, join_paths, split_paths, try_git
from wfm.paths import is_run_record

_GENERATED = frozenset({"build", "_build", "dist", "out", "vendor", "coverage", ".cache"})
_ENTRIES_PER_FOLDER = 20_000
"""How far an untracked folder is searched, breadth first."""


def list_files(root: Path) -> Iterator[str]:
    """The untracked files and folders, ignored or not, except installed packages."""
    # With --directory, git names an untracked folder without entering it.
    listing = ask_git(root, "ls-files", "-z", "--others", "--directory") if root.is_dir() else None
    for path in split_paths(listing or ""):
        if path.endswith("/"):
            yield from itertools.islice(walk(root, path), _ENTRIES_PER_FOLDER)
        else:
            yield path


def files_and_ignored_folders(root: Path) -> list[str]:
    """Every file, tracked or not, but a wholly ignored folder is named once, with a slash."""
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    visible, ignored = ("--cached",), ("--ignored", "--directory")
    return split_paths(git(root, *listing, *visible) + git(root, *listing, *ignored))


def untracked_under(root: Path, path: str) -> list[str]:
    """The untracked files at or under `path`, ignored or not."""
    return split_paths(ask_git(root, "ls-files", "-z", "--others", "--", path) or "")


def ending_with(root: Path, *suffixes: str) -> list[Path]:
    """The untracked files with these endings, ignored or not."""
    listing = ("ls-files", "-z", "--others", "--ignored", *(f"-x*{end}" for end in suffixes))
    return [root / path for path in split_paths(git(root, *listing))]


def is_tracked(root: Path, path: str) -> bool:
    """Whether the repository or a submodule tracks `path`, which may lead outside it."""
    return bool(ask_git(root, "ls-files", "--recurse-submodules", "--", path))


def is_generated(path: str) -> bool:
    """Whether `path` lies in a folder of build output, a cache or wfm's records."""
    generated = _GENERATED.union(languages.collect(lambda language: language.output_folders))
    return is_run_record(path) or not generated.isdisjoint(path.split("/")[:-1])


def ignored_among(root: Path, paths: Sequence[str]) -> list[str]:
    if not paths:
        return []
    # Without the index, git does not refuse a path that lies in a submodule.
    asking = ("--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin")
    done = try_git(root, *asking, stdin=join_paths(f"./{path}" for path in paths))
    return [path.removeprefix("./") for path in split_paths(os.fsdecode(done.stdout))]


def walk(root: Path, top: str, without: Sequence[str] = ()) -> Iterator[str]:
    """Walk breadth first, skipping the folders that a package manager or a build has filled."""
    packages = languages.collect(lambda each: (*each.dependency_folders, *each.library_folders))
    skipped = languages.cache_names().union(packages, without, [".git"])
    markers = ("CACHEDIR.TAG", *languages.collect(lambda language: language.environment_markers))
    folders = deque([top])
    while folders:
        place = root / (folder := folders.popleft())
        if place.name in skipped or any(os.path.lexists(place / m) for m in markers):
            continue
        try:
            with os.scandir(place) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}{entry.name}/")
                    yield f"{folder}{entry.name}"
        except OSError:
            continue
