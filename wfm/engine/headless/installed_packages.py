"""Undoes an agent's writes to installed packages, which are not committed but may affect a gate.

The environments are then recreated. Without a setup command nothing would install a new
dependency, so one that a manifest or a lock file names stays, with those that it requires.
Paths are relative to the folder that holds both the work tree and its folder of installs.
"""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from wfm import cache, languages
from wfm.checks.artifacts import is_in_artifact_folder
from wfm.checks.fingerprint import never_loaded
from wfm.checks.workspace import install_directory
from wfm.engine.headless import tree_files
from wfm.engine.workflow_run import WorkflowRun
from wfm.git.branch_tree import BranchTree
from wfm.globs import matcher
from wfm.languages.base import Package
from wfm.runs import locations
from wfm.text import join_first, short_hash

Survey = dict[str, list[str]]
"""The version of each installed package, or other file of an environment, and a digest of it."""

_KEPT = "kept-packages"


def survey(tree: BranchTree) -> Survey:
    return _survey(tree, _installed(_environments(tree)))


def undo_edits(run: WorkflowRun, tree: BranchTree, before: Survey) -> Iterator[str]:
    """Yields what to tell the agent. The tree must be set up again afterwards."""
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
    """Move the packages that `undo_edits` kept into the new environments."""
    kept = root.parent / _KEPT
    _move([str(file.relative_to(kept)) for file in _entries(kept)], kept, root.parent)
    tree_files.delete(kept)


def _declared(run: WorkflowRun, installed: dict[str, Package], before: Survey) -> set[str]:
    """What installing or upgrading the project's dependencies has written."""
    listing = run.checkout.files()
    patterns = ("*.lock", *languages.collect(lambda language: language.dependency_files))
    manifests = (p for p in filter(matcher(patterns), listing) if not run.is_artifact(p))
    files = (file for path in manifests if (file := run.root / path).is_file())
    text = "\n".join(file.read_bytes().decode(errors="replace") for file in files)
    names = _words(text) | set(languages.collect(lambda language: language.preinstalled_packages))
    pending = set(installed.values())
    while named := {package for package in pending if _normalise(package.name) in names}:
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
    # Kept packages also need their scripts and the package manager's store.
    store = languages.any_of(language.package_store for language in languages.LANGUAGES)
    others = (path for path in installed if re.search(store, path) or not _is_package(path))
    return wanted | {path for path in others if path not in before}


def _words(text: str) -> set[str]:
    return set(map(_normalise, re.findall(r"@[\w.-]+/[\w.-]+|[\w.-]+", text)))


def _normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _environments(tree: BranchTree) -> list[Path]:
    """The folder of installs, and each environment in which git tracks nothing."""
    found, caches = [install_directory(tree.root)], _caches()
    for path in tree.untracked_folders():
        for name, inner, _ in os.walk(tree.root / path):
            folder = Path(name)
            if tree_files.is_agents_cache(f"{folder.relative_to(tree.root)}/"):
                inner.clear()
            elif any(language.is_environment(folder) for language in languages.LANGUAGES):
                found.append(folder)
                inner.clear()
            elif folder.name in caches or is_in_artifact_folder(f"{folder.name}/"):
                inner.clear()
    return found


def _entries(folder: Path) -> Iterator[Path]:
    """Each package as a whole, and the files outside packages."""
    caches = _caches()
    for entry in folder.glob("*"):
        is_record = any(language.is_install_record(entry) for language in languages.LANGUAGES)
        if entry.name in caches or is_record:
            continue
        if entry.is_symlink() or not entry.is_dir() or _is_package(str(entry)):
            yield entry
        else:
            yield from _entries(entry)


def _installed(environments: list[Path]) -> dict[Path, Package]:
    found = {entry: Package() for folder in environments for entry in _entries(folder)}
    for entry, language in itertools.product(found, languages.LANGUAGES):
        # A package with damaged metadata is treated as undeclared.
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            if described := language.read_package(entry):
                package, entries = described
                found.update(dict.fromkeys(found.keys() & entries, package))
    return found


def _is_package(path: str) -> bool:
    pattern = languages.any_of(language.package_path for language in languages.LANGUAGES)
    return bool(re.fullmatch(pattern, path))


def _caches() -> frozenset[str]:
    return never_loaded() | {".cache", ".tmp"}


def _survey(tree: BranchTree, installed: dict[Path, Package]) -> Survey:
    return {
        str(entry.relative_to(tree.root.parent)): [package.version, _digest(entry)]
        for entry, package in installed.items()
    }


def _digest(entry: Path) -> str:
    """Digest a package without following symlinks, which in a monorepo point at its sources."""
    if entry.is_symlink():
        return str(entry.readlink())
    caches = _caches()
    paths = [] if entry.is_dir() else [str(entry)]
    for folder, inner, files in os.walk(entry):
        inner[:] = set(inner) - caches
        paths += (f"{folder}/{name}" for name in files)
    return short_hash(ascii(cache.signatures(sorted(paths))), 16)


def _move(paths: list[str], source: Path, target: Path) -> None:
    for path in paths:
        tree_files.delete(target / path)
    tree_files.move(paths, source, target)
