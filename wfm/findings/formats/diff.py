"""Unified diffs. Each hunk is a finding, so that a bad one does not fail the others."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from unidiff.constants import DEV_NULL, LINE_TYPE_EMPTY, LINE_TYPE_NO_NEWLINE, RE_HUNK_HEADER
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from wfm.findings.edits.positions import BYTES, Lines, Quote
from wfm.findings.formats.base import TooLargeError
from wfm.findings.model import AnyEdit, Edit, FileEdit, FileOperation, Finding, Malformed, Notice
from wfm.git.binary_patch import BinaryPatch
from wfm.git.changes import join_replacements
from wfm.git.diff import unquoted_path
from wfm.git.repo import Mode

MAX_LINES = 500_000
_CONTEXT_LINES = 40
"""The most context that an edit quotes. Without a limit, a long hunk takes quadratic time."""
_HEADER = re.compile(r"^(?:diff --git |--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_INDEX = re.compile(r"^index ([0-9a-f]{4,})\.\.", re.MULTILINE)
_WHOLE_INDEX = re.compile(r"^index ([0-9a-f]{40,64})\.\.([0-9a-f]{40,64})\b", re.MULTILINE)
_MOVED = re.compile(r"^(rename|copy) from (.+)\n\1 to (.+)$", re.MULTILINE)


def recognises(document: Any) -> bool:
    return isinstance(document, str) and bool(_HEADER.search(document))


def read(document: Any) -> Iterator[Finding | Malformed]:
    for first, *others in join_replacements(list(_findings(document)), _created_or_deleted):
        edits = (*first.edits, *(edit for other in others for edit in other.edits))
        yield first.model_copy(update={"edits": edits}) if others else first
    if document.rpartition("\n")[2].startswith("+"):
        yield Notice("its last line", "it has no line end, so the diff may be cut off")


def _created_or_deleted(finding: Finding) -> list[str]:
    return [] if all(isinstance(edit, Edit) for edit in finding.edits) else finding.paths


def _findings(document: str) -> Iterator[Finding]:
    for file, binary in _parse(document):
        path = _path(file)
        found = Finding(
            source_workflow="diff",
            file_path=path,
            category="patch",
            title="",
            is_hunk=True,
            other_paths=_other_paths(file),
        )
        if why := _why_manual(file, binary):
            yield found.model_copy(update={"title": f"patch {path}", "why_manual": why})
            continue
        operation, hunks = _split(file, binary)
        if operation:
            yield found.model_copy(update={"title": _title(operation), "edits": (operation,)})
        for hunk in hunks:
            edits = tuple(_edits(file, hunk, path))
            place = edits[0].quote if edits and isinstance(edits[0], Edit) else None
            line = (place.line or 1) + place.before.count("\n") if place else 1
            title = f"patch {path}:{line}"
            yield found.model_copy(update={"title": title, "line_start": line, "edits": edits})


def edits_of(patch: str) -> tuple[AnyEdit, ...]:
    """A whole patch as one fix."""
    edits: list[AnyEdit] = []
    for file, binary in _parse(patch):
        if why := _why_manual(file, binary):
            raise ValueError(why)
        operation, hunks = _split(file, binary)
        edits += [operation] if operation else []
        edits += (edit for hunk in hunks for edit in _edits(file, hunk, _path(file)))
    return tuple(edits)


def other_paths_of(patch: str) -> tuple[tuple[str, str], ...]:
    return tuple(pair for file, _ in _parse(patch) for pair in _other_paths(file))


def check_length(patch: str) -> None:
    if patch.count("\n") > MAX_LINES:
        raise TooLargeError(f"a diff may have {MAX_LINES:,} lines at most")


def _parse(patch: str) -> list[tuple[PatchedFile, BinaryPatch | None]]:
    check_length(patch)
    # Line ends follow the file being patched, so those of the patch say nothing.
    text = patch.replace("\r\n", "\n")
    try:
        files = PatchSet(text if text.endswith("\n") else text + "\n")
    except UnidiffParseError as error:
        raise ValueError(f"broken diff: {str(error).strip()}") from None
    if stray := _first_stray_line(files, lines := text.split("\n")):
        raise ValueError(f"broken diff: line {stray} is in no hunk; check the counts after @@")
    return [(file, _binary_patch(file, lines) if file.is_binary_file else None) for file in files]


def _binary_patch(file: PatchedFile, lines: list[str]) -> BinaryPatch | None:
    """unidiff skips the data, which follows the header."""
    header = str(file.patch_info or "")
    start = (file.diff_line_no or 1) - 1 + header.count("\n")
    if not (ids := _WHOLE_INDEX.search(header)) or lines[start] != "GIT binary patch":
        return None
    rows = (lines[at] for at in range(start + 1, len(lines)))
    body = "".join(f"{row}\n" for row in itertools.takewhile(bool, rows))
    return BinaryPatch(ids[1], ids[2], body)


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


def _why_manual(file: PatchedFile, binary: BinaryPatch | None) -> str | None:
    if file.is_binary_file and not binary:
        return "the diff lacks this binary file's data; make it with `git diff --binary`"
    if {file.source_mode, file.target_mode} & {Mode.SYMLINK, Mode.SUBMODULE}:
        return "wfm does not apply a patch to a symlink or a submodule"
    return None if any(_split(file, binary)) else "wfm does not apply a patch without lines"


def _split(
    file: PatchedFile, binary: BinaryPatch | None
) -> tuple[FileOperation | None, Sequence[Hunk]]:
    """What the patch does to the file as a whole, and the hunks that can be applied apart."""
    path, moved = _path(file), _MOVED.search(str(file.patch_info or ""))
    is_new, is_deleted = file.source_file == DEV_NULL, file.target_file == DEV_NULL
    sets_mode = file.target_mode not in (None, Mode.FILE if is_new else file.source_mode)
    mode = Mode.EXECUTABLE if file.target_mode == Mode.EXECUTABLE else Mode.FILE
    whole = FileOperation(path, path, is_deleted, binary=binary, mode=mode if sets_mode else None)
    if moved or (is_new and (sets_mode or not file)):
        source = unquoted_path(moved[2]) if moved else None
        edits = tuple(edit for hunk in file for edit in _edits(file, hunk, source or path))
        renames = bool(moved and moved[1] == "rename")
        return replace(whole, source=source, deletes_source=renames, edits=edits), ()
    if is_deleted and not (file or binary):
        return replace(whole, edits=(FileEdit(path, "", None),)), ()
    return whole if binary or sets_mode else None, file


def _title(operation: FileOperation) -> str:
    path, source = operation.path, operation.source
    if source and operation.creates:
        return f"{'rename' if operation.deletes_source else 'copy'} {source} to {path}"
    if operation.creates or operation.deletes_source:
        return f"{'add' if operation.creates else 'delete'} {path}"
    if operation.binary:
        return f"patch {path}"
    return f"make {path} {'' if operation.mode is Mode.EXECUTABLE else 'not '}executable"


def _names(file: PatchedFile) -> list[str]:
    """The file's old and new names, without the labels that `go fix -diff` adds."""
    sides = ((file.source_file, " (old)"), (file.target_file, " (new)"))
    return [unquoted_path(name.rstrip().removesuffix(label)) for name, label in sides]


