"""Reads a patch that an agent gives in words: a unified diff, or old and new text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from wfm.findings.contents import Contents
from wfm.findings.editing.positions import Quote
from wfm.findings.editing.quotes import StaleError
from wfm.findings.formats import diff
from wfm.findings.locating.locate import Locator
from wfm.findings.locating.paths import RefusedError
from wfm.findings.model import Edit, FileEdit, Finding
from wfm.findings.sources import Batch
from wfm.findings.writing.drafts import Draft

Edits = Sequence[Edit | FileEdit]

_FENCED = re.compile(r"^(`{3,})[\w-]*[ \t]*\n(.*?)(?:^\1[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
_HUNK = re.compile(
    r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n((?:(?!--- .*\n\+\+\+ )\n*[-+ \\].*\n)*)",
    re.MULTILINE,
)
_BULLETS = re.compile(r"(?<!\n)\n\n+- \S")


def edits_in(reply: str) -> Edits:
    """Of the diff in `reply`, if it has one. Raises `RefusedError`."""
    text = reply.replace("\r\n", "\n") + "\n"
    blocks = [block for _, block in _FENCED.findall(text) if diff.recognises(block)]
    if not diff.recognises(text := "".join(blocks) or text):
        return ()
    try:
        return diff.edits_of(_HUNK.sub(_recounted, text))
    except ValueError as error:
        raise RefusedError(str(error)) from None


def edits_from(rows: Sequence[Mapping[str, Any]], finding: Finding) -> Edits:
    """Each row has `file`, `old` and `new`. Raises `RefusedError`."""
    edits: list[Edit | FileEdit] = []
    for number, row in enumerate(rows, 1):
        path, old, new = row.get("file"), row.get("old") or "", row.get("new")
        is_text = isinstance(path, str) and isinstance(old, str) and isinstance(new, str)
        if not is_text or row.keys() - {"file", "old", "new"}:
            raise RefusedError(f'edit {number} must have just "file", "old" and "new", as text')
        line = finding.line_start if path == finding.file_path else None
        quote = Quote(old, line=line, last_line=finding.line_end if line else None)
        path, new = str(path), str(new)
        edits.append(Edit(path, new, quote=quote) if old else FileEdit(path, None, new))
    return edits


def located(edits: Edits, *versions: Contents) -> Draft:
    """In the first of `versions` that has the quoted code. Raises `RefusedError`."""
    problems = []
    for contents in versions:
        for attempt in (edits, [_anywhere(edit) for edit in edits]):
            patch, root = Finding(title="", edits=tuple(attempt)), contents.repo.root
            locator = Locator(contents, Batch([patch], [], None), root=root, cwd=root)
            try:
                return Draft(contents, locator.splices(patch))
            except StaleError as error:
                problems.append(error)
    raise RefusedError(f"its patch does not apply: {problems[0]}")


def _recounted(hunk: re.Match[str]) -> str:
    """Models miscount a hunk's lines, and drop the space from an empty one."""
    body, claimed = hunk[5], (int(hunk[2] or 1), int(hunk[4] or 1))
    # A list of remarks after a complete hunk is not more lines to remove.
    before_lists = (body[: found.start() + 1] for found in _BULLETS.finditer(body))
    body = next((part for part in before_lists if _counts(part) == claimed), body)
    old, new = _counts(body)
    return "\n".join([f"@@ -{hunk[1]},{old} +{hunk[3]},{new} @@", *_lines(body), ""])


def _lines(body: str) -> list[str]:
    return [line or " " for line in body.split("\n")[:-1]]


def _counts(body: str) -> tuple[int, int]:
    marks = [line[0] for line in _lines(body)]
    return marks.count(" ") + marks.count("-"), marks.count(" ") + marks.count("+")


def _anywhere(edit: Edit | FileEdit) -> Edit | FileEdit:
    """To git, a hunk with no context after it ends the file. A model seldom means that."""
    if isinstance(edit, Edit) and edit.quote:
        return replace(edit, quote=replace(edit.quote, ends_file=False))
    return edit
