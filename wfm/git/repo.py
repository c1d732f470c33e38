"""The `Repo` class: a git repository, seen from one of its work trees.

It is cheap to import and to open, for hooks and the briefing. Only the methods that change a
branch write to `.git`, which an agent's sandbox may forbid.
"""

import enum
import os
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from wfm.errors import GitError, InputError
from wfm.files import temporary_directory
from wfm.git import objects, refs
from wfm.git.command import ask_git, git, git_path, join_paths, scratch_index, split_paths, try_git
from wfm.git.origin import source_of

_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
_MAX_FILE_BYTES = 128 * 2**20
_STATUS = ("status", "--porcelain", "-z", "--no-renames")


class Mode(enum.StrEnum):
    FILE = "100644"
    EXECUTABLE = "100755"
    SYMLINK = "120000"
    SUBMODULE = "160000"


class _Listing(NamedTuple):
    modes: dict[str, Mode]
    ids: dict[str, str]


@dataclass(frozen=True)
class Repo:
    root: Path
    git_dir: Path
    """This work tree's own git directory."""
    common_dir: Path
    head: str | None
    """The commit that was checked out when the repository was opened, if there was one."""
    stated_default: str | None = None
    """The default branch, as the project's settings name it."""
    memo: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)
    """Results that this package has computed for this object, by what they depend on."""
    _head_ref: str | None = field(default=None, repr=False, compare=False)
    _listings: dict[str, _Listing] = field(default_factory=dict, repr=False, compare=False)
    _commits: dict[str, objects.CommitObject] = field(
        default_factory=dict, repr=False, compare=False
    )

    @classmethod
    def discover(cls, start: str | os.PathLike[str] = ".") -> Self:
        """Open the repository whose work tree contains `start`."""
        here = Path(start).resolve()
        places = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        # Before the first commit, --revs-only prints neither the id nor the name.
        head = ("--revs-only", "HEAD", "--symbolic-full-name", "HEAD")
        # A branch can hold a folder that git would take for a repository, with its own settings.
        args = ("-c", "safe.bareRepository=explicit", "rev-parse", *places, *head)
        done = try_git(here, *args) if here.is_dir() else None
        lines = os.fsdecode(done.stdout).splitlines() if done else []
        if len(lines) < len(places):
            raise InputError(
                f"{here} is not a git repository with a work tree",
                "run wfm inside a checkout, or make one with `git init` and a first commit",
                detail=done.output.strip() if done else None,
            )
        root, git_dir, common_dir = ((here / line).resolve() for line in lines[:3])
        commit, ref, *_ = *lines[3:], None, None
        return cls(root, git_dir, common_dir, commit, _head_ref=ref)

    def require_commit(self) -> Self:
        if self.head is None:
            raise InputError(f"{self.root} has no commit yet", "commit the project first")
        return self

    # Configuration

    def config(self, key: str) -> str | None:
        return ask_git(self.root, "config", key)

    @property
    def user_name(self) -> str | None:
        return self.config("user.name")

    def require_identity(self) -> None:
        for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
            if not try_git(self.root, "var", role).succeeded:
                raise InputError(
                    "git does not know who is committing",
                    "set user.name and user.email with `git config`",
                )

    @cached_property
    def personal_ignores(self) -> bytes:
        """The content of the user's own ignore file."""
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))  # noqa: PTH111
        named = ask_git(self.root, "config", "--type=path", "core.excludesFile")
        file = settings / "git/ignore" if named is None else self.root / named
        try:
            return file.read_bytes()
        except OSError:  # git also ignores one that it cannot read.
            return b""

    @cached_property
    def hooks_directory(self) -> Path:
        """The hooks of the user's checkout, also if this is a run's work tree.

        It is absolute, since Husky's relative path does not resolve in another work tree.
        """
        return git_path(source_of(self.root), "hooks")

    def commit_hooks(self) -> list[Path]:
        names = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
        return [hook for name in names if os.access(hook := self.hooks_directory / name, os.X_OK)]

    @cached_property
    def created_at_ns(self) -> int:
        """When this checkout was made, by the file system's clock."""
        if len((ask_git(self.root, "rev-list", "-g", "-2", "HEAD", "--") or "").split()) == 1:
            # HEAD has never moved. With reftables there is no log file, and HEAD is a fixed stub.
            log = self.git_dir / "logs/HEAD"
            return (log if log.is_file() else self.git_dir / "HEAD").stat().st_mtime_ns
        return min(entry.lstat().st_mtime_ns for entry in self.common_dir.iterdir())

    # Branches

    @cached_property
    def branch(self) -> str | None:
        """The branch that is checked out, or `None` if HEAD is detached."""
        ref = self._head_ref or refs.head_ref(self.root)
        return ref.removeprefix("refs/heads/") if ref and ref != "HEAD" else None

    @cached_property
    def default_branch(self) -> str | None:
        """The stated one, the remote's, one with a usual name, or else the only one there is."""
        known = refs.branches(self.root)
        local = {ref.branch for ref in known if ref.is_local}
        remote = {ref.branch for ref in known if not ref.is_local}
        origins = next((ref.target for ref in known if ref.name == "refs/remotes/origin/HEAD"), "")
        likely = self.stated_default, origins.removeprefix("refs/remotes/origin/")
        for name in (*likely, *_USUAL_DEFAULT_BRANCHES):
            if name in local | remote:
                return name
        # A clone of one branch does not make it the default.
        return None if remote or len(local) > 1 else next(iter(local), self.branch)

    @property
    def on_default_branch(self) -> bool:
        return self.branch is not None and self.branch == self.default_branch

    @property
    def merging(self) -> str | None:
        """The other side of a merge that is under way."""
        return self.resolve("MERGE_HEAD") if (self.git_dir / "MERGE_HEAD").exists() else None

    def ref_state(self) -> str:
        """Text for a cache key, which changes when HEAD or any branch does."""
        return ascii([self.head, self.branch, refs.branches(self.root)])

    def tip(self, branch: str) -> str | None:
        return refs.tip(self.root, branch)

    def is_checked_out(self, branch: str) -> bool:
        return bool(refs.checked_out_at(self.root, branch))

    def free_branch(self, name: str | None, *, default: str) -> str:
        """A name under which a branch can be created: the one given, or else the default."""
        if name is None:
            return default.replace("/", "-") if self.conflicting_branch(default) else default
        checked = try_git(self.root, "check-ref-format", "--branch", name)
        if not checked.succeeded or os.fsdecode(checked.stdout).strip() != name:
            raise InputError(f'"{name}" is not a valid branch name', "try one like wfm/lint")
        if other := self.conflicting_branch(name):
            clash = "" if other == name else f', and git cannot also hold "{name}"'
            raise InputError(f'branch "{other}" already exists{clash}', "choose another --branch")
        return name

    def publish(self, branch: str, commit: str, *, replaces: str = "") -> None:
        """Point `branch` at `commit`, provided that it is still at `replaces`, or absent."""
        ref = f"refs/heads/{branch}"
        done = try_git(self.root, "update-ref", "-m", "wfm", ref, commit, replaces)
        if not done.succeeded:
            raise GitError(
                f'could not publish branch "{branch}"',
                f"the work is safe: `git branch NAME {commit}`",
                detail=done.output.strip(),
            )

    def drop_branch(self, branch: str, commit: str) -> None:
        """Delete `branch`, unless it has moved on from `commit` or is checked out."""
        if not self.is_checked_out(branch):
            try_git(self.root, "update-ref", "-d", f"refs/heads/{branch}", commit)

    def delete_branch(self, branch: str, *, only_if_merged: bool = False) -> None:
        """Delete `branch` wherever it points, if it exists and is not checked out."""
        try_git(self.root, "branch", "-d" if only_if_merged else "-D", branch)

    def conflicting_branch(self, name: str) -> str | None:
        """git cannot hold both `a` and `a/b`."""
        for other in (ref.branch for ref in refs.list_refs(self.root, "refs/heads")):
            if f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/"):
                return other
        return None

    # Commits

    def resolve(self, revision: str) -> str | None:
        return objects.commit_id(self.root, revision)

    def commit_id(self, revision: str) -> str:
        if (commit := self.resolve(revision)) is None:
            raise InputError(f'"{revision}" names no commit here', "check the name, or fetch it")
        return commit

    def tree_id(self, commit: str) -> str:
        return self._commit(commit).tree

    def message(self, commit: str) -> str:
        return self._commit(commit).message

    def subject(self, commit: str) -> str:
        return self.message(commit).partition("\n")[0]

    def files_at(self, commit: str) -> dict[str, Mode]:
        return self._listing(commit).modes

    def blob_id(self, commit: str, path: str) -> str | None:
        return self._listing(commit).ids.get(path)

    def read(self, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of `paths` that are files, as a checkout has them: filtered, with its line ends."""
        modes = self.files_at(commit)
        wanted = {path for path in paths if modes.get(path) in (Mode.FILE, Mode.EXECUTABLE)}
        if not wanted:
            return {}
        with temporary_directory() as scratch, scratch_index(self.root, commit) as index:
            export = ("checkout-index", f"--prefix={scratch}/", "-z", "--stdin")
            git(self.root, *export, stdin=join_paths(wanted), env=index)
            for path in wanted:
                if (scratch / path).stat().st_size > _MAX_FILE_BYTES:
                    raise InputError(f"{path}: larger than 128 MiB", "leave its findings out")
            return {path: (scratch / path).read_bytes() for path in wanted}

    def show(self, revision: str, path: str) -> bytes | None:
        """A file as `revision` would check it out; with an empty revision, as it is staged."""
        done = try_git(self.root, "cat-file", "--filters", f"{revision}:{path}")
        return done.stdout if done.succeeded else None

    def read_blob(self, id: str, path: str) -> bytes | None:
        """A blob as it would be checked out at `path`, if this clone has it."""
        if not objects.is_id(id):
            return None
        done = try_git(self.root, "cat-file", "--filters", f"--path={path}", id)
        return done.stdout if done.succeeded else None

    def _commit(self, commit: str) -> objects.CommitObject:
        found = self._commits.get(commit) or objects.read_commit(self.root, commit)
        self._commits[found.id] = found
        return found

    def _listing(self, commit: str) -> _Listing:
        if commit not in self._listings:
            rows = list(objects.list_tree(self.root, commit))
            modes = {path: Mode(mode) for path, mode, _ in rows}
            self._listings[commit] = _Listing(modes, {path: id for path, _, id in rows})
        return self._listings[commit]

    # The work tree

    def status(self) -> dict[str, str]:
        """Each uncommitted file, with its two letters from `git status --short`."""
        rows = split_paths(git(self.root, *_STATUS, "--untracked-files=all"))
        return {row[3:]: row[:2] for row in rows}

    def edited(self, *, outside: Sequence[str] = ()) -> list[str]:
        """The lines of `git status --short` for tracked files outside the given folders."""
        excluded = (f":(exclude,literal){folder}" for folder in outside)
        args = ("--no-literal-pathspecs", *_STATUS, "--untracked-files=no", "--", *excluded)
        return split_paths(git(self.root, *args))

    def has_uncommitted_edits(self) -> bool:
        return bool(self.edited())

    def files(self) -> list[str]:
        """Every file that is not ignored, tracked or not."""
        return self._list_files("--cached", "--others", "--exclude-standard")

    def tracked(self, *under: str, submodules: bool = False, any_case: bool = False) -> list[str]:
        magic = "icase,literal" if any_case else "literal"
        options = ("--recurse-submodules",) if submodules else ()
        paths = (f":({magic}){path}" for path in under)
        args = ("--no-literal-pathspecs", "ls-files", "-z", *options, "--", *paths)
        return split_paths(git(self.root, *args))

    def new_files(self, *under: str, outside: str | None = None) -> list[str]:
        """The files that are neither tracked nor ignored.

        Unlike `git status` with an excluding pathspec, this does not search the folder `outside`.
        """
        excluded = [f"--exclude=/{outside}/"] if outside else []
        return self._list_files("--others", "--exclude-standard", *excluded, "--", *under)

    def untracked_matching(self, patterns: Collection[str]) -> list[str]:
        """The untracked files, ignored or not, that these `.gitignore` patterns match."""
        excludes = [f"--exclude={pattern.removeprefix('./')}" for pattern in patterns]
        return self._list_files("--others", "--ignored", *excludes)

    def hidden(self, *under: str) -> list[str]:
        """The tracked files that a sparse checkout leaves out."""
        if not (self.git_dir / "info/sparse-checkout").exists():
            return []
        rows = self._list_files("-t", "--", *under)
        return [row[2:] for row in rows if row[0] == "S" and not (self.root / row[2:]).exists()]

    def read_hidden(self, path: str) -> bytes | None:
        """A tracked file's content, if a sparse checkout leaves the file out."""
        return self.show("", path) if self.hidden(path) else None

    def ignored(self, *under: str) -> list[str]:
        """The files there that are untracked and ignored."""
        found = self._list_files("--others", "--ignored", "--exclude-standard", "--", *under)
        # Of a repository inside this one, git names only the folder.
        nested = (file for path in found if path[-1] == "/" for file in self._walk(path))
        return [*(path for path in found if path[-1] != "/"), *nested]

    def ignored_entries(self) -> list[str]:
        """The ignored files. A folder that holds nothing else is named instead, with a slash."""
        return self._list_files("--others", "--ignored", "--exclude-standard", "--directory")

    def ignores(self, path: str) -> bool:
        """Whether git ignores `path`, which need not exist. A tracked file is never ignored."""
        return bool(ask_git(self.root, "--no-literal-pathspecs", "check-ignore", "--", f"./{path}"))

    def ignore_rules(self, ignored: Collection[str]) -> dict[str, str]:
        """The rule that ignores each of these files, as in "`*.md` at .gitignore:3"."""
        if not ignored:
            return {}
        args = ("--no-literal-pathspecs", "check-ignore", "--no-index", "-v", "-z", "--stdin")
        done = try_git(self.root, *args, stdin=join_paths(f"./{path}" for path in ignored))
        cells = split_paths(os.fsdecode(done.stdout))
        rows = (cells[at : at + 4] for at in range(0, len(cells), 4))
        return {path[2:]: f"`{pattern}` at {file}:{line}" for file, line, pattern, path in rows}

    def count_word(self, word: str, pathspecs: Sequence[str]) -> list[int]:
        """For each text file that has `word` as a whole word, the number of lines with it."""
        search = ("grep", "--no-color", "--untracked", "-IcwFz", "-e", word, "--", *pathspecs)
        output = ask_git(self.root, "--no-literal-pathspecs", *search) or ""
        return [int(count) for count in re.findall(r"\0(\d+)", output)]

    def grep(
        self, commit: str, words: Sequence[str], pathspecs: Sequence[str]
    ) -> list[tuple[str, str]]:
        """The lines of a commit's text files that have one of these words, each with its path."""
        search = ("grep", "--no-color", "--no-line-number", "--no-column", "-IwFz", "-f", "-")
        args = ("--no-literal-pathspecs", *search, commit, "--", *pathspecs)
        done = try_git(self.root, *args, stdin=os.fsencode("\n".join(words)))
        rows = re.findall(r"([^\0]*)\0(.*)\n", os.fsdecode(done.stdout))
        return [(path.removeprefix(f"{commit}:"), line) for path, line in rows]

    def _list_files(self, *options: str) -> list[str]:
        return split_paths(git(self.root, "ls-files", "-z", *options))

    def _walk(self, top: str) -> Iterator[str]:
        for folder, folders, names in os.walk(self.root / top):
            folders[:] = sorted(set(folders) - {".git"})
            yield from (Path(folder, name).relative_to(self.root).as_posix() for name in names)
