"""The work tree of a headless run: an isolated repository, with one branch to publish.

The branch in the user's repository is authoritative. Each commit reaches it by one ref update that
names the old value, since the user can move the branch or check it out at any time.

The git directory lies beside the tree. The `.git` file that points to it is written last and
deleted first, so a tree that has one is complete.
"""

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from wfm.errors import WfmError
from wfm.files import remove_tree, temporary_directory
from wfm.git import commits, history, objects, refs, rescue, submodules
from wfm.git.command import ask_git, git, join_paths, split_paths, try_git
from wfm.git.commits import squash
from wfm.git.isolated import IsolatedRepository
from wfm.git.origin import ORIGIN_FILE, read_origin, source_of
from wfm.git.repo import Repo
from wfm.git.snapshot import unhide_edits
from wfm.user_dirs import RUN_GIT_DIR


class BranchError(WfmError):
    """A person has moved the branch, checked it out or left it, and wfm does not overrule that."""


@dataclass(frozen=True)
class BranchTree:
    root: Path
    branch: str

    @classmethod
    def at(cls, root: Path) -> Self | None:
        """The run's work tree at `root`, if that is one."""
        origin = read_origin(root)
        return cls(root, origin["branch"]) if origin else None

    @property
    def git_dir(self) -> Path:
        return self.root.parent / RUN_GIT_DIR

    @property
    def source(self) -> Path:
        return source_of(self.root)

    @property
    def isolated(self) -> IsolatedRepository:
        source_dir = Path(read_origin(self.root)["source_dir"])
        return IsolatedRepository(self.source, source_dir, self.root, self.git_dir)

    @property
    def tip(self) -> str:
        return git(self.root, "rev-parse", f"refs/heads/{self.branch}")

    def commits_since(self, commit: str) -> list[str]:
        return history.commits_between(self.root, commit, self._ref)

    def create(self, source: Repo, start: str | None) -> None:
        """Check the branch out. With `start`, create it there first.

        `root` must be absent or empty.
        """
        if start:
            git(source.root, "update-ref", "-m", "wfm", f"refs/heads/{self.branch}", start, "")
        self.root.mkdir(parents=True, exist_ok=True)
        isolated = self._initialise(source)
        isolated.source_git("read-tree", "--reset", "-u", "--no-recurse-submodules", self._ref)
        self.link()
        self._unregister(source.common_dir)

    def link(self) -> None:
        self._replace(self.root / ".git", f"gitdir: {self.git_dir}\n")

    def remove(self) -> None:
        """Delete the tree and its git directory. `save_commits` must come first."""
        (self.root / ".git").unlink(missing_ok=True)
        (self.git_dir / ORIGIN_FILE).unlink(missing_ok=True)
        remove_tree(self.root)
        remove_tree(self.git_dir)

    def convert_if_linked(self, source: Repo) -> bool:
        """Convert an old run's linked work tree to an isolated one. Its files are not touched."""
        registration = next(self._registrations(source.common_dir), None)
        if not registration or not (self.root / ".git").exists():
            return False
        if Repo.discover(self.root).git_dir == registration:
            self._initialise(source)
            shutil.copy2(registration / "index", self.git_dir)
            shutil.copy2(registration / "HEAD", self.git_dir)
            self._copy_submodules(registration)
            self.link()
        remove_tree(registration)
        return True

    def keep_uncommitted(self, paths: Collection[str]) -> None:
        """Have `save_commits` save these files as they are now."""
        if paths:
            git(self.root, "update-ref", "refs/uncommitted", self.temporary_commit(paths))

    def save_commits(
        self, source: Repo, run: str, archive: Path, caches: Collection[str]
    ) -> list[rescue.SavedRefs]:
        """Save the commits that deleting the tree and its git directory would lose."""
        if not (origin := read_origin(self.root)):
            return []  # It was never completed, or is half deleted.
        published = (id for name, id in origin["published"].items() if refs.tip(source.root, name))
        known = [*origin["copied"], *published]
        return rescue.save_all(self.root, self.git_dir, known, source, run, archive, caches)

    def reclaim(self, known: str, *, keep_commits: bool) -> None:
        """Return to the branch after an agent has committed, reset or switched. Files stay."""
        if (self.root / ".git").is_dir():  # The agent ran `git init` in place of this one.
            (modules := self.git_dir / "modules").mkdir(exist_ok=True)
            (self.root / ".git").rename(modules / f"replaced-{os.urandom(4).hex()}")
        self.link()
        # No agent is running now, so a lock is one that its git left when it was ended.
        (self.git_dir / "index.lock").unlink(missing_ok=True)
        head = self._checked_out_tip()
        is_kept = head == known or (
            head and keep_commits and history.is_ancestor(self.root, known, head)
        )
        if not is_kept:
            git(self.root, "update-ref", self._ref, known)
            git(self.root, "symbolic-ref", "HEAD", self._ref)
        git(self.root, "reset", "-q")
        self.stage_submodules()

    def stage_submodules(self) -> None:
        """Unstaged, a new submodule is untracked and `git submodule update` undoes a commit."""
        self._add((), {})

    def untracked(self) -> list[str]:
        """The new files, also in submodules. A nested repository is named once, with a slash."""
        return self._list_untracked()

    def untracked_folders(self) -> list[str]:
        """The outermost folders in which git tracks nothing, ignored or not."""
        listing = git(self.root, "ls-files", "-z", "--others", "--directory")
        return [path for path in split_paths(listing) if path.endswith("/")]

    def unlisted_repositories(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that are staged as repositories but are not in `.gitmodules`."""
        if not (folders := {path for path in paths if (self.root / path).is_dir()}):
            return set()
        return folders.intersection(submodules.gitlinks(self.root)) - {*self._listed_submodules()}

    def ignored(self) -> list[str]:
        """The ignored files, also in submodules. A wholly ignored folder is named once."""
        paths = self._list_untracked("--ignored", "--directory")
        folders = tuple(path for path in paths if path.endswith("/"))
        return [
            path for path in paths if not any(path != f and path.startswith(f) for f in folders)
        ]

    def clear_index_flags(self, paths: Collection[str]) -> None:
        """Clear the flags that would hide edits to these files from `git status` and commits."""
        rows = split_paths(git(self.root, "ls-files", "-vz")) if paths else []
        if marked := {row[2:] for row in rows if row[0] != "H"}.intersection(paths):
            unhide_edits(self.root, marked)

    def restore(self, paths: Collection[str]) -> None:
        """Restore these files from the branch."""
        if not paths:
            return
        self.clear_index_flags(paths)
        committed = objects.files_at(self.root, "HEAD")
        present = committed.keys() & paths
        for path in present.intersection(submodules.checked_out(self.root)):
            git(self.root / path, "checkout", "-qf", "--detach", committed[path])
        for path in sorted(set(paths) - present, reverse=True):
            if not (file := self.root / path).is_dir() or file.is_symlink():
                file.unlink(missing_ok=True)
        git(self.root, "checkout-index", "-fuz", "--stdin", stdin=join_paths(present))

    def temporary_commit(self, paths: Collection[str]) -> str:
        """A commit on HEAD that no ref names, with these files as they are now."""
        with temporary_directory() as scratch:
            env = {"GIT_INDEX_FILE": str(shutil.copy2(self.git_dir / "index", scratch))}
            self._add(paths, env)
            return commits.temporary_commit(
                self.root, git(self.root, "write-tree", env=env), "HEAD"
            )

    def commit(self, paths: Collection[str], message: str) -> str | None:
        """Commit as the user, signed if they sign. Returns the new commit, which is exported.

        No hook runs, since a commit with a test that is meant to fail would pass none.
        """
        self.require_on_branch()
        self._add(paths, {})
        tip, committed = git(self.root, "rev-parse", self._ref, f"{self._ref}^{{tree}}").split()
        if (tree := git(self.root, "write-tree")) == committed:
            return None
        self.export(commits.temporary_commit(self.root, tree, tip))
        commit = commits.commit_tree(self.source, tree, [tip], message)
        git(self.root, "update-ref", "-m", "wfm", self._ref, commit, tip)
        return commit

    def squash(self, base: str, which: Callable[[history.LogEntry], bool], message: str) -> None:
        """Squash the chosen commits since `base`. The next `publish` replaces them."""
        theirs, tip = self.require_publishable(self.branch), self.export(self.tip)
        if (commit := squash(self.source, base, tip, which, message)) != tip:
            origin = read_origin(self.root)
            origin["published"][self.branch] = theirs or tip
            origin["copied"].append(
                tip
            )  # Otherwise `save_commits` would give the old commits a ref.
            self._write_origin(origin | {"squashed": commit})
            git(self.root, "update-ref", "-m", "wfm", self._ref, commit, tip)

    def export(self, commit: str) -> str:
        """Copy the commit's objects to the user's repository, and return its id."""
        if commit != (known := self._published(self.branch)):
            self.isolated.export(commit, known=known or commit)
        return commit

    def save_submodules(self, run: str, archive: Path) -> None:
        """Copy the submodule commits that the branch points at, as this tree lies in a cache."""
        if (self.root / ".gitmodules").exists():
            rescue.save_submodules(
                self.root, self.git_dir, Repo.discover(self.source), run, archive
            )

    def catch_up(self) -> None:
        """Fast-forward to the user's commits on the branch, if the files here allow that."""
        theirs = refs.tip(self.source, self.branch)
        if theirs in (None, self._published(self.branch)) or not self._is_on_branch():
            return
        if history.is_ancestor(self.root, self.tip, theirs or ""):
            try_git(self.root, "merge", "-q", "--ff-only", "--no-autostash", theirs or "")

    def require_on_branch(self) -> None:
        if not self._is_on_branch():
            raise BranchError(
                f"the run's work tree is not on {self.branch}",
                f"switch {self.root} back to it, and `wfm resume`",
            )

    def require_publishable(self, branch: str) -> str | None:
        """Fail if the user has moved the branch or checked it out. Returns their tip of it."""
        source, last = self.source, self._published(branch)
        if where := refs.checked_out_at(source, branch):
            raise BranchError(
                f"{branch} is checked out in {where}, so wfm does not move it",
                f"switch to another branch there, and `wfm resume`; the work is in {self.root}",
            )
        theirs = refs.tip(source, branch)
        if theirs is None or theirs in (last, read_origin(self.root).get("squashed")):
            return theirs
        # wfm was killed before it recorded its update, or the tree has caught up.
        ours = refs.tip(self.root, branch) or ""
        if history.is_ancestor(self.root, theirs, ours) and (
            not last or history.is_ancestor(self.root, last, theirs)
        ):
            return theirs
        raise BranchError(
            f"{branch} was moved while the run had it, so wfm leaves it alone",
            f"`git branch NAME {branch}` keeps that, and `git branch -f {branch} {last or ours}` "
            f"lets `wfm resume` go on; the work is in {self.root}",
        )

    def publish(self, branch: str, *, exported: str | None = None) -> None:
        """Update `branch` in the user's repository, or create it again if it was deleted.

        `exported` is a commit whose objects have just been copied there.
        """
        if not (ours := refs.tip(self.root, branch)):
            return
        if ours != refs.tip(self.source, branch):
            theirs = self.require_publishable(branch)
            if ours != exported:
                self.export(ours)
            git(self.source, "update-ref", "-m", "wfm", f"refs/heads/{branch}", ours, theirs or "")
        if (origin := read_origin(self.root))["published"].get(branch) != ours:
            origin["published"][branch] = ours
            origin.pop("squashed", None)
            self._write_origin(origin)

    def withdraw(self, branch: str) -> None:
        """Delete a branch that was published, unless the user has moved it or checked it out."""
        if last := self._published(branch):
            Repo.discover(self.source).drop_branch(branch, last)

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def _published(self, branch: str) -> str | None:
        published: dict[str, str] = read_origin(self.root)["published"]
        return published.get(branch)

    def _list_untracked(self, *options: str) -> list[str]:
        listing = ("ls-files", "-z", "--others", "--exclude-standard", *options)
        return [
            f"{prefix}{path}"
            for prefix in ("", *(f"{name}/" for name in submodules.checked_out(self.root)))
            for path in split_paths(git(self.root / prefix, *listing))
        ]

    def _add(self, paths: Collection[str], env: dict[str, str]) -> None:
        """Stage these files and every submodule, which a setting can hide from `git status`."""
        moved = (path for path in self._listed_submodules() if self._has_commit(path))
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        if listing := join_paths([*paths, *moved]):
            git(self.root, *update, stdin=listing, env=env)

    def _listed_submodules(self) -> list[str]:
        if not (self.root / ".gitmodules").is_file():
            return []
        listing = ("config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
        return [row.partition("\n")[2] for row in split_paths(ask_git(self.root, *listing) or "")]

    def _has_commit(self, path: str) -> bool:
        folder = self.root / path
        is_inside = folder.resolve() == folder and self.root in folder.parents
        return is_inside and (folder / ".git").exists() and bool(objects.commit_id(folder, "HEAD"))

    def _checked_out_tip(self) -> str | None:
        """The commit at HEAD, if that is on the branch."""
        head = ask_git(self.root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        commit, _, ref = (head or "").partition("\n")
        return commit if ref == self._ref else None

    def _is_on_branch(self) -> bool:
        return refs.head_ref(self.root) == self._ref

    def _initialise(self, source: Repo) -> IsolatedRepository:
        remove_tree(self.git_dir)
        tip = git(source.root, "rev-parse", self._ref)
        isolated = IsolatedRepository(source.root, source.common_dir, self.root, self.git_dir)
        isolated.initialise(tip)
        (self.git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {self._ref}\n"))
        copied = {ref.id for ref in refs.list_refs(source.root)} - {tip}
        self._write_origin(
            {
                "name": self.root.name,
                "branch": self.branch,
                "source": str(source.root),
                "source_dir": str(source.common_dir),
                "copied": sorted({*copied, source.head or tip}),
                "published": {self.branch: tip},
            }
        )
        return isolated

    def _write_origin(self, origin: dict[str, Any]) -> None:
        self._replace(self.git_dir / ORIGIN_FILE, json.dumps(origin))

    def _replace(self, file: Path, text: str) -> None:
        (partial := self.git_dir / "wfm-partial").write_bytes(os.fsencode(text))
        partial.replace(file)

    def _copy_submodules(self, registration: Path) -> None:
        """Copy a linked work tree's submodules, which git keeps in the user's repository."""
        if (modules := registration / "modules").is_dir():
            shutil.copytree(modules, self.git_dir / "modules", symlinks=True)
        for module in submodules.git_dirs(modules):
            copy = self.git_dir / module.relative_to(registration)
            where = ask_git(self.root, "config", "-f", str(module / "config"), "core.worktree")
            if where and ((root := (module / where).resolve()) / ".git").is_file():
                git(
                    self.root.parent,
                    "config",
                    "-f",
                    str(copy / "config"),
                    "core.worktree",
                    str(root),
                )
                self._replace(root / ".git", f"gitdir: {copy}\n")

    def _registrations(self, common_dir: Path) -> Iterator[Path]:
        """Where the user's repository lists this folder as a linked work tree."""
        for file in common_dir.glob("worktrees/*/gitdir"):
            if (
                file.parent / os.fsdecode(file.read_bytes().strip())
            ).resolve() == self.root / ".git":
                yield file.parent

    def _unregister(self, common_dir: Path) -> None:
        """Unregister a linked tree that was deleted, keeping its submodules' commits."""
        for registration in list(self._registrations(common_dir)):
            if (modules := registration / "modules").is_dir():
                shutil.copytree(modules, self.git_dir / "modules/deleted-tree", symlinks=True)
            remove_tree(registration)
