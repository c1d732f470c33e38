"""Establishes which bytes a scanner saw, since its positions are valid only for those.

A report that does not say is compared with every version of the file that git or the checkout
has, and those that fit best remain. A timestamp can count against a version, but never for it:
a report that was piped, copied or checked out looks new.
"""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from wfm import readers
from wfm.findings.contents import Contents
from wfm.findings.edits.quotes import StaleError
from wfm.findings.locate.expectations import FindingExpectations, FitLevel
from wfm.findings.locate.fit import Alignment, Fit, measure
from wfm.findings.locate.paths import ReportedFile
from wfm.findings.model import Edit, Finding
from wfm.findings.sources import ParsedReport
from wfm.git.objects import blob_hash, hash_name
from wfm.git.renames import FileHistory, follow_renames
from wfm.text import with_lf

NAME_THE_COMMIT = "use --scan, or name the commit that was scanned with --found-at"


class _Version(NamedTuple):
    data: bytes
    commits: int
    """The commits of the `FileHistory` that hold this version. It is 0 for an uncommitted one."""


class _Candidate(NamedTuple):
    version: _Version
    fit: Fit


class _Findings:
    """A report's findings in one file."""

    def __init__(self, findings: Sequence[Finding], path: str) -> None:
        self.findings = sorted(findings, key=lambda finding: finding.line_start or 0)
        self.expects = [FindingExpectations(finding, path) for finding in self.findings]
        self.numbers = {id(finding): number for number, finding in enumerate(self.findings)}
        self.edits = [edit for expects in self.expects for edit in expects.edits]


