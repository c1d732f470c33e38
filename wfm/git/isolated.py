"""A repository of wfm's own that starts out like the user's, for commands that wfm cannot trust.

A linked work tree shares its stash, refs and configuration with the user's checkout. An isolated
repository has copies of the refs and the configuration, no stash, and reads the user's objects as
alternates. Nothing that git does there reaches the user's repository until `export` is called.
"""

import contextlib
import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wfm.errors import GitError
from wfm.git import objects, refs
from wfm.git.command import git, init, split_paths, try_git, user_git

Setting = tuple[str, str | None]
"""A key and its value, which is `None` for a key that stands alone."""

_SKIPPED_REFS = re.compile(r"refs/(stash$|bisect/|worktree/|rewritten/)")
# These describe one repository's layout, or would point back at the user's.
_SKIPPED_KEYS = re.compile(
    r"core\.(repositoryformatversion|bare|worktree|hookspath|fsmonitor|sparsecheckout\w*)"
    r"|(extensions|include|includeif|maintenance|gc)\..*|index\.sparse|lfs\.storage"
)
_OWN_SETTINGS: list[Setting] = [("gc.auto", "0"), ("maintenance.auto", "false")]
_SCOPES = {"global": "GIT_CONFIG_GLOBAL", "system": "GIT_CONFIG_SYSTEM"}
_CONFIG_FILES = ("config", *(f"{scope}-config" for scope in _SCOPES))