def _other_paths(file: PatchedFile) -> tuple[tuple[str, str], ...]:
    """Other paths that it may mean. Outside git, `a/` may be a folder, and either name apply."""
    path, names = _path(file), _names(file)
    header = str(file.patch_info or "")
    if re.search(r"^diff --git \"?a/.* \"?b/", header, re.MULTILINE) or _MOVED.search(header):
        return ()
    unprefixed = [name[2:] for name in names if name.startswith(("a/", "b/"))]
    return tuple((path, name) for name in (*names, *unprefixed) if name not in (path, DEV_NULL))


def _path(file: PatchedFile) -> str:
    if moved := _MOVED.search(str(file.patch_info or "")):
        return unquoted_path(moved[3])
    source, target = _names(file)
    if DEV_NULL in (source, target):
        return re.sub(r"^[ab]/", "", target if source == DEV_NULL else source)
    (old_root, _, old), (new_root, _, new) = source.partition("/"), target.partition("/")
    if (old_root, new_root) == ("a", "b") or (old == new != "" and old_root != new_root):
        return new
    return source if target.startswith(source) else target  # One may be a `.orig` or `.new`.


def _edits(file: PatchedFile, hunk: Hunk, path: str) -> Iterator[Edit | FileEdit]:
    """One edit for each run of changed lines, each with the hunk as its context."""
    lines = _lines(hunk)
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
