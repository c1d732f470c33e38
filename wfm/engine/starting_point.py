"""The files as a run found them, and its own change to those.

A run may begin on uncommitted work, such as an earlier run's, and may take in other people's
commits. Neither is its change. git has no copy of uncommitted files, so the run keeps one.
"""

from collections.abc import Collection, Mapping

from wfm.checks.test_files import bears_on_tests
from wfm.engine.state.model import RunState
from wfm.engine.workflow_run import WorkflowRun
from wfm.files import remove_tree, write_disposable
from wfm.git import changes
from wfm.git.changes import FileChange, FileVersion, Work
from wfm.git.modes import REGULAR, with_mode
from wfm.git.repo import Mode
from wfm.git.snapshot import GONE
from wfm.git.worktree import Overlay
from wfm.languages import is_code
from wfm.paths import LOCAL
from wfm.readers import is_readable

_FOLDER = f"{LOCAL}/start"
_MAX_COPY, _MAX_COPIES = 2**20, 64 * 2**20


def save(run: WorkflowRun) -> None:
    """Copy the uncommitted files, the smallest first. Call it once their tree is recorded.

    Of the user's untracked files it copies only code and tests, as the others may be secret.
    """
    state, entries = run.state, run.state.trees[run.state.tree].files
    private = (path for path in state.private_files if not (is_code(path) or bears_on_tests(path)))
    wanted = entries.keys() - set(private)
    files = {path: run.root / path for path in wanted if _is_file(entries[path])}
    sizes = {path: file.stat().st_size for path, file in files.items() if is_readable(file)}
    room = _MAX_COPIES
    for path in sorted(sizes, key=sizes.__getitem__):
        if sizes[path] > _MAX_COPY or (room := room - sizes[path]) < 0:
            return
        if not (copy := run.folder / _copy_name(entries[path])).exists():
            write_disposable(copy, files[path].read_bytes())


def discard(run: WorkflowRun) -> None:
    remove_tree(run.folder / _FOLDER)


def original(run: WorkflowRun, path: str) -> bytes | None:
    """A file that was uncommitted when the run began, as it was then. `None` without a copy."""
    found = _versions_at_start(run, {path})
    return (version.data if (version := found[path]) else b"") if found else None


def files_at_start(run: WorkflowRun) -> Overlay:
    """What the run found, where that differs from its base commit.

    A file that the run has changed, and of which there is no copy here, is as the base has it.
    """
    return _as_overlay(_versions_at_start(run))


def files_at(run: WorkflowRun, tree: str) -> Overlay:
    """Like `files_at_start`, for any tree on which `save` was called, and for the current one."""
    return _as_overlay(_versions(run, run.state.trees[tree].files))


def read_at(run: WorkflowRun, tree: str | None, paths: Collection[str]) -> dict[str, bytes | None]:
    """The content of files in such a tree, or in the base commit if `tree` is `None`."""
    entries, base = run.state.trees[tree].files if tree else {}, run.state.config.base
    found = _versions(run, entries, set(paths))
    if base and (committed := set(paths) - found.keys()):
        found |= changes.read_versions(run.checkout, base, committed)
    return {path: version.data if (version := found.get(path)) else None for path in paths}


def own_change(run: WorkflowRun) -> list[FileChange]:
    """The files that the run has changed, as it found them and as they are now."""
    state, repo, base = run.state, run.checkout, run.state.config.base
    entries, changed = state.trees[state.tree].files, state.changed
    earlier = _versions_at_start(run, set(changed))
    now = {
        path: changes.version_on_disk(repo, path, entries[path])
        for path in changed
        if entries.get(path) and (path in earlier or not base)
    }
    if not base:
        return [FileChange(earlier.get(path), now.get(path)) for path in changed]
    now |= changes.read_versions(repo, base, earlier.keys() - entries.keys())
    fresh = {path: entries[path] for path in changed if path in entries and path not in earlier}
    found = changes.work_files(repo, base, Work(state.tree, fresh, []))
    found += (FileChange(old, now.get(path)) for path, old in earlier.items())
    return sorted((file for file in found if file.versions), key=lambda file: file.path)


def _versions_at_start(
    run: WorkflowRun, only: set[str] | None = None
) -> dict[str, FileVersion | None]:
    return _versions(run, _entries_at_start(run.state), only)


def _as_overlay(versions: Mapping[str, FileVersion | None]) -> Overlay:
    return {
        path: each and with_mode(each.data or b"", each.mode) for path, each in versions.items()
    }


def _versions(
    run: WorkflowRun, entries: Mapping[str, str], only: set[str] | None = None
) -> dict[str, FileVersion | None]:
    """`None` stands for a file that was deleted."""
    found: dict[str, FileVersion | None] = {}
    for path, entry in entries.items():
        if only is not None and path not in only:
            continue
        if entry == GONE:
            found[path] = None
        elif _is_file(entry) and (data := _read(run, path, entry)) is not None:
            found[path] = FileVersion(path, Mode(entry[:6]), data)
    return found


def _entries_at_start(state: RunState) -> Mapping[str, str]:
    return {**state.trees[state.first_tree].files, **state.upstream_files}


def _read(run: WorkflowRun, path: str, entry: str) -> bytes | None:
    if (copy := run.folder / _copy_name(entry)).is_file():
        return copy.read_bytes()
    if entry == run.state.trees[run.state.tree].files.get(path) and is_readable(run.root / path):
        return changes.version_on_disk(run.checkout, path, entry).data
    return run.checkout.read_blob(entry.partition(":")[2], path)


def _is_file(entry: str) -> bool:
    return entry[:6] in REGULAR


def _copy_name(entry: str) -> str:
    """The entry may come from another clone's log, so only its hex digits make the name."""
    return f"{_FOLDER}/{''.join(c for c in entry[7:] if c in '0123456789abcdef')[:20]}"