@dataclass(frozen=True)
class IsolatedRepository:
    source: Path
    """The root of the user's checkout."""
    source_dir: Path
    """Its common git directory."""
    root: Path
    separate_git_dir: Path | None = None

    @property
    def git_dir(self) -> Path:
        return self.separate_git_dir or self.root / ".git"

    @property
    def programs(self) -> Path:
        """A folder for the start of PATH, whose `git` keeps `git config --global` in here."""
        return self.git_dir / "bin"

    def create(self, commit: str) -> None:
        """Check `commit` out, on a detached HEAD. `root` must be absent or empty."""
        self.initialise(commit)
        self.source_git("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)

    def initialise(self, commit: str) -> None:
        """Make only the git directory, with HEAD at `commit`. Its refs are always files."""
        self.root.mkdir(parents=True, exist_ok=True)
        init(self.root, objects.hash_name(commit), env=self._environment)
        self.git_dir.chmod(0o700)  # The configuration may hold a credential.
        alternates = self.git_dir / "objects/info/alternates"
        alternates.write_bytes(bytes(self.source_dir / "objects") + b"\n")
        self._copy_files()
        self._copy_refs()
        self._copy_configuration()
        self._write_git_wrapper()
        self.detach(commit)

    def detach(self, commit: str) -> None:
        """Move HEAD, and leave the index and the files as they are."""
        (self.git_dir / "HEAD").write_text(f"{commit}\n")

    def source_git(self, *args: str, stdin: bytes = b"", keeps_objects: bool = False) -> str:
        """Run git on these files and this index, but with the user's objects and configuration.

        So its filters apply, and a partial clone can fetch what it lacks. New objects land in the
        user's repository, or with `keeps_objects` in this one.
        """
        env = {
            "GIT_DIR": str(self.source_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.git_dir / "index"),
        }
        own = {"GIT_OBJECT_DIRECTORY": str(self.git_dir / "objects")} if keeps_objects else {}
        return git(self.root, *args, stdin=stdin, env=env | own)

    def export(self, commit: str, *, known: str) -> None:
        """Copy to the user's repository what `commit` adds to `known`. No ref moves there."""
        listing = f"{commit}\n^{known}\n".encode()
        # The pack is unpacked at once, so deltas and compression would only take time.
        options = ("-q", "--revs", "--stdout", "--window=0", "--compression=0")
        pack = try_git(self.root, "pack-objects", *options, stdin=listing)
        if not pack.succeeded:
            raise GitError(f"could not read commit {commit} in {self.root}", detail=pack.output)
        git(self.source, "unpack-objects", "-q", stdin=pack.stdout)
        self._export_large_files()

    @contextlib.contextmanager
    def original_configuration(self) -> Iterator[None]:
        """Temporarily undo the settings that commands have added, such as another author's name."""
        files = [self.git_dir / name for name in _CONFIG_FILES]
        current = {file: file.read_bytes() for file in files}
        for file in files:
            file.write_bytes(file.with_suffix(".original").read_bytes())
        try:
            yield
        finally:
            for file, data in current.items():
                file.write_bytes(data)

    @property
    def _environment(self) -> dict[str, str]:
        """The variables that find this repository even before `root` has a `.git` file."""
        return {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)}

    def _copy_files(self) -> None:
        for name in ("shallow", "info/exclude", "info/attributes", "info/lefthook.checksum"):
            if (file := self.source_dir / name).is_file():
                (self.git_dir / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(file, self.git_dir / name)
        # A hook may call another through `git rev-parse --git-common-dir`.
        (hooks := self.git_dir / "hooks").mkdir(exist_ok=True)
        for hook in (self.source_dir / "hooks").glob("*"):
            if hook.is_file() and hook.suffix != ".sample":
                shutil.copy(hook, hooks)

    def _copy_refs(self) -> None:
        """Commands use the refs, as in `git describe` or `git diff origin/main`."""
        packed = []
        for id, name, target in refs.list_refs(self.source):
            if target:
                (self.git_dir / name).parent.mkdir(parents=True, exist_ok=True)
                (self.git_dir / name).write_bytes(os.fsencode(f"ref: {target}\n"))
            elif not _SKIPPED_REFS.match(name):
                packed.append(f"{id} {name}\n")
        (self.git_dir / "packed-refs").write_bytes(os.fsencode("".join(packed)))

    def _copy_configuration(self) -> None:
        """Copy the values, as an `includeIf` for the user's checkout does not match here."""
        theirs, ours = _settings(self.source, {}), _settings(self.root, self._environment)
        inherited = _by_key([*ours["system"], *ours["global"]])
        wanted = _by_key(s for scope in theirs if scope != "command" for s in theirs[scope])
        probed = dict(ours["local"])  # By `git init`, for this file system.
        local = []
        for key, values in wanted.items():
            known = inherited.get(key, [])
            rest = values[len(known) :] if values[: len(known)] == known else values
            if not _SKIPPED_KEYS.fullmatch(key) and (key not in probed or key == "core.filemode"):
                local += [(key, value) for value in rest]
        contents = {
            "config": (self.git_dir / "config").read_bytes()
            + _format_config([*local, *_OWN_SETTINGS]),
            **{
                f"{scope}-config": _format_config(
                    s for s in ours[scope] if not s[0].startswith("include")
                )
                for scope in _SCOPES
            },
        }
        for name, data in contents.items():
            (self.git_dir / name).write_bytes(data)
            (self.git_dir / name).with_suffix(".original").write_bytes(data)

    def _write_git_wrapper(self) -> None:
        """Plain variables would override the HOME that a test suite makes for git."""
        script = "#!/bin/sh\n"
        for scope, name in _SCOPES.items():
            now = shlex.quote(f"{os.environ.get('HOME', '')}:{os.environ.get(name, '')}")
            copy = shlex.quote(str(self.git_dir / f"{scope}-config"))
            script += f'[ "$HOME:${name}" != {now} ] || export {name}={copy}\n'
        script += f'exec {shlex.quote(shutil.which("git") or "git")} "$@"\n'
        self.programs.mkdir()
        (self.programs / "git").write_bytes(os.fsencode(script))
        (self.programs / "git").chmod(0o755)

    def _export_large_files(self) -> None:
        """Git LFS reads from the alternates' stores, and writes to this repository's own."""
        for file in self.git_dir.glob("lfs/objects/*/*/*"):
            if not (target := self.source_dir / file.relative_to(self.git_dir)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, partial := target.with_suffix(".partial"))
                partial.replace(target)


def _settings(root: Path, env: dict[str, str]) -> defaultdict[str, list[Setting]]:
    """Each scope's settings, in the order in which git reads them."""
    done = user_git(root, ["config", "--list", "-z", "--show-scope"], env=env)
    if not done.succeeded:
        raise GitError(f"git config failed in {root}", detail=done.output.strip())
    fields, scopes = split_paths(os.fsdecode(done.stdout)), defaultdict(list)
    for scope, entry in zip(fields[::2], fields[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        scopes[scope].append((key, value if has_value else None))
    return scopes


def _by_key(settings: Iterable[Setting]) -> dict[str, list[str | None]]:
    values: dict[str, list[str | None]] = {}
    for key, value in settings:
        values.setdefault(key, []).append(value)
    return values


def _format_config(settings: Iterable[Setting]) -> bytes:
    """The settings in the syntax of git-config(1)."""
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, has_subsection, name = rest.rpartition(".")
        lines.append(f"[{section} {_quote(subsection)}]" if has_subsection else f"[{section}]")
        lines.append(name if value is None else f"{name} = {_quote(value)}")
    return os.fsencode("".join(f"{line}\n" for line in lines))


def _quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
