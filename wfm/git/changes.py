"""The files that differ between commits or from the work tree, and where a branch began."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

from wfm.errors import InputError
from wfm.files import temporary_directory
from wfm.git import history, objects, refs, snapshot
from wfm.git.command import ask_git, git, join_paths, scratch_index, split_paths
from wfm.git.commits import commit_snapshot
from wfm.git.modes import REGULAR
from wfm.git.repo import Mode, Repo

T = TypeVar("T")

MAX_FILE_BYTES = 64 * 2**20
_NAME_STATUS = ("-z", "-M", "--name-status", "--ignore-submodules=none")


class FileVersion(NamedTuple):
    path: str
    mode: Mode
    data: bytes | None
    """As a checkout has it. `None` for a symlink, a submodule or a file above `MAX_FILE_BYTES`."""


class FileChange(NamedTuple):
    """A new file has no `old`, and a deleted one no `new`. A renamed one has two paths."""

    old: FileVersion | None
    new: FileVersion | None

    @property
    def versions(self) -> list[FileVersion]:
        return [version for version in (self.old, self.new) if version]

    @property
    def path(self) -> str:
        return self.versions[-1].path


class Work(NamedTuple):
    """How the work tree differs from a commit."""

    tree: str
    """Its id. No object is written for it."""
    entries: dict[str, str]
    """As in a `Snapshot`."""
    nested: list[str]
    """The submodules and untracked repositories with work of their own, which is left out."""


def read_work(
    repo: Repo, base: str, *, without: Collection[str], is_artifact: Callable[[str], bool]
) -> Work:
    """The staged, unstaged and untracked work, with what was committed since `base`.

    Left out are the directories `without`, and the artifacts that HEAD does not have.
    """
    assert repo.head
    committed = repo.files_at(repo.head)
    work = snapshot.take(
        repo, base, without=without, is_artifact=lambda p: p not in committed and is_artifact(p)
    )
    modes = committed | {p: Mode(entry[:6]) for p, entry in work.files.items() if entry}
    inside = tuple(f"{path}/" for path, mode in modes.items() if mode is Mode.SUBMODULE)
    nested = {path for path, entry in work.files.items() if snapshot.is_dirty_submodule(entry)}
    nested |= {top[:-1] for top in inside if any(p.startswith(top) for p in work.untracked)}
    nested |= {path[:-1] for path in repo.new_files() if path[-1] == "/" and not is_artifact(path)}
    entries = {
        path: entry for path, entry in work.files.items() if not (entry and path.startswith(inside))
    }
    return Work(work.tree, entries, sorted(nested))


def commit_work(repo: Repo, work: Work) -> str:
    """A commit of work that was read against HEAD, or HEAD if there is none. No ref moves."""
    assert repo.head
    commit = commit_snapshot(repo.root, repo.head, work.entries, {}) if work.entries else repo.head
    return repo.head if repo.tree_id(commit) == repo.tree_id(repo.head) else commit


def work_files(repo: Repo, base: str, work: Work) -> list[FileChange]:
    """The files in which the work differs from `base`. Nothing is written to the repository."""
    before = read_versions(repo, base, work.entries)
    after = {
        path: version_on_disk(repo, path, entry) for path, entry in work.entries.items() if entry
    }
    if converted := [p for p, new in after.items() if _has_other_line_ends(before.get(p), new)]:
        for path, data in _as_checked_out(repo, base, converted).items():
            after[path] = after[path]._replace(data=data)
    gone, created = before.keys() - after.keys(), after.keys() - before.keys()
    readable = [path for path in created if after[path].data is not None]
    renamed = _renamed_in_work(repo, base, gone, readable) if gone and readable else {}
    return [
        FileChange(before.get(renamed.get(path, path)), after.get(path))
        for path in sorted(work.entries.keys() - renamed.values())
    ]


def version_on_disk(repo: Repo, path: str, entry: str) -> FileVersion:
    mode, file = Mode(entry[:6]), repo.root / path
    try:
        is_read = mode in REGULAR and file.stat().st_size <= MAX_FILE_BYTES
        return FileVersion(path, mode, file.read_bytes() if is_read else None)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", "make it readable, or restore it") from None


def _has_other_line_ends(old: FileVersion | None, new: FileVersion) -> bool:
    return bool(old and old.data and new.data and (b"\r\n" in old.data) != (b"\r\n" in new.data))


def _as_checked_out(repo: Repo, base: str, paths: Collection[str]) -> dict[str, bytes]:
    """The files after git has stored them and written them again, which may convert line ends."""
    with (
        temporary_directory() as objects_folder,
        temporary_directory() as folder,
        scratch_index(repo.root, base) as index,
    ):
        env, names = index | snapshot.objects_aside(repo, objects_folder), join_paths(paths)
        add = ("-c", "core.safecrlf=false", "update-index", "--add")
        for command in (add, ("checkout-index", f"--prefix={folder}/")):
            git(repo.root, *command, "-z", "--stdin", stdin=names, env=env)
        return {path: (folder / path).read_bytes() for path in paths}


def _renamed_in_work(
    repo: Repo, base: str, gone: Iterable[str], created: Iterable[str]
) -> dict[str, str]:
    """The old path of each file that git takes for renamed."""
    with temporary_directory() as folder, scratch_index(repo.root, base) as index:
        env = index | snapshot.objects_aside(repo, folder)
        for option, paths in (("--force-remove", gone), ("--add", created)):
            update = ("update-index", option, "--replace", "-z", "--stdin")
            git(repo.root, *update, stdin=join_paths(paths), env=env)
        listing = git(repo.root, "diff-index", "--cached", *_NAME_STATUS, base, "--", env=env)
    return {new: old for old, new in _pairs(listing) if old and new and old != new}


def changed_files(repo: Repo, old: str, new: str) -> list[FileChange]:
    """The files in which two commits differ, in git's order."""
    pairs = changed_paths(repo, old, new)
    before = read_versions(repo, old, [path for path, _ in pairs if path])
    after = read_versions(repo, new, [path for _, path in pairs if path])
    return [FileChange(before.get(source), after.get(target)) for source, target in pairs]