class ScannedVersions:
    def __init__(self, contents: Contents, report: ParsedReport, found_at: str | None) -> None:
        self._contents = contents
        self._repo = contents.repo
        self._written_ns, self._from_scan = report.written_ns, report.from_scan
        self._found_at = found_at
        self._by_path: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in report.findings:
            for path in {*finding.paths, finding.file_path or ""}:
                self._by_path[path].append(finding)
        self._targets: Mapping[str, ReportedFile] = {}
        self._revisions: dict[str, Contents | None] = {}
        self._about: Callable[[str], _Findings] = functools.cache(
            lambda reported: _Findings(self._by_path[reported], reported)
        )
        self._with_hash = functools.cache(self._from_hash)
        self._with_id = functools.cache(self._repo.read_blob)
        self._is_as_quoted = functools.cache(self._quotes_are_in_place)
        self._is_newer = functools.cache(self._was_written_after_the_report)
        self._alignments = functools.lru_cache(maxsize=4)(self._align)
        self.uncommitted = functools.cache(self._uncommitted)

    def prefetch(self, targets: Mapping[str, ReportedFile]) -> None:
        """`targets` are the files that the report edits, by its names for them."""
        self._targets = targets
        self._contents.prefetch(target.path for target in targets.values())

    def stated(self, finding: Finding, edit: Edit, target: ReportedFile) -> bytes | None:
        """The scanned bytes, if wfm, the report or the user says which they are."""
        if self._from_scan:
            return self._contents[target.path] or b""
        is_own_file = edit.path == finding.file_path
        if is_own_file and finding.scanned_text is not None:
            return finding.scanned_text
        recorded = finding.file_hash_at_discovery if is_own_file else None
        if recorded and (data := self._with_hash(target, recorded)) is not None:
            return data
        if revision := self._found_at or finding.scanned_revision:
            return self._from_revision(revision, target)
        if edit.blob and (data := self._from_blob(edit.blob, target)) is not None:
            return data
        if recorded or edit.blob:
            raise StaleError(
                f"no version of {target.path} has the hash that the report gives; {NAME_THE_COMMIT}"
            )
        return None

    def candidates(self, reported: str) -> list[bytes]:
        """The versions of a file that the report fits best."""
        if self._is_as_quoted(reported):
            return [self._contents[self._targets[reported].path] or b""]
        return [candidate.version.data for candidate in self._candidates[reported]]

    def require_fit(self, finding: Finding, reported: str) -> None:
        """Raise `StaleError` unless the finding fits one of the best versions well enough."""
        if self._is_as_quoted(reported):
            return
        path, number = self._targets[reported].path, self._about(reported).numbers[id(finding)]
        levels = [found.fit.level_around(number) for found in self._candidates[reported]]
        if levels.count(FitLevel.DOUBTFUL) == len(levels):
            raise StaleError(
                f"the report fits no version of {path} that git has; {NAME_THE_COMMIT}"
            )
        if FitLevel.CONFIRMED not in levels and self._is_newer(path):
            raise StaleError(f"{path} was written after the report; {NAME_THE_COMMIT}")
        if not any(alignment.is_aligned(number) for alignment in self._alignments(reported)):
            raise StaleError(
                f"the report does not show that it is of this version of {path}, "
                f"and not of one in which the code is a few lines off; {NAME_THE_COMMIT}"
            )

    def favours(self, reported: str, path: str, other: str) -> bool:
        """Whether the findings fit `path`, and fit no version of `other` as well."""
        expects = self._about(reported).expects
        rename = path not in self._contents and follow_renames(
            self._repo, self._contents.base, path
        )
        fit = measure(expects, self._contents[rename.path if rename else path] or b"")
        if not (fit and fit.is_confirmed):
            return False

        def is_worse(data: bytes | None) -> bool:
            rival = None if data is None else measure(expects, data, fit)
            return rival is None or fit.beats(rival)

        if not is_worse(self._contents[other]):
            return False
        versions = self._versions(ReportedFile(other, other), self._whole_history)
        return all(is_worse(version.data) for version in versions)

    def _align(self, reported: str) -> list[Alignment]:
        expects = self._about(reported).expects
        return [Alignment(expects, found.fit) for found in self._candidates[reported]]

    def _quotes_are_in_place(self, reported: str) -> bool:
        about, target = self._about(reported), self._targets[reported]
        if not all(edit.quote for edit in about.edits):
            return False
        quoting = [expects for expects in about.expects if expects.edits]
        fit = measure(quoting, self._contents[target.path] or b"")
        return fit is not None and not fit.doubts

    @functools.cached_property
    def _history(self) -> FileHistory:
        paths = {target.reported_as for target in self._targets.values()}
        return FileHistory(self._repo, self._contents.base, paths)

    @functools.cached_property
    def _whole_history(self) -> FileHistory:
        return FileHistory(self._repo, self._contents.base)

    @functools.cached_property
    def _candidates(self) -> dict[str, list[_Candidate]]:
        names = sorted(self._targets, key=lambda name: self._targets[name].reported_as)
        best = {name: self._best(name) for name in names if not self._is_as_quoted(name)}
        # One scan saw one commit, so a recently changed file rules out old versions of the others.
        commits = -1
        for found in best.values():
            if any(c.fit.is_confirmed for c in found) and all(c.version.commits for c in found):
                commits &= functools.reduce(int.__or__, (c.version.commits for c in found))
        if commits <= 0:
            return best
        commits = self._history.leading_up_to(commits)
        return {name: _held_by(commits, found) for name, found in best.items()}

    def _best(self, reported: str) -> list[_Candidate]:
        expects, best = self._about(reported).expects, list[_Candidate]()
        for version in self._versions(self._targets[reported], self._history):
            fit = measure(expects, version.data, best[0].fit if best else None)
            if fit and not any(other.fit.beats(fit) for other in best):
                best = [other for other in best if not fit.beats(other.fit)]
                best.append(_Candidate(version, fit))
        return best

    def _versions(self, target: ReportedFile, history: FileHistory) -> Iterator[_Version]:
        blobs, committed = history.versions(target.reported_as), self._contents[target.path] or b""
        own = self._repo.blob_id(self._contents.base, target.reported_as)
        working = self._working(target.path)
        is_clean = working is not None and with_lf(working) == with_lf(committed)
        current = working if working is not None and is_clean else committed
        if own:
            yield _Version(current, blobs.pop(own, 0))
            if working is not None and not is_clean:
                yield _Version(working, 0)
        is_converted = b"\r\n" in current and b"\r\n" not in ((own and history.read(own)) or b"")
        for blob, commits in blobs.items():
            if (data := history.read(blob)) is not None:
                as_checked_out = with_lf(data).replace(b"\n", b"\r\n") if is_converted else data
                yield _Version(as_checked_out, commits)

    def _working(self, path: str) -> bytes | None:
        file = self._repo.root / path
        return readers.read_file_prefix(file, readers.MAX_BYTES) if file.is_file() else None

    def _uncommitted(self, path: str) -> bytes | None:
        """The checkout's file, if it has uncommitted edits."""
        working, committed = self._working(path), self._contents.original(path) or b""
        return None if working is None or with_lf(working) == with_lf(committed) else working

    def _from_hash(self, target: ReportedFile, recorded: str) -> bytes | None:
        wanted = recorded.rpartition(":")[2].strip().lower()

        def has_it(data: bytes) -> bool:
            return wanted in (hashlib.sha256(data).hexdigest(), blob_hash(data, hash_name(wanted)))

        if has_it(current := self._contents[target.path] or b""):
            return current
        return next(filter(has_it, (v.data for v in self._versions(target, self._history))), None)

    def _from_blob(self, abbreviated: str, target: ReportedFile) -> bytes | None:
        if (self._repo.blob_id(self._contents.base, target.path) or "").startswith(abbreviated):
            return self._contents.original(target.path)
        blobs = self._history.versions(target.reported_as)
        blob = next((blob for blob in blobs if blob.startswith(abbreviated)), None)
        return self._with_id(blob, target.path) if blob else None

    def _from_revision(self, revision: str, target: ReportedFile) -> bytes:
        if revision not in self._revisions:
            commit = self._repo.resolve(revision)
            self._revisions[revision] = fresh = Contents(self._repo, commit) if commit else None
            if fresh:
                fresh.prefetch(target.reported_as for target in self._targets.values())
        if (version := self._revisions[revision]) is None:
            raise StaleError(f"it was found at {revision}, which this clone lacks; fetch it")
        if (data := version[target.reported_as]) is None:
            raise StaleError(f"{target.reported_as} is not in {revision[:12]}")
        return data

    def _was_written_after_the_report(self, path: str) -> bool:
        """Whether the file is newer than the report.

        In a fresh clone all are, so that is ignored.
        """
        file, written = self._repo.root / path, self._written_ns
        if written is None or not file.is_file():
            return False
        return self._repo.created_at_ns <= written < file.stat().st_mtime_ns


def _held_by(commits: int, found: Collection[_Candidate]) -> list[_Candidate]:
    return [c for c in found if c.version.commits & commits or not c.version.commits]
