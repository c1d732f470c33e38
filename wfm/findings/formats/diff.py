"""Unified diffs. Each hunk is a finding, so that a bad one does not fail the others."""

import codecs
import itertools
import re
from collections.abc import Iterator
from typing import Any

from unidiff.constants import DEV_NULL, LINE_TYPE_EMPTY, LINE_TYPE_NO_NEWLINE, RE_HUNK_HEADER
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from wfm.findings.edits.positions import BYTES, Lines, Quote, to_bytes, to_text
from wfm.findings.model import Edit, FileEdit, Finding, Malformed, Notice

MAX_LINES = 500_000
_CONTEXT_LINES = 40
"""The most context that an edit quotes. Without a limit, a long hunk takes quadratic time."""
_HEADER = re.compile(r"^(?:diff --git |--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_INDEX = re.compile(r"^index ([0-9a-f]{4,})\.\.", re.MULTILINE)


def recognises(document: Any) -> bool:
    return isinstance(document, str) and bool(_HEADER.search(document))


def read(document: Any) -> Iterator[Finding | Malformed]:
    for file in _parse(document):
        path = _path(file)
        found = Finding(
            source_workflow="diff",
            file_path=path,
            category="patch",
            title="",
            is_hunk=True,
            other_paths=_other_paths(file),
        )
        if beyond := _beyond_text(file):
            why = f"wfm does not apply {beyond}"
            yield found.model_copy(update={"title": f"patch {path}", "why_manual": why})
            continue
        for hunk in file:
            edits = tuple(_edits(file, hunk))
            place = edits[0].quote if edits and isinstance(edits[0], Edit) else None
            line = (place.line or 1) + place.before.count("\n") if place else 1
            title = f"patch {path}:{line}"
            yield found.model_copy(update={"title": title, "line_start": line, "edits": edits})
    if document.rpartition("\n")[2].startswith("+"):
        yield Notice("its last line", "it has no line end, so the diff may be cut off")


def edits_of(patch: str) -> tuple[Edit | FileEdit, ...]:
    """A whole patch as one fix."""
    files = _parse(patch)
    if beyond := next(filter(None, map(_beyond_text, files)), None):
        raise ValueError(f"wfm does not apply {beyond}")
    return tuple(edit for file in files for hunk in file for edit in _edits(file, hunk))


def other_paths_of(patch: str) -> tuple[tuple[str, str], ...]:
    return tuple(pair for file in _parse(patch) for pair in _other_paths(file))


def _parse(patch: str) -> PatchSet:
    if patch.count("\n") > MAX_LINES:
        raise ValueError(f"a diff may have {MAX_LINES:,} lines at most")
    # Line ends follow the file being patched, so those of the patch say nothing.
    text = patch.replace("\r\n", "\n")
    try:
        files = PatchSet(text if text.endswith("\n") else text + "\n")
    except UnidiffParseError as error:
        raise ValueError(f"broken diff: {str(error).strip()}") from None
    if stray := _first_stray_line(files, text.split("\n")):
        raise ValueError(f"broken diff: line {stray} is in no hunk; check the counts after @@")
    return files


def _first_stray_line(files: PatchSet, lines: list[str]) -> int | None:
    """unidiff silently skips a hunk that it cannot read, and lines beyond a hunk's counts."""
    in_hunks = {line.diff_line_no for file in files for hunk in file for line in hunk}
    follows_hunk = False
    for number, line in enumerate(lines, start=1):
        if number in in_hunks:
            follows_hunk = True
        elif line.startswith("@@"):
            if not RE_HUNK_HEADER.match(line):
                return number
        elif line in ("-- ", "---") or line.startswith(
            ("--- ", "+++ ")
        ):  # A signature or a header.
            follows_hunk = False
        elif follows_hunk and line.startswith(("+", "-")):
            # After a blank line, this may be a list in a covering note.
            if lines[number - 2] or not re.match(r"- \S", line):
                return number
            follows_hunk = False
        elif line and not line.startswith((" ", "\\")):
            follows_hunk = False
    return None


def _beyond_text(file: PatchedFile) -> str | None:
    if file.is_binary_file:
        return "a binary patch"
    if re.search(r"^(rename|copy) from ", str(file.patch_info or ""), re.MULTILINE):
        return "a rename or a copy"
    usual = "100644" if file.source_file == DEV_NULL else file.source_mode
    if file.target_file != DEV_NULL and file.target_mode not in (None, usual):
        return "a change of file mode"
    return None if len(file) else "a patch without lines"


def _names(file: PatchedFile) -> list[str]:
    """The file's old and new names, without the labels that `go fix -diff` adds."""
    sides = ((file.source_file, " (old)"), (file.target_file, " (new)"))
    return [_unquoted(name.rstrip().removesuffix(label)) for name, label in sides]


def _other_paths(file: PatchedFile) -> tuple[tuple[str, str], ...]:
    """Other paths that it may mean. Outside git, `a/` may be a folder, and either name apply."""
    path, names = _path(file), _names(file)
    if re.search(r"^diff --git \"?a/.* \"?b/", str(file.patch_info or ""), re.MULTILINE):
        return ()
    unprefixed = [name[2:] for name in names if name.startswith(("a/", "b/"))]
    return tuple((path, name) for name in (*names, *unprefixed) if name not in (path, DEV_NULL))


def _path(file: PatchedFile) -> str:
    source, target = _names(file)
    if DEV_NULL in (source, target):
        return re.sub(r"^[ab]/", "", target if source == DEV_NULL else source)
    (old_root, _, old), (new_root, _, new) = source.partition("/"), target.partition("/")
    if (old_root, new_root) == ("a", "b") or (old == new != "" and old_root != new_root):
        return new
    return source if target.startswith(source) else target  # One may be a `.orig` or `.new`.


def _unquoted(name: str) -> str:
    """git writes an unusual name as a C string."""
    if not name.startswith('"'):
        return name
    return to_text(codecs.decode(to_bytes(name[1:-1]), "unicode_escape").encode("latin-1"))


def _edits(file: PatchedFile, hunk: Hunk) -> Iterator[Edit | FileEdit]:
    """One edit for each run of changed lines, each with the hunk as its context."""
    path, lines = _path(file), _lines(hunk)
    source = [text for mark, text in lines if mark != "+"]
    if file.source_file == DEV_NULL:
        yield FileEdit(path, None, "".join(text for _, text in lines))
        return
    if file.target_file == DEV_NULL:
        yield FileEdit(path, "".join(source), None)
        return
    if not lines:
        return
    index = _INDEX.search(str(file.patch_info or ""))
    blob = index[1] if index and all(mark != " " for mark, _ in lines) else None
    if not source and hunk.source_start:
        added = "".join(text for _, text in lines)
        yield Edit(path, added, _after_line(hunk.source_start), loses_line_ends=True, blob=blob)
        return
    # Context before the change but none after it suggests the file's end.
    at, ends_file = 0, lines[0][0] == " " and lines[-1][0] != " "
    for changed, group in itertools.groupby(lines, key=lambda line: line[0] != " "):
        run = list(group)
        end = at + sum(mark != "+" for mark, _ in run)
        if changed:
            first, last = max(at - _CONTEXT_LINES, 0), end + _CONTEXT_LINES
            quote = Quote(
                "".join(source[at:end]),
                "".join(source[first:at]),
                "".join(source[end:last]),
                line=hunk.source_start + first,
                whole_lines=True,
                ends_file=ends_file and last >= len(source),
            )
            yield Edit(
                path, "".join(text for mark, text in run if mark == "+"), quote=quote, blob=blob
            )
        at = end


def _after_line(line: int) -> Lines:
    """An insertion made with no context has nothing but its position."""
    return Lines(BYTES, line + 1, 1, line + 1, 1)


def _lines(hunk: Hunk) -> list[tuple[str, str]]:
    lines: list[tuple[str, str]] = []
    for line in hunk:
        if line.line_type == LINE_TYPE_NO_NEWLINE:
            if not lines:
                raise ValueError("broken diff: a hunk begins with the mark for no newline")
            lines[-1] = (lines[-1][0], lines[-1][1].removesuffix("\n"))
        elif line.line_type != LINE_TYPE_EMPTY:
            lines.append((line.line_type, line.value))
    return lines
