"""An agent's patch: reading it from a reply, checking what it touches, and rebasing it."""

import codecs
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from wfm import markdown
from wfm.checks import scripts
from wfm.checks.test_edits import WEAKENING, find_edits, summarize
from wfm.checks.test_files import is_test
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import LineIndex, Quote, carry
from wfm.findings.edits.quotes import StaleError
from wfm.findings.edits.splices import Splice, by_path, consolidate
from wfm.findings.filters import SensitiveFiles
from wfm.findings.formats import diff
from wfm.findings.locate.locator import Locator
from wfm.findings.locate.paths import RefusedError, ReportPaths
from wfm.findings.model import AnyEdit, Edit, FileEdit, Finding
from wfm.findings.sources import ParsedReport
from wfm.git.diff import changed_lines
from wfm.git.repo import Repo
from wfm.git.worktree import Overlay
from wfm.paths import CONFIG_PATH, MANAGER_PATH, core_name, is_under, possible_bank_prefixes
from wfm.runs.protected_paths import record_deny_reason
from wfm.text import with_lf

_DECLARATION = re.compile(
    rb"""(?mx)
      ^[ \t]*(?:import|from|use|\#include)\ (.*)
    | \b(?:def|class|fn|func|function|struct|enum)\ (\w+)
    | ^(?:(?:export|pub|const|let|var|static)\ )*(\w+)\ ?[=:]
    """
)
_NAME = re.compile(rb"[A-Za-z_]\w*")
_KEYWORDS = {b"import", b"from", b"as"}

_ON_TESTS = re.compile(r"(?<![a-z])test(?:s|ing)?(?![a-z])")
_ON_THE_CODE = re.compile(r"missing|fail|break|broke|cover|lack|\b(?:no|without) (?:\w+ )?test")

_Edits = Sequence[AnyEdit]

_HUNK = re.compile(
    r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n((?:(?!--- .*\n\+\+\+ )\n*[-+ \\].*\n)*)",
    re.MULTILINE,
)
_BULLETS = re.compile(r"(?<!\n)\n\n+- \S")


@dataclass(frozen=True)
class FixDraft:
    seen: Contents
    """The files that the agent was shown."""
    splices: tuple[Splice, ...]

    @classmethod
    def from_files(cls, seen: Contents, edited: Overlay) -> "FixDraft":
        seen.prefetch(edited)
        files = {path: _with_original_encoding(seen[path], data) for path, data in edited.items()}
        return cls(seen, tuple(difference(seen, seen.with_files(files))))

    @property
    def files(self) -> Overlay:
        return self.seen.spliced(self.splices)

    def rebased_onto(self, contents: Contents) -> tuple[Splice, ...] | None:
        """Rebase the draft onto `contents`.

        Returns `None` if it changes lines, or uses names, that `contents` lacks.
        """
        carried = []
        for path, splices in by_path(self.splices):
            old, new = self.seen[path], contents[path]
            if old == new:
                carried += splices
                continue
            if old is None or new is None:
                return None
            missing = _declared(old) - set(_NAME.findall(new))
            for splice in splices:
                place = splice.new is not None and carry(old, new, splice.start, splice.end)
                if not place or missing & set(_NAME.findall(splice.new or b"")):
                    return None
                carried.append(Splice(path, *place, splice.new))
        try:
            return consolidate(carried)
        except ValueError:
            return None


def difference(before: Contents, after: Contents) -> Iterator[Splice]:
    for path in sorted(before.overlay.keys() | after.overlay.keys()):
        old, new = before[path], after[path]
        if new is None and old is not None:
            yield Splice(path, 0, len(old), None)
        elif old is None and new is not None:
            yield Splice(path, 0, 0, new)
        elif old is not None and new is not None:
            was, now = LineIndex(old), LineIndex(new)
            for removed, added in changed_lines(old, new):
                start, end = was.start(removed.start), was.start(removed.stop)
                yield Splice(path, start, end, now.text(added.start, added.stop))


@functools.lru_cache(maxsize=1)
def bank_prefixes(repo: Repo, base: str) -> tuple[str, ...]:
    """The memory bank's folders, in lower case.

    An ignored bank counts too, since merging a fix would overwrite it.
    """
    return possible_bank_prefixes(repo.root, repo.files_at(base))


def deny_reason(path: str, finding: Finding, seen: Contents) -> str | None:
    """Why an agent may not change `path` at all, as a phrase to follow the path."""
    # New core files in another folder could take the bank's place.
    if path.lower().startswith(bank_prefixes(seen.repo, seen.base)) or core_name(path):
        return "is in the memory bank"
    if is_under(path.lower(), MANAGER_PATH) and path != finding.file_path:
        return "is among wfm's records"
    return record_deny_reason(path)


