"""Takes the user's own change as findings, one for each hunk: `--uncommitted`, `--from-branch`.

git has both versions of each file, so a hunk is never searched for. It is stale only if the commit
that it is carried to has changed the same lines.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from wfm.checks import hunks
from wfm.checks.hunks import Run, Text
from wfm.checks.work import nested_warnings, read_work
from wfm.errors import InputError
from wfm.findings.edits import splices
from wfm.findings.edits.positions import to_text
from wfm.findings.edits.quotes import StaleError
from wfm.findings.edits.splices import Splice
from wfm.findings.model import Confidence, Edit, Finding
from wfm.findings.tracker import Status, TrackedFinding
from wfm.git import changes, history
from wfm.git.changes import FileChange, FileVersion
from wfm.git.diff import changed_lines, is_binary
from wfm.git.modes import WithMode, with_mode
from wfm.git.repo import Mode, Repo
from wfm.paths import locate_bank
from wfm.text import short_hash

_CANNOT_CARRY = {
    Mode.SYMLINK: "wfm does not carry a symlink; commit it by hand",
    Mode.SUBMODULE: "wfm does not carry a submodule; commit it by hand",
}
_TOO_LARGE = "it is larger than 64 MiB; commit it by hand, or have git ignore it"


@dataclass(frozen=True)
class OwnChange:
    base: str
    """The commit to build on."""
    ranges: Sequence[tuple[str, str]] = ()
    """Pairs of an old and a new commit, whose differences are the change."""
    warnings: list[str] = field(default_factory=list)


def find(
    repo: Repo, *, uncommitted: bool, from_branch: str | None, reports: Collection[Path]
) -> OwnChange:
    """Resolve the options to commits. The files `reports` are input, and no part of the change."""
    assert repo.head
    base, ranges, warnings = repo.head, list[tuple[str, str]](), list[str]()
    if from_branch is not None:
        tip = repo.commit_id(from_branch)
        if history.is_ancestor(repo.root, tip, repo.head):
            start = base = changes.default_merge_base(repo, from_branch)
        else:
            start = changes.merge_base(repo, tip, repo.head, names=f"{from_branch} and HEAD")
        ranges.append((start, tip))
    if uncommitted:
        work, warnings = _uncommitted_work(repo, reports)
        start = ranges.pop()[0] if ranges and ranges[0][1] == repo.head else repo.head
        ranges.append((start, work))
    differing = [pair for pair in ranges if repo.tree_id(pair[0]) != repo.tree_id(pair[1])]
    if ranges and not differing:
        raise _no_change(from_branch, ranges[0][0], uncommitted, warnings)
    return OwnChange(base, differing, warnings)


def locate(repo: Repo, base: str, old: str, new: str) -> list[TrackedFinding]:
    """The findings that take the commit `old` to `new`, as edits of `base`."""
    if not (repo.resolve(old) and repo.resolve(new)):
        raise InputError("git has pruned the change that was accepted", "run wfm implement again")
    files = changes.changed_files(repo, old, new)
    moved = dict(changes.changed_paths(repo, old, base))
    paths = {moved.get(version.path, version.path) for file in files for version in file.versions}
    now = changes.read_versions(repo, base, paths)
    return _findings(_Target(repo.files_at(base), now, moved), files)


def findings_of(files: Sequence[FileChange]) -> list[TrackedFinding]:
    """The findings that make these changes, as edits of the files' old versions."""
    old = {file.old.path: file.old for file in files if file.old}
    return _findings(_Target({path: each.mode for path, each in old.items()}, old, {}), files)


def _findings(target: "_Target", files: Sequence[FileChange]) -> list[TrackedFinding]:
    groups = changes.join_replacements(files, lambda file: (each.path for each in file.versions))
    return [entry for group in groups for entry in target.findings(group)]


def _uncommitted_work(repo: Repo, reports: Collection[Path]) -> tuple[str, list[str]]:
    """A commit of the work, and warnings about what it lacks."""
    assert repo.head
    work = read_work(repo, repo.head, reports)
    warnings = nested_warnings(work)
    if len(repo.edited(outside=locate_bank(repo).record_folders)) < len(repo.edited()):
        warnings.append("uncommitted edits to wfm's memory bank and records are not on the branch")
    return changes.commit_work(repo, work), warnings