def changed_paths(repo: Repo, old: str, new: str) -> list[tuple[str, str]]:
    """The old and the new path of each file that differs. One is empty where there is no file."""
    return _pairs(git(repo.root, "diff-tree", "-r", *_NAME_STATUS, old, new, "--"))


def _pairs(listing: str) -> list[tuple[str, str]]:
    fields, pairs = iter(split_paths(listing)), []
    for status in fields:
        source = next(fields)
        target = next(fields) if status[0] == "R" else source
        pairs.append(("" if status == "A" else source, "" if status == "D" else target))
    return pairs


def read_versions(repo: Repo, commit: str, paths: Collection[str]) -> dict[str, FileVersion]:
    """Those of `paths` that the commit has."""
    modes = repo.files_at(commit)
    blobs = {path: repo.blob_id(commit, path) or "" for path in paths if modes.get(path) in REGULAR}
    sizes = objects.sizes(repo.root, blobs.values())
    data = repo.read(commit, (p for p, id in blobs.items() if sizes.get(id, 0) <= MAX_FILE_BYTES))
    return {p: FileVersion(p, modes[p], data.get(p)) for p in paths if p in modes}


def join_replacements(items: Sequence[T], paths: Callable[[T], Iterable[str]]) -> list[list[T]]:
    """Group a file's change with those in the folder that replaces it, or that it replaces."""
    owners = {path: n for n, item in enumerate(items) for path in paths(item)}
    groups = {n: {n} for n in range(len(items))}
    for path, n in owners.items():
        for parent in map(str, PurePosixPath(path).parents):
            if parent in owners:
                joined = groups[n] | groups[owners[parent]]
                groups |= dict.fromkeys(joined, joined)
    return [[items[m] for m in sorted(group)] for n, group in groups.items() if n == min(group)]


def merge_base(repo: Repo, commit: str, *others: str, names: str) -> str:
    """The newest commit that `commit` shares with any of `others`. `names` is for the error."""
    if found := ask_git(repo.root, "merge-base", commit, *others):
        return found
    if history.is_shallow(repo.root):
        raise InputError(
            f"this shallow clone lacks the merge base of {names}", "run `git fetch --unshallow`"
        )
    raise InputError(f"{names} share no history", "name a branch that began in this project")


def default_merge_base(repo: Repo, name: str = "HEAD") -> str:
    """Where a revision left the default branch, here or on a remote, whichever is later.

    For the default branch itself that is the last commit that was pushed, if it has a remote.
    """
    commit, default = repo.commit_id(name), repo.default_branch
    tips = [ref for ref in refs.branches(repo.root) if ref.branch == default]
    if not tips:
        fetch = "`git remote set-branches origin '*'`, then `git fetch"
        deepen = " --unshallow" if history.is_shallow(repo.root) else ""
        raise InputError(
            f"this clone has no default branch to compare {name} with",
            f"fetch it ({fetch}{deepen}`), or set default_branch in specs/meta/wfm.yaml",
        )
    if name == default or (name == "HEAD" and repo.on_default_branch):
        tips = [ref for ref in tips if not ref.is_local] or tips
    return merge_base(repo, commit, *(ref.id for ref in tips), names=f"{name} and {default}")
