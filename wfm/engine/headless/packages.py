"""Undoes an agent's writes to installed packages, which no commit takes but a gate may load.

The environments are then made anew. Without a set-up command nothing would install a new
dependency, so one that a manifest or a lock file names stays, with those that it requires.
Paths are relative to the folder that holds both the work tree and its throwaway layer.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from wfm import cache
from wfm.checks.fingerprint import NEVER_LOADED
from wfm.checks.workspace import install_directory
from wfm.engine.headless import tree_files
from wfm.engine.workflow_run import WorkflowRun
from wfm.git.branch_tree import BranchTree
from wfm.globs import matcher
from wfm.runs import locations
from wfm.text import join_first, short_hash

Survey = dict[str, list[str]]
"""The version of each installed package, or other file of an environment, and a digest of it."""

_MANIFESTS = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "*.lock"),
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.yml", "pylock*.toml"),
    *("*requirements*.txt", "*requirements*.in", "**/requirements/*.txt"),
)
_CACHES = NEVER_LOADED | {".cache", ".vite-temp", ".tmp"}
_PACKAGE = re.compile(
    r".*/(?:site-packages|node_modules(?:/@[^/]+|/\.pnpm)?)/(?!@|\.bin$|\.pnpm$)[^/]+"
)
_KEPT = "kept-packages"


@dataclass(frozen=True)
class _Package:
    name: str = ""
    version: str = ""
    requires: str = ""


def survey(tree: BranchTree) -> Survey:
    return _survey(tree, _installed(_environments(tree)))


def undo_edits(run: WorkflowRun, tree: BranchTree, before: Survey) -> Iterator[str]:
    """Yields what to tell the agent. The tree must be furnished afterwards."""
    home, environments = tree.root.parent, _environments(tree)
    installed = _installed(environments)
    now = _survey(tree, installed)
    written = {path for path in {*now, *before} if now.get(path) != before.get(path)}
    has_setup = "setup" in run.state.config.commands
    if written and not has_setup:
        written -= _declared(
            run, {str(f.relative_to(home)): p for f, p in installed.items()}, before
        )
    if not written:
        return
    locations.environment_file(tree.root).unlink(missing_ok=True)
    if not has_setup:
        _move(sorted(now.keys() - written), home, home / _KEPT)
    for folder in environments:
        tree_files.delete(folder)
    names = sorted(path.removeprefix(f"{tree.root.name}/") for path in written)
    yield (
        f"installed packages cannot reach the branch, so the changes to {join_first(names, 5)} are "
        "undone; declare a dependency in the project's manifest, and edit no installed file"
    )


def restore_declared(root: Path) -> None:
    """Those that `undo_edits` has spared, into the environments that were made anew."""
    kept = root.parent / _KEPT
    _move([str(file.relative_to(kept)) for file in _entries(kept)], kept, root.parent)
    tree_files.delete(kept)


def _declared(run: WorkflowRun, installed: dict[str, _Package], before: Survey) -> set[str]:
    """What installing or upgrading the project's dependencies has written."""
    listing = run.checkout.files()
    manifests = (p for p in filter(matcher(_MANIFESTS), listing) if not run.is_artifact(p))
    files = (file for path in manifests if (file := run.root / path).is_file())
    text = "\n".join(file.read_bytes().decode(errors="replace") for file in files)
    names = _words(text) | {"pip"}  # A new virtual environment comes with it.
    pending = set(installed.values())
    while named := {package for package in pending if _normal(package.name) in names}:
        names |= _words(" ".join(package.requires for package in named))
        pending -= named
    wanted = {
        path
        for path, package in installed.items()
        if package not in pending
        and (path not in before or (package.version != before[path][0] and package.version in text))
    }
    if not wanted:
        return set()
    # With them come their scripts, and pnpm's store.
    others = (path for path in installed if "/.pnpm/" in path or not _PACKAGE.fullmatch(path))
    return wanted | {path for path in others if path not in before}


def _words(text: str) -> set[str]:
    return set(map(_normal, re.findall(r"@[\w.-]+/[\w.-]+|[\w.-]+", text)))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _environments(tree: BranchTree) -> list[Path]:
    """The layer, and each `node_modules` and virtual environment that git tracks nothing of."""
    found = [install_directory(tree.root)]
    for path in tree.untracked_folders():
        for folder, inner, files in os.walk(tree.root / path):
            name = Path(folder).name
            is_environment = name == "node_modules" or "pyvenv.cfg" in files
            if is_environment or name in _CACHES or name == ".tox":
                found += [Path(folder)] * is_environment
                inner.clear()
    return found


def _entries(folder: Path) -> Iterator[Path]:
    """Each package as a whole, and the files outside packages."""
    for entry in folder.glob("*"):
        is_record = folder.name == "node_modules" and entry.name[0] == "." and entry.is_file()
        if entry.name in _CACHES or is_record:
            continue
        if entry.is_symlink() or not entry.is_dir() or _PACKAGE.fullmatch(str(entry)):
            yield entry
        else:
            yield from _entries(entry)


def _installed(environments: list[Path]) -> dict[Path, _Package]:
    found = {entry: _Package() for folder in environments for entry in _entries(folder)}
    for entry in found:
        # A package with damaged metadata is nobody's dependency.
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            if entry.suffix == ".dist-info":
                own = metadata.Distribution.at(entry)
                package = _Package(own.name or "", own.version or "", " ".join(own.requires or ()))
                tops = {entry.parent / file.parts[0] for file in own.files or ()}
                found.update(dict.fromkeys(tops.intersection(found), package))
            elif "node_modules" in entry.parts:
                said = json.loads((entry / "package.json").read_bytes())
                needs = (
                    said[key]
                    for key in said
                    if re.fullmatch(r"(d|optionalD|peerD)ependencies", key)
                )
                found[entry] = _Package(said["name"], said["version"], str(list(needs)))
    return found


def _survey(tree: BranchTree, installed: dict[Path, _Package]) -> Survey:
    return {
        str(entry.relative_to(tree.root.parent)): [package.version, _digest(entry)]
        for entry, package in installed.items()
    }


def _digest(entry: Path) -> str:
    """No link is followed: a monorepo's lead to its sources."""
    if entry.is_symlink():
        return str(entry.readlink())
    paths = [] if entry.is_dir() else [str(entry)]
    for folder, inner, files in os.walk(entry):
        inner[:] = set(inner) - _CACHES
        paths += (f"{folder}/{name}" for name in files)
    return short_hash(ascii(cache.signatures(sorted(paths))), 16)


def _move(paths: list[str], source: Path, target: Path) -> None:
    for path in paths:
        tree_files.delete(target / path)
    tree_files.move(paths, source, target)
