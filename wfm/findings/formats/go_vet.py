"""`go vet -json` and `go fix -json`: an object for each package, with a list for each analyzer."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from wfm.findings.edits.positions import BYTES, Lines, Offsets
from wfm.findings.formats.base import any_has, as_lines, convert_each, first_of, without_repeats
from wfm.findings.model import Edit, Finding, Malformed, Notice, Unread

PACKAGE_LINES = re.compile(r"^(?:# \S+(?: \[\S+\])?\r?\n){1,2}(?=\{\}?\r?$)", re.MULTILINE)
"""What Go before 1.26 prints above each object."""
_POSITION = re.compile(r"(.+?):(\d+)(?::(\d+))?")


class _Edit(BaseModel):
    filename: str
    start: int
    end: int
    new: str

    def edit(self) -> Edit:
        span = Offsets(BYTES, self.start, self.end)
        return Edit(self.filename, self.new, span, loses_line_ends=True)


class _Fix(BaseModel):
    message: str = ""
    edits: list[_Edit] | None = None


class _Diagnostic(BaseModel):
    posn: str
    message: str
    suggested_fixes: list[_Fix] | None = None


def recognises(document: Any) -> bool:
    trees = as_lines(document)
    if not (isinstance(trees, list) and trees and all(isinstance(tree, dict) for tree in trees)):
        return False
    if not all(isinstance(package, dict) for tree in trees for package in tree.values()):
        return False
    results = [result for _, _, result in _results(document)]
    return not any(trees) or any(any_has(r, "posn") or _is_failure(r) for r in results)


def read(document: Any) -> Iterator[Finding | Malformed]:
    # A package's test variant repeats its diagnostics.
    yield from without_repeats(e for result in _results(document) for e in _entries(*result))
    if not any(as_lines(document)):
        yield Notice("{}", "taken as a report of `go vet -json` with no finding")


def _results(document: Any) -> Iterator[tuple[str, str, Any]]:
    for tree in as_lines(document):
        for package, analyzers in tree.items():
            yield from ((package, analyzer, result) for analyzer, result in analyzers.items())


def _is_failure(result: Any) -> bool:
    return isinstance(result, dict) and result.keys() == {"error"}


def _entries(package: str, analyzer: str, result: Any) -> Iterator[Finding | Malformed]:
    place = f"{package}, {analyzer}"
    if isinstance(result, list):
        yield from convert_each(result, f"{place}, diagnostic", lambda e: _finding(analyzer, e))
    elif _is_failure(result):
        yield Unread(place, f"the analyzer failed: {result['error']}")
    else:
        yield Malformed(place, "expected a list")


def _finding(analyzer: str, entry: Any) -> Finding:
    found = _Diagnostic.model_validate(entry)
    at = _POSITION.fullmatch(found.posn)
    line, column = (int(at[2]), int(at[3] or 0)) if at else (0, 0)
    fixes = found.suggested_fixes or ()
    return Finding(
        source_workflow="go vet",
        file_path=at[1] if at else None,
        line_start=line or None,
        category=analyzer,
        title=found.message,
        region=Lines(BYTES, line, column, line, column) if column else None,
        **first_of([(fix.message, [edit.edit() for edit in fix.edits or ()]) for fix in fixes]),
    )