def _no_change(branch: str | None, start: str, uncommitted: bool, notes: list[str]) -> InputError:
    detail = "\n".join(notes) or None
    if branch is None:
        hint = "for work that is committed, pass --from-branch NAME"
        return InputError("there is no uncommitted change", hint, detail=detail)
    problem = f"{branch} changes nothing since its merge base, {start[:12]}"
    if uncommitted:
        return InputError(f"{problem}, nor does the checkout", "name another branch", detail=detail)
    return InputError(problem, "name a branch that is not merged yet, or pass --uncommitted")


class _Part(NamedTuple):
    """What becomes one finding."""

    path: str
    title: str
    identity: object
    """What its id is derived from. Edits elsewhere in the file do not change that."""
    splices: Sequence[Splice] = ()
    status: Status | None = None
    reason: str | None = None
    lines: range | None = None
    """Its lines in the user's version of the file."""

    def tracked(self) -> TrackedFinding:
        lines = self.lines
        texts = ((s.path, b"" if is_binary(s.new or b"") else s.new or b"") for s in self.splices)
        finding = Finding(
            id=f"hunk-{short_hash(ascii((self.path, self.identity)), 6)}",
            source_workflow="change",
            file_path=self.path,
            line_start=None if lines is None else lines.start + 1,
            line_end=None if lines is None else max(lines.stop, lines.start + 1),
            category="change",
            confidence=Confidence.HIGH,
            title=self.title,
            edits=tuple(Edit(path, to_text(text)) for path, text in texts),
            is_hunk=True,
            is_own=True,
        )
        if self.status is None and not self.splices:
            return TrackedFinding(finding, (), Status.SKIPPED, "the base has this change already")
        ordered = splices.consolidate(self.splices)
        return TrackedFinding(finding, ordered, self.status, self.reason)


