"""A scratch work tree, set up so that the project's commands run in it."""

import contextlib
import functools
import itertools
import os
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wfm import command_words, languages, process, user_dirs
from wfm.checks import fingerprint, generated
from wfm.checks.packages import installed
from wfm.checks.packages.locks import decides_packages, is_lock_file
from wfm.errors import UnverifiableError
from wfm.files import remove_tree
from wfm.git import submodules
from wfm.git.environment import clean_environment
from wfm.git.repo import Repo
from wfm.git.worktree import Overlay, Worktree, forget_linked_worktree
from wfm.languages.environment import Environment, ScratchTree, prepend
from wfm.locks import abandoned_slots, claim_slot
from wfm.redaction.redact import Redactor

UNDELETABLE = "undeletable"
TOOL_CACHES = "tools"

_TRIES_OF_A_SET_UP = 2
_ONE_SET_UP = threading.Lock()
"""The set-ups of several trees may share a package manager's cache."""


class SetupError(UnverifiableError):
    """A setup command has failed."""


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
            closing.enter_context(workspace.daemons)
            workspace.open()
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


def dependency_files(overlay: Overlay) -> Overlay:
    return {path: data for path, data in overlay.items() if decides_packages(path)}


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
        self._environments = self._new_environments()
        self._first_env = dict(self.env)
        self.daemons = contextlib.ExitStack()
        """The processes that the setup commands have left running."""
        self._installed_from: Overlay | None = dependency_files(setup.overlay)
        """The manifests and lock files that differed from the base's. `None` after a failure."""
        self._last_good: tuple[Overlay, Overlay] = dependency_files(setup.overlay), {}
        self._listing: object = None
        self._usual_rewrites: Collection[str] = ()
        self._failures: defaultdict[object, list[SetupError]] = defaultdict(list)

    def open(self) -> None:
        """If the change's own dependencies cannot be installed, its checks will say so."""
        try:
            self._usual_rewrites = self.set_up(self.daemons)
        except SetupError as error:
            if not self._installed_from:
                raise
            try:
                self._set_up_again(self._created_manifests(), {})
            except SetupError:
                raise error from None
        self._listing = self._list_packages()

    def install_for(self, overlay: Overlay) -> bool:
        """Make the installed packages those of this tree. Returns whether any file was touched.

        The set-up starts afresh, since installers leave packages that they are not asked for.
        Raises `SetupError`.
        """
        wanted = dependency_files(overlay) if overlay else self._created_manifests()
        if wanted == self._installed_from:
            return False
        if not self.setup.commands and self._list_packages() == self._listing:
            self._installed_from = wanted  # Not even a check has installed anything.
            return False
        if len(failures := self._failures[frozenset(wanted.items())]) >= _TRIES_OF_A_SET_UP:
            raise failures[-1]
        try:
            rewritten = set(self._set_up_again(wanted, overlay)).difference(self._usual_rewrites)
            if wanted and (lock := min(filter(is_lock_file, rewritten), default=None)):
                self._installed_from = None
                raise SetupError(f"the set-up rewrote {lock}, which disagrees with its manifest")
        except SetupError as error:
            failures.append(error)
            raise
        return True

    def installed(self, overlay: Overlay) -> list[str]:
        """Of the package versions that `overlay` newly asks for, the keys of those installed."""
        files = dependency_files(overlay).items()
        asked = [
            w for p, new in files for w in installed.wanted(p, self.worktree.read_base(p), new)
        ]
        return list(installed.present(asked, self.path, self._package_folders))

    def set_up(self, daemons: process.Daemons = "end") -> Collection[str]:
        """Returns the tracked files that the setup commands changed.

        `daemons` are those that they start, such as a database for the tests.
        """
        rewritten: Collection[str] = ()
        self._isolate()
        for path in self._dependencies():
            self._copy_in(path)
        for path in self.repo.untracked_matching(self.setup.copy) if self.setup.copy else ():
            self._copy_in(path)
            self.redact.add_env_file(self.path / path)
        for command in self.setup.commands:
            self._run_setup_command(command, daemons)
        if self.setup.commands:
            packages = [file for each in self._environments for file in each.installed()]
            self._made = [*self.worktree.untracked(""), *packages, *self._tree.prefix.rglob("*")]
            rewritten = self.worktree.collect_edits()
        # Last, as git does not clone into a full folder.
        if ".gitmodules" in self._tree.files and not self._submodules:
            self._submodules = submodules.fill(self.repo.root, self.worktree.base, self.path)
        self._finish_set_up()
        return rewritten

    def check_out(self, overlay: Overlay) -> str:
        """Like `stage`, for a hook or a tool, which must not find a half-made set-up."""
        if self._installed_from is None:
            self._set_up_again(*self._last_good)
        return self.stage(overlay)

    def stage(self, overlay: Overlay) -> str:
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
    def outside_files(self) -> fingerprint.Files:
        """The programs, packages and copied files that commands use, as they were at first."""
        named = command_words.programs(self._tree.commands, self.env)
        libraries = [folder for each in self._environments for folder in each.libraries]
        used = [*named, *fingerprint.on_path(self.env), *libraries, *self._copied]
        inside = (f"{self.path}/", f"{self._tree.installs}/")
        return fingerprint.Files.now([p for p in map(str, used) if not f"{p}/".startswith(inside)])

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of everything outside the tree that could change a command's result."""
        settings = self.env | {
            "setup commands, for each set of manifests": repr(self.setup.commands)
        }
        settings["filled submodules"] = " ".join(self._submodules)
        return fingerprint.digest(settings, self._made) + self.outside_files.digest

    def _new_environments(self) -> list[Environment]:
        # A language early in the table goes last, and so has the first place on PATH.
        made = (each.scratch_environment(self._tree) for each in reversed(languages.LANGUAGES))
        return list(filter(None, made))

    def _created_manifests(self) -> Overlay:
        """The base is set up with these too: the setup commands may name them."""
        own = dependency_files(self.setup.overlay)
        return {path: data for path, data in own.items() if self.worktree.read_base(path) is None}

    def _set_up_again(self, wanted: Overlay, overlay: Overlay) -> Collection[str]:
        """As at first, but with these manifests, and the new files that they may point to."""
        known = self.repo.files_at(self.worktree.base)
        files = {**self.setup.overlay, **{p: data for p, data in overlay.items() if p not in known}}
        self._installed_from = None
        self.daemons.close()
        self.stage({p: data for p, data in files.items() if not decides_packages(p)} | {**wanted})
        self.worktree.remove_untracked({path for each in self._environments for path in each.kept})
        self._environments = self._new_environments()
        self.env.clear()
        self.env.update(self._first_env)
        try:
            with _ONE_SET_UP:
                rewritten = self.set_up(self.daemons)
        except SetupError:
            self.worktree.collect_edits()
            self._finish_set_up()  # Hooks and scanners may still run here.
            raise
        self._installed_from, self._listing = wanted, self._list_packages()
        self._last_good = wanted, overlay
        return rewritten

    def _finish_set_up(self) -> None:
        for environment in self._environments:
            environment.after_setup(self.env)
        self.worktree.keep_untracked(*(path for each in self._environments for path in each.kept))

    def _package_folders(self) -> list[Path]:
        return [folder for each in self._environments for folder in each.package_folders(self.env)]

    def _list_packages(self) -> object:
        """A value that changes when a command installs a package."""
        return installed.listing(
            [*self._package_folders(), *map(self.path.joinpath, self._companions())]
        )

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
        yield from self._companions()

    def _companions(self) -> Iterator[str]:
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
            raise SetupError(
                f"the setup command `{command}` {'was cut short' if done.exceeded else 'failed'}",
                "it runs at the root of a fresh checkout; --copy brings ignored files along",
                detail=self.redact(done.output),
            )