def require_allowed(draft: FixDraft, finding: Finding, commands: Sequence[str]) -> None:
    """Raise `RefusedError` if the draft touches a protected file or weakens the checks."""
    root = draft.seen.repo.root
    paths = ReportPaths(draft.seen, root, root, ())
    sensitive = SensitiveFiles(draft.seen, commands)
    for path, new in draft.files.items():
        try:
            (paths.existing if path in draft.seen else paths.fresh)(path)
        except StaleError as error:
            raise RefusedError(str(error)) from None
        if why := deny_reason(path, finding, draft.seen):
            raise RefusedError(f"{path} {why}")
        if finding.thread and (why := sensitive.why_sensitive(path, draft.splices)):
            raise RefusedError(f"{path} {why}, so no comment may have an agent change it")
        if _is_about(finding, path):
            continue
        old = draft.seen[path]
        if harm := describe_weakening(path, new, draft.seen.__getitem__):
            raise RefusedError(f"it {harm}, and the finding is not about that")
        before, after = (scripts.digests_of_content(path, data, commands) for data in (old, new))
        if old is not None and before != after:
            raise RefusedError(f"it changes {path}, which runs the checks")


def describe_weakening(
    path: str, new: bytes | None, read_old: Callable[[str], bytes | None]
) -> str | None:
    """How the change could make a failing test pass without a fix, as words that follow "it"."""
    if path == CONFIG_PATH:
        return f"changes the settings of the tests in {path}"
    found = find_edits(path, read_old(path), new, read_old=read_old)
    edits = [edit for edit in found if edit.kind in WEAKENING]
    return f"edits the tests in {path} ({summarize(edits)})" if edits else None


def edits_in(reply: str) -> _Edits:
    """The edits of the unified diff in `reply`, if it has one. Raises `RefusedError`."""
    text = reply.replace("\r\n", "\n") + "\n"
    blocks = [b.code for b in markdown.code_blocks(text) if diff.recognises(b.code)]
    if not diff.recognises(text := "".join(blocks) or text):
        return ()
    try:
        return diff.edits_of(_HUNK.sub(_recounted, text))
    except ValueError as error:
        raise RefusedError(str(error)) from None


def edits_from(rows: Sequence[Mapping[str, Any]], finding: Finding) -> _Edits:
    """Convert rows with the keys `file`, `old` and `new`. Raises `RefusedError`."""
    edits: list[AnyEdit] = []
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


def locate_edits(edits: _Edits, *versions: Contents) -> FixDraft:
    """Locate the edits in the first of `versions` that has their code. Raises `RefusedError`."""
    problems = []
    for contents in versions:
        for attempt in (edits, [_anywhere(edit) for edit in edits]):
            patch, root = Finding(title="", edits=tuple(attempt)), contents.repo.root
            locator = Locator(contents, ParsedReport([patch], from_scan=True), root=root, cwd=root)
            try:
                return FixDraft(contents, locator.splices(patch))
            except StaleError as error:
                problems.append(error)
    raise RefusedError(f"its patch does not apply: {problems[0]}")


def _declared(data: bytes) -> set[bytes]:
    parts = (part for found in _DECLARATION.findall(data) for part in found)
    return set(_NAME.findall(b" ".join(parts))) - _KEYWORDS


def _with_original_encoding(old: bytes | None, new: bytes | None) -> bytes | None:
    """Restore the BOM and the CRLFs that an agent tends to drop when it rewrites a file."""
    if not old or not new:
        return new
    kept = new
    if old.startswith(codecs.BOM_UTF8):
        kept = codecs.BOM_UTF8 + kept.removeprefix(codecs.BOM_UTF8)
    if old.count(b"\r\n") == old.count(b"\n") > 0:
        kept = with_lf(kept).replace(b"\n", b"\r\n")
    elif b"\r\n" in old:
        kept = _with_mixed_ends(old, kept)
    # If nothing else has changed, that was the fix.
    return new if kept == old else kept


def _with_mixed_ends(old: bytes, new: bytes) -> bytes:
    """Keep the old version of each line that differs only in its line end."""
    was, now = LineIndex(old), LineIndex(new)
    pieces, done = [], 0
    for removed, added in changed_lines(with_lf(old), with_lf(new)):
        pieces += [was.text(done, removed.start), now.text(added.start, added.stop)]
        done = removed.stop
    return b"".join([*pieces, old[was.start(done) :]])


def _is_about(finding: Finding, path: str) -> bool:
    own = (finding.file_path or "").rstrip("/")
    if path == own or path in finding.paths or (is_test(f"{own}/") and path.startswith(f"{own}/")):
        return True
    # An audit also lists as related the tests that merely cover the code, or fail because of it.
    said = f"{finding.category} {finding.title}".lower()
    is_on_tests = is_test(own) or _ON_TESTS.search(said)
    return path in finding.related_files and bool(is_on_tests) and not _ON_THE_CODE.search(said)


def _recounted(hunk: re.Match[str]) -> str:
    """Repair a hunk: models miscount its lines, and drop the space from an empty one."""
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


def _anywhere(edit: AnyEdit) -> AnyEdit:
    """To git, a hunk with no context after it ends the file. A model seldom means that."""
    if isinstance(edit, Edit) and edit.quote:
        return replace(edit, quote=replace(edit.quote, ends_file=False))
    return edit
