"""Establishes which bytes a scanner saw, since its positions mean nothing in any others."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from wfm.findings.contents import Contents
from wfm.findings.editing.quotes import StaleError
from wfm.findings.locating.paths import Target
from wfm.findings.model import Finding
from wfm.git import changes
from wfm.git.diff import blob_hash
from wfm.store import inputs
from wfm.wording import with_lf

_SAY_WHEN = "scan again, or name the commit that was scanned with --found-at"


class Provenance:
    def __init__(self, contents: Contents, written_ns: int | None, found_at: str | None) -> None:
        """`written_ns` is the report's age, or `None` if wfm has just scanned `contents` itself."""
        self._contents = contents
        self._repo = contents.repo
        self._written_ns = written_ns
        self._found_at = found_at
        self._versions: dict[str, Contents | None] = {}
        self._wanted: list[str] = []
        self._in_checkout = functools.cache(self._from_checkout)
        self._with_hash = functools.cache(self._from_hash)

    def prefetch(self, paths: Iterable[str]) -> None:
        self._wanted = list(paths)
        self._contents.prefetch(self._wanted)

    def scanned(self, finding: Finding, target: Target, *, is_own_file: bool) -> bytes:
        """`is_own_file` tells the finding's file from others that its fix touches."""
        if self._written_ns is None:
            return self._contents[target.path] or b""
        if is_own_file and finding.scanned_text is not None:
            return finding.scanned_text
        recorded = finding.file_hash_at_discovery if is_own_file else None
        if recorded and (data := self._with_hash(target.path, recorded)) is not None:
            return data
        if revision := self._found_at or finding.scanned_revision:
            return self._from_revision(revision, target)
        if recorded or target.edited_since_rename:
            raise StaleError(f"{target.path} has changed since the scan; {_SAY_WHEN}")
        if isinstance(found := self._in_checkout(target.path), str):
            raise StaleError(found)
        return found

    def _from_hash(self, path: str, recorded: str) -> bytes | None:
        wanted = recorded.rpartition(":")[2].strip().lower()
        working = self._repo.root / path
        for data in (
            self._contents[path],
            inputs.take_file(working, inputs.MAX_BYTES) if working.is_file() else None,
        ):
            if data is not None and wanted in (hashlib.sha256(data).hexdigest(), blob_hash(data)):
                return data
        return None

    def _from_revision(self, revision: str, target: Target) -> bytes:
        if revision not in self._versions:
            commit = self._repo.resolve(revision)
            self._versions[revision] = fresh = Contents(self._repo, commit) if commit else None
            if fresh:
                fresh.prefetch(self._wanted)
        if (version := self._versions[revision]) is None:
            raise StaleError(f"it was found at {revision}, which this clone lacks; fetch it")
        if (data := version[target.reported_as]) is None:
            raise StaleError(f"{target.reported_as} is not in {revision[:12]}")
        return data

    def _from_checkout(self, path: str) -> bytes | str:
        """The checkout's file, or the reason why it cannot be taken for what was scanned."""
        committed, file = self._contents[path] or b"", self._repo.root / path
        if not file.is_file():
            return committed
        working = inputs.take_file(file, 2 * len(committed))  # CRLF can at most double it.
        if with_lf(working) != with_lf(committed):
            return (
                f"{path} has uncommitted edits; commit them and scan again, "
                "or pass --found-at HEAD if the scan came before them"
            )
        if self._is_newer(file) and not self._merely_checked_out(path):
            return f"{path} was written after the report; {_SAY_WHEN}"
        return working

    def _merely_checked_out(self, path: str) -> bool:
        """A fresh clone's files are newer than a report from CI, so there history must tell."""
        return self._edited_upstream is not None and path not in self._edited_upstream

    @functools.cached_property
    def _edited_upstream(self) -> set[str] | None:
        written = self._written_ns or 0
        if self._repo.made_at_ns() <= written:
            return None
        return changes.edited_since(self._repo.root, self._contents.base, written // 10**9)

    def _is_newer(self, file: Path) -> bool:
        return file.stat().st_mtime_ns > (self._written_ns or 0)
