"""A scratch work tree, set up so that the project's commands run in it."""

import contextlib
import functools
import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wfm import command_words, languages, process, user_dirs
from wfm.checks import fingerprint, generated
from wfm.errors import UnverifiableError
from wfm.files import remove_tree
from wfm.git import submodules
from wfm.git.environment import clean_environment
from wfm.git.repo import Repo
from wfm.git.worktree import Overlay, Worktree, forget_linked_worktree
from wfm.languages.environment import ScratchTree, prepend
from wfm.locks import abandoned_slots, claim_slot
from wfm.redaction.redact import Redactor

UNDELETABLE = "undeletable"
TOOL_CACHES = "tools"


@dataclass(frozen=True)
class WorkspaceSetup:
    """What a fresh checkout needs before its commands can run, and how long they may take."""

    timeout: float
    commands: Sequence[str] = ()
    copy: Sequence[str] = ()
    overlay: Overlay = field(default_factory=dict)
    """The user's own change, which is in place while the tree is set up."""
    earlier: Overlay = field(default_factory=dict)
    """Uncommitted files that count as part of the base."""
    start: str | None = None
    """The commit at which the change began, if the base already holds the change."""
    changed: Sequence[str] = ()
    """The files of that change, if the base differs from `start` in no others."""


@contextlib.contextmanager
def open_workspace(
    repo: Repo,
    base: str,
    setup: WorkspaceSetup,
    commands: Sequence[str],
    stop: threading.Event | None = None,
) -> Iterator["Workspace"]:
    """`commands` are those that will run there: they decide which tools matter."""
    with claim_slot(user_dirs.cache_directory(repo.common_dir) / "trees") as slot:
        for unused in itertools.chain([slot], abandoned_slots(slot.parent)):
            clear_slot(repo.root, unused)
        with contextlib.ExitStack() as closing:
            closing.callback(clear_slot, repo.root, slot)
            worktree = Worktree(repo, base, slot / (repo.root.name or "work"), setup.earlier)
            worktree.create()
            if setup.overlay or setup.earlier:
                worktree.stage(setup.overlay)
            workspace = Workspace(worktree, setup, commands, stop)
            workspace.set_up(daemons=closing)
            yield workspace


def clear_slot(checkout: Path, slot: Path) -> None:
    """Files that cannot be deleted, such as a container's, are moved aside for the next run."""
    for folder in list(slot.iterdir()):
        is_linked = os.path.isfile(folder / ".git")  # noqa: PTH113 - never raises
        if not remove_tree(folder):
            (aside := slot.parent.with_name(UNDELETABLE)).mkdir(exist_ok=True)
            folder.replace(tempfile.mkdtemp(dir=aside))
        if is_linked:
            forget_linked_worktree(checkout, folder)


def paths_with(repo: Repo, base: str, overlay: Overlay) -> Collection[str]:
    """The files of the base with `overlay`."""
    present = {**repo.files_at(base), **overlay}
    return [path for path, data in present.items() if data is not None] if overlay else present


def install_directory(tree: Path) -> Path:
    """Where commands install things. It is deleted with the tree."""
    return tree.with_name(f"{tree.name}.layer")