class _Target:
    """The commit that the change is applied to, which may have moved on from the change's start."""

    def __init__(
        self, modes: Mapping[str, Mode], now: Mapping[str, FileVersion], moved: Mapping[str, str]
    ) -> None:
        """`now` are its versions of the changed files, and `moved` its paths for those."""
        self._modes, self._now, self._moved = modes, now, moved
        self._folders = {str(up) for path in self._modes for up in PurePosixPath(path).parents}

    def findings(self, group: Sequence[FileChange]) -> Iterator[TrackedFinding]:
        file, title = group[0], _title(group)
        versions = [version for each in group for version in each.versions]
        whole = _Part(file.path, title, (title, [version.data for version in versions]))
        if unread := next((version for version in versions if version.data is None), None):
            reason = _CANNOT_CARRY.get(unread.mode, _TOO_LARGE)
            yield whole._replace(status=Status.MANUAL, reason=reason).tracked()
            return
        try:
            if len(group) == 1 and file.old and file.new and file.old.path == file.new.path:
                parts = list(self._edited(file.old, file.new, whole))
            else:
                made = [splice for each in group for splice in self._whole_file(each)]
                self._require_room(made)
                parts = [whole._replace(splices=made)]
        except StaleError as error:
            parts = [whole._replace(status=Status.STALE, reason=str(error))]
        yield from (part.tracked() for part in parts)

    def _edited(self, old: FileVersion, new: FileVersion, whole: _Part) -> Iterator[_Part]:
        now = self._current(old)
        before, after = _text(old), _text(new)
        carrier = _Carrier(before, after, _text(now))
        if old.mode is not new.mode:
            title = f"make {new.path} {'' if new.mode is Mode.EXECUTABLE else 'not '}executable"
            chmod = [Splice(now.path, 0, 0, WithMode(b"", new.mode))]
            yield _Part(now.path, title, new.mode.value, chmod if now.mode is old.mode else [])
        elif old.data == new.data:
            reason = "it differs only in how git stores it, as after `git add --renormalize`"
            yield whole._replace(status=Status.MANUAL, reason=reason)
        for hunk in hunks.split(before, after):
            part = whole
            if not (is_binary(before.data) or is_binary(after.data)):
                lines = range(hunk.runs[0].new.start, hunk.runs[-1].new.stop)
                where = f" in {hunk.symbol}" if hunk.symbol else ""
                identity = hunk.symbol, [(before[run.old], after[run.new]) for run in hunk.runs]
                part = _Part(
                    now.path, f"{new.path}:{lines.start + 1}{where}", identity, lines=lines
                )
            try:
                yield part._replace(splices=carrier.splices(hunk.runs))
            except StaleError as error:
                yield part._replace(status=Status.STALE, reason=str(error))

    def _whole_file(self, file: FileChange) -> Iterator[Splice]:
        """Create, delete or rename a file. A renamed file's edits go with it."""
        old, new = file
        if new and (there := self._now.get(new.path)):
            if there != new or (old and old.path in self._modes):
                raise StaleError(f"the base has another {new.path}")
            return
        if old and not (new or self._moved.get(old.path, old.path)):
            return
        if old:
            now = self._current(old)
            if new:
                before, after, current = _text(old), _text(new), _text(now)
                runs = [run for hunk in hunks.split(before, after) for run in hunk.runs]
                data = splices.apply(now.data, _Carrier(before, after, current).splices(runs))
                new = FileVersion(new.path, now.mode if old.mode is new.mode else new.mode, data)
            if now.path != old.path or not (new or now.data == old.data):
                raise StaleError(f"the base has changed {old.path} too")
            yield Splice(now.path, 0, len(now.data or b""), None)
        if new:
            yield Splice(new.path, 0, 0, with_mode(new.data or b"", new.mode, unless=Mode.FILE))

    def _current(self, old: FileVersion) -> FileVersion:
        now = self._now.get(self._moved.get(old.path, old.path))
        if now is None or now.data is None:
            raise StaleError(f"the base has deleted or replaced {old.path}")
        return now

    def _require_room(self, made: Sequence[Splice]) -> None:
        deleted = {splice.path for splice in made if splice.new is None}
        for path in {splice.path for splice in made} - deleted:
            others = set(map(str, PurePosixPath(path).parents)) & self._modes.keys()
            if path in self._folders:
                others |= {name for name in self._modes if name.startswith(f"{path}/")}
            if others - deleted:
                raise StaleError(f"{min(others - deleted)} is in the way of {path}")


class _Carrier:
    """Turns runs of changed lines into splices of a third version of the file."""

    def __init__(self, old: Text, new: Text, current: Text) -> None:
        self._new, self._current = new, current
        self._others = [Run(*lines) for lines in changed_lines(old.data, current.data)]
        if self._others and (is_binary(old.data) or is_binary(new.data)):
            self._others = [Run(old.lines, current.lines)]

    def splices(self, runs: Sequence[Run]) -> list[Splice]:
        """Raises `StaleError` where git's merge would conflict: at the same or adjacent lines."""
        return [splice for run in runs if (splice := self._carried(run))]

    def _carried(self, run: Run) -> Splice | None:
        shift, text = 0, self._new[run.new]
        for other in self._others:
            if other.old.start > run.old.stop:
                break
            if other.old.stop >= run.old.start:
                is_same_place = (other.old.start, other.old.stop) == (run.old.start, run.old.stop)
                if is_same_place and self._current[other.new] == text:
                    return None
                raise StaleError("it conflicts with a change that the base has at these lines")
            shift = other.new.stop - other.old.stop
        lines = range(run.old.start + shift, run.old.stop + shift)
        return Splice(self._current.path, *self._current.span(lines), text)


def _text(version: FileVersion) -> Text:
    return Text(version.path, version.data or b"")


def _title(group: Sequence[FileChange]) -> str:
    if len(group) > 1:
        top = min((version.path for file in group for version in file.versions), key=len)
        was_file = any(file.old and file.old.path == top for file in group)
        old_kind, new_kind = ("file", "folder") if was_file else ("folder", "file")
        return f"replace the {old_kind} {top} with a {new_kind}"
    old, new = file = group[0]
    if old and new and old.path != new.path:
        return f"rename {old.path} to {new.path}{'' if old.data == new.data else ', and edit it'}"
    return f"{'change' if old and new else 'add' if new else 'delete'} {file.path}"
