"""A scratch work tree, furnished so that the project's commands run in it."""

import contextlib
import functools
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wfm import process
from wfm.checks import fingerprint
from wfm.checks.python import PythonProject
from wfm.errors import UnverifiableError
from wfm.git.command import unbound_environment
from wfm.git.repository import Repository
from wfm.git.worktree import Overlay, Worktree, discard, scratch_worktree
from wfm.store import places
from wfm.store.locks import abandoned_slots, claim_slot
from wfm.store.redact import Redactor


@dataclass(frozen=True)
class Furnishing:
    """What a fresh checkout needs before its commands can run, and how long they may take."""

    timeout: float
    setup: Sequence[str] = ()
    copy: Sequence[str] = ()


@contextlib.contextmanager
def open_workspace(
    repo: Repository,
    base: str,
    furnishing: Furnishing,
    commands: Sequence[str],
    stop: threading.Event | None = None,
) -> Iterator["Workspace"]:
    """`commands` are those that will run there: they decide which tools matter."""
    with (
        claim_slot(places.cache_directory(repo.common_dir) / "trees") as slot,
        scratch_worktree(repo, base, slot / repo.root.name) as worktree,
    ):
        for abandoned in abandoned_slots(slot.parent):
            for tree in abandoned.iterdir():
                discard(repo, tree)
        workspace = Workspace(worktree, furnishing, commands, stop)
        with contextlib.closing(workspace):
            workspace.furnish()
            yield workspace


class Workspace:
    def __init__(
        self,
        worktree: Worktree,
        furnishing: Furnishing,
        commands: Sequence[str],
        stop: threading.Event | None = None,
    ) -> None:
        self.worktree = worktree
        self.furnishing = furnishing
        self.repo = worktree.repo
        self.path = worktree.path
        self.env = process.without_tokens(unbound_environment())
        self.redact = Redactor([self.path, self.repo.root], os.environ)
        self.commands = commands
        self.stop = stop or threading.Event()
        """Set it to end the command that is running, from another thread."""
        self._borrowed: list[Path] = []
        self._made: list[Path] = []
        self._python = PythonProject(self.repo.root, self.path, self.repo.files(worktree.base))

    def furnish(self) -> None:
        self._python.isolate(self.env, places.cache_directory(self.repo.common_dir) / "bytecode")
        if "CARGO_TARGET_DIR" in self.env or (self.path / "Cargo.toml").exists():
            # In a shared directory, cargo would take one checkout's build for the other's.
            self.env["CARGO_TARGET_DIR"] = str(self.path / "target")
        if (self.path / "package.json").exists():
            self.env.setdefault("CI", "true")  # Or some runners go into watch mode.
        for path in self._dependencies():
            self._borrow(path)
        for path in self.repo.untracked(self.furnishing.copy) if self.furnishing.copy else ():
            self._borrow(path)
            if "env" in PurePosixPath(path).name and (self.path / path).is_file():
                self.redact.learn_from((self.path / path).read_bytes())
        for command in self.furnishing.setup:
            self._set_up(command)
        self._made = self.worktree.untracked("") if self.furnishing.setup else []
        self._python.borrow_environment(self.env, [*self.commands, *self.furnishing.setup])
        self.worktree.collect_edits()
        self.worktree.keep_litter("target/")

    def show(self, overlay: Overlay) -> str:
        """Put the base commit with `overlay` on disk, and return the id of that tree."""
        self._python.forget_bytecode(self.worktree.stage(overlay))
        return self.worktree.tree

    def run(self, command: str, extra_env: dict[str, str] | None = None) -> process.Completed:
        env, timeout = self.env | (extra_env or {}), self.furnishing.timeout
        return process.shell(command, cwd=self.path, env=env, timeout=timeout, stop=self.stop)

    def tidy(self) -> dict[str, bytes | None]:
        """Clear up after a command. Returns the tracked files that it changed."""
        edits = self.worktree.collect_edits()
        self.worktree.sweep()
        return edits

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything outside the tree that could change a command's answer."""
        named = fingerprint.programs([*self.commands, *self.furnishing.setup], self.env)
        used = [*named, *fingerprint.on_path(self.env), *self._python.libraries, *self._borrowed]
        inside = f"{self.path}/"
        borrowed = [path for path in map(str, used) if not f"{path}/".startswith(inside)]
        settings = self.env | {"set-up commands": repr(self.furnishing.setup)}
        return fingerprint.digest(settings, borrowed, self._made)

    def close(self) -> None:
        self._python.mend_editable_installs()

    def _dependencies(self) -> Iterator[str]:
        """What package managers put beside a manifest, and git does not carry along."""
        beside = {"package.json": "node_modules", "Cargo.toml": "Cargo.lock"}
        for path in map(PurePosixPath, self.repo.files(self.worktree.base)):
            if path.name in beside:
                yield str(path.with_name(beside[path.name]))

    def _borrow(self, path: str) -> None:
        # A copy, not a link: tools write into node_modules, and the relative links of a
        # monorepo's packages must lead to the scratch tree.
        source, target = self.repo.root / path, self.path / path
        if not source.exists() or target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".cache"))
        else:
            shutil.copy2(source, target)
        self._borrowed.append(source)

    def _set_up(self, command: str) -> None:
        done = self.run(command)
        if not done.succeeded:
            raise UnverifiableError(
                f"the setup command `{command}` {'was cut short' if done.exceeded else 'failed'}",
                "it runs at the root of a fresh checkout; --copy brings ignored files along",
                detail=self.redact(done.output),
            )
