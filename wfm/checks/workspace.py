"""A scratch work tree, furnished so that the project's commands run in it."""

import contextlib
import functools
import itertools
import os
import shlex
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wfm import process, user_dirs
from wfm.checks import fingerprint
from wfm.errors import UnverifiableError
from wfm.files import remove_tree
from wfm.git.environment import clean_environment
from wfm.git.repo import Repo
from wfm.git.worktree import Overlay, Worktree, forget_linked_worktree
from wfm.languages.python_env import PythonProject, prepend, write_script
from wfm.locks import abandoned_slots, claim_slot
from wfm.redaction.redact import Redactor

# MERGED checks.tools: Keeps other tools that run in a scratch tree away from the user's installs
# and caches.


# These remember files by absolute path. With a shared cache, golangci-lint reports the files of
# whichever copy it saw first, and `--fix` rewrites that copy.
_CACHES = ("GOLANGCI_LINT_CACHE", "STATICCHECK_CACHE")
# These are inside the project unless the user has moved them.
_MOVED_CACHES = ("MYPY_CACHE_DIR", "RUFF_CACHE_DIR", "NX_CACHE_DIRECTORY", "TURBO_CACHE_DIR")
_INSTALL_FOLDERS = {
    "CARGO_INSTALL_ROOT": ".",
    "GOBIN": "bin",
    "PIPX_HOME": "pipx",
    "PIPX_BIN_DIR": "bin",
    "PIPX_MAN_DIR": "man",
    "UV_TOOL_DIR": "uv",
    "UV_TOOL_BIN_DIR": "bin",
}


def use_private_caches(env: dict[str, str], scratch: Path, caches: Path) -> None:
    """`caches` must serve no scratch tree at another path."""
    for name in (*_CACHES, *(name for name in _MOVED_CACHES if name in env)):
        env[name] = str(caches / name.lower())
    if "CARGO_TARGET_DIR" in env or (scratch / "Cargo.toml").exists():
        # In a shared directory, cargo would take one checkout's build for the other's.
        env["CARGO_TARGET_DIR"] = str(scratch / "target")


def install_into(env: dict[str, str], prefix: Path) -> None:
    """Send what Go, cargo, npm, pipx and uv install for the whole user to `prefix`."""
    env.update({name: str(prefix / folder) for name, folder in _INSTALL_FOLDERS.items()})
    (prefix / "lib").mkdir(parents=True)
    if npm := shutil.which("npm", path=env.get("PATH")):
        # Not for every command: nvm refuses to load while this variable is set.
        script = 'case " $* " in *" -g "*|*" --global"*|*"=global "*|" link "*|" ln "*)\n'
        script += f"  export npm_config_prefix={shlex.quote(str(prefix))}\nesac\n"
        write_script(prefix / "bin/npm", f'{script}exec {shlex.quote(npm)} "$@"\n')
    prepend(env, "PATH", [prefix / "bin"])


UNDELETABLE = "undeletable"
TOOL_CACHES = "tools"


@dataclass(frozen=True)
class WorkspaceSetup:
    """What a fresh checkout needs before its commands can run, and how long they may take."""

    timeout: float
    commands: Sequence[str] = ()
    copy: Sequence[str] = ()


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
            worktree = Worktree(repo, base, slot / (repo.root.name or "work"))
            worktree.create()
            workspace = Workspace(worktree, setup, commands, stop)
            workspace.set_up(daemons=closing)
            yield workspace


def clear_slot(checkout: Path, slot: Path) -> None:
    """What cannot be deleted, such as a container's files, moves out of the next run's way."""
    for folder in list(slot.iterdir()):
        is_linked = os.path.isfile(folder / ".git")  # noqa: PTH113 - never raises
        if not remove_tree(folder):
            (aside := slot.parent.with_name(UNDELETABLE)).mkdir(exist_ok=True)
            folder.replace(tempfile.mkdtemp(dir=aside))
        if is_linked:
            forget_linked_worktree(checkout, folder)


def install_directory(tree: Path) -> Path:
    """Where commands install things. It goes with the tree."""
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
        self._borrowed: list[Path] = []
        self._made: list[Path] = []
        self._layer = install_directory(self.path)
        files = self.repo.files_at(worktree.base)
        self._python = PythonProject(self.repo.root, self.path, self._layer, files)

    def set_up(self, daemons: process.Daemons = "end") -> None:
        """`daemons` are those that the set-up starts, such as a database for the tests."""
        self._isolate()
        if (self.path / "package.json").exists():
            self.env.setdefault("CI", "true")  # Or some runners go into watch mode.
        for path in self._dependencies():
            self._borrow(path)
        for path in self.repo.untracked_matching(self.setup.copy) if self.setup.copy else ():
            self._borrow(path)
            self.redact.add_env_file(self.path / path)
        for command in self.setup.commands:
            self._set_up(command, daemons)
        if self.setup.commands:
            installed = [*self._python.installed, *(self._layer / "tools").rglob("*")]
            self._made = [*self.worktree.untracked(""), *installed]
        self._python.use_scratch_sources(self.env)
        self.worktree.collect_edits()
        self.worktree.keep_untracked("target/")

    def check_out(self, overlay: Overlay) -> str:
        """Put the base commit with `overlay` on disk, and return the id of that tree."""
        self._python.forget_bytecode(self.worktree.stage(overlay))
        return self.worktree.tree

    def run(
        self,
        command: str,
        extra_env: dict[str, str] | None = None,
        daemons: process.Daemons = "end",
    ) -> process.Completed:
        env, timeout = self.env | (extra_env or {}), self.setup.timeout
        command = self._python.redirect(command)
        return process.shell(
            command, cwd=self.path, env=env, timeout=timeout, stop=self.stop, daemons=daemons
        )

    def clean_up(self) -> dict[str, bytes | None]:
        """Clear up after a command. Returns the tracked files that it changed."""
        edits = self.worktree.collect_edits()
        self.worktree.sweep()
        return edits

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything outside the tree that could change a command's answer."""
        named = fingerprint.programs([*self.commands, *self.setup.commands], self.env)
        used = [*named, *fingerprint.on_path(self.env), *self._python.libraries, *self._borrowed]
        inside = (f"{self.path}/", f"{self._layer}/")
        borrowed = [path for path in map(str, used) if not f"{path}/".startswith(inside)]
        settings = self.env | {"set-up commands": repr(self.setup.commands)}
        return fingerprint.digest(settings, borrowed, self._made)

    def _isolate(self) -> None:
        """Keep commands away from the user's packages, caches and git configuration."""
        cache = user_dirs.cache_directory(self.repo.common_dir)
        remove_tree(self._layer)
        self._python.isolate(self.env, [*self.commands, *self.setup.commands], cache / "bytecode")
        install_into(self.env, self._layer / "tools")
        use_private_caches(self.env, self.path, cache / TOOL_CACHES / self.path.parent.name)
        prepend(self.env, "PATH", [self.worktree.isolated.programs])

    def _dependencies(self) -> Iterator[str]:
        """What package managers put beside a manifest, and git does not carry along."""
        beside = {"package.json": "node_modules", "Cargo.toml": "Cargo.lock"}
        for path in map(PurePosixPath, self.repo.files_at(self.worktree.base)):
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

    def _set_up(self, command: str, daemons: process.Daemons) -> None:
        done = self.run(command, daemons=daemons)
        if not done.succeeded:
            raise UnverifiableError(
                f"the setup command `{command}` {'was cut short' if done.exceeded else 'failed'}",
                "it runs at the root of a fresh checkout; --copy brings ignored files along",
                detail=self.redact(done.output),
            )