class Workspace:
    def __init__(
        self,
        worktree: Worktree,
        setup: WorkspaceSetup,
        commands: Sequence[str],
        stop: threading.Event | None = None,
    ) -> None:
        self.worktree = worktree
        self.setup = setup
        self.repo = worktree.repo
        self.path = worktree.path
        self.env = process.without_tokens(clean_environment())
        self.redact = Redactor([self.path, self.repo.root], os.environ)
        self.commands = commands
        self.stop = stop or threading.Event()
        """Set it to end the command that is running, from another thread."""
        self._copied: list[Path] = []
        self._made: list[Path] = []
        self._submodules: list[str] = []
        cache = user_dirs.cache_directory(self.repo.common_dir)
        self._tree = ScratchTree(
            root=self.path,
            checkout=self.repo.root,
            files=paths_with(self.repo, worktree.base, {**setup.earlier, **setup.overlay}),
            commands=[*commands, *setup.commands],
            installs=install_directory(self.path),
            shared_cache=cache,
            own_cache=cache / TOOL_CACHES / self.path.parent.name,
        )
        # A language early in the table goes last, and so has the first place on PATH.
        made = (each.scratch_environment(self._tree) for each in reversed(languages.LANGUAGES))
        self._environments = list(filter(None, made))

    def set_up(self, daemons: process.Daemons = "end") -> None:
        """`daemons` are those that the setup commands start, such as a database for the tests."""
        self._isolate()
        for path in self._dependencies():
            self._copy_in(path)
        for path in self.repo.untracked_matching(self.setup.copy) if self.setup.copy else ():
            self._copy_in(path)
            self.redact.add_env_file(self.path / path)
        for command in self.setup.commands:
            self._run_setup_command(command, daemons)
        if self.setup.commands:
            installed = [file for each in self._environments for file in each.installed()]
            self._made = [*self.worktree.untracked(""), *installed, *self._tree.prefix.rglob("*")]
            self.worktree.collect_edits()
        if ".gitmodules" in self._tree.files:  # Last, as git does not clone into a full folder.
            self._submodules = submodules.fill(self.repo.root, self.worktree.base, self.path)
        for environment in self._environments:
            environment.after_setup(self.env)
        self.worktree.keep_untracked(*(path for each in self._environments for path in each.kept))

    def check_out(self, overlay: Overlay) -> str:
        """Put the base commit with `overlay` on disk, and return the id of that tree."""
        changed = self.worktree.stage(overlay)
        for environment in self._environments:
            environment.files_changed(changed)
        return self.worktree.tree

    def run(
        self,
        command: str,
        extra_env: dict[str, str] | None = None,
        is_hung: Callable[[], bool] = lambda: False,
        daemons: process.Daemons = "end",
    ) -> process.Completed:
        env, timeout = self.env | (extra_env or {}), self.setup.timeout
        for environment in self._environments:
            command = environment.redirect(command)
        return process.shell(
            command,
            cwd=self.path,
            env=env,
            timeout=timeout,
            stop=self.stop,
            daemons=daemons,
            is_hung=is_hung,
        )

    def clean_up(self) -> dict[str, bytes | None]:
        """Clean up after a command. Returns the tracked files that it changed."""
        return self.worktree.clean_up()

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of everything outside the tree that could change a command's result."""
        named = command_words.programs(self._tree.commands, self.env)
        libraries = [folder for each in self._environments for folder in each.libraries]
        used = [*named, *fingerprint.on_path(self.env), *libraries, *self._copied]
        inside = (f"{self.path}/", f"{self._tree.installs}/")
        outside = [path for path in map(str, used) if not f"{path}/".startswith(inside)]
        settings = self.env | {"setup commands": repr(self.setup.commands)}
        settings["filled submodules"] = " ".join(self._submodules)
        return fingerprint.digest(settings, outside, self._made)

    def _isolate(self) -> None:
        """Keep commands away from the user's packages, caches and git configuration."""
        remove_tree(self._tree.installs)
        (self._tree.prefix / "lib").mkdir(parents=True)
        for environment in self._environments:
            environment.before_setup(self.env)
        prepend(self.env, "PATH", [self.worktree.isolated.programs, self._tree.prefix / "bin"])

    def _dependencies(self) -> Iterator[str]:
        """The untracked files that package managers and builds have put among the sources."""
        start = self.setup.start or self.worktree.base
        changed = [*self.setup.changed, *self.setup.overlay]
        yield from generated.needed_files(self.repo, start, self.setup.earlier, changed)
        beside = {each.package_file: each.untracked_companions for each in languages.LANGUAGES}
        for path in self._tree.files:
            folder, slash, name = path.rpartition("/")
            yield from (folder + slash + companion for companion in beside.get(name, ()))

    def _copy_in(self, path: str) -> None:
        # A copy, not a link: tools write into installed packages, and the relative links of a
        # monorepo's packages must lead to the scratch tree.
        source, target = self.repo.root / path, self.path / path
        if not source.exists() or target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".cache"))
        else:
            shutil.copy2(source, target)
        self._copied.append(source)

    def _run_setup_command(self, command: str, daemons: process.Daemons) -> None:
        done = self.run(command, daemons=daemons)
        if not done.succeeded:
            raise UnverifiableError(
                f"the setup command `{command}` {'was cut short' if done.exceeded else 'failed'}",
                "it runs at the root of a fresh checkout; --copy brings ignored files along",
                detail=self.redact(done.output),
            )
