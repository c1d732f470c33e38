"""Commit messages: conventional in form, and within commitlint's default limits."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from wfm.findings.model import Confidence, Finding
from wfm.findings.planning.ordering import Fix, findings_of
from wfm.findings.proposing.fingerprints import TRAILER
from wfm.forges.text import in_commit
from wfm.wording import count, place

_SUBJECT_WIDTH, _BODY_WIDTH, _ID_WIDTH = 72, 100, 250
_TYPES = {"documentation": "docs", "docs": "docs", "refactor": "refactor", "missingtest": "test"}


def for_fixes(fixes: Sequence[Fix], run: str, mask: Callable[[str], str] = str) -> str:
    """`mask` is for the findings' titles, which may quote what the fixes remove."""
    given = findings_of(fixes)
    titles = {title: mask(title) for title in {finding.title for finding in given}}
    findings = [
        f if titles[f.title] == f.title else f.model_copy(update={"title": titles[f.title]})
        for f in given
    ]
    categories = {fix.findings[0].category.lower() for fix in fixes}
    files = {path for fix in fixes for path in fix.paths}
    kinds = {_TYPES.get(category, "fix") for category in categories}
    scope = ""
    if len(categories) == 1:
        scope = re.split(r"::|\.", min(categories))[-1]
    elif len(files) == 1:
        scope = PurePosixPath(min(files)).stem
    head = _head(kinds.pop() if len(kinds) == 1 else "fix", scope)
    subject = f'{head}resolve "{findings[0].title.rstrip(".")}"'
    if len(subject) > _SUBJECT_WIDTH or len({finding.title for finding in findings}) > 1:
        where = PurePosixPath(min(files)).name if len(files) == 1 else count(len(files), "file")
        subject = f"{head}resolve {count(len(findings), 'finding')} in {where}"
    return _message(
        subject,
        [_bullet(finding) for finding in findings],
        [
            *(f"Wfm-Finding: {_id(finding.id)}" for finding in findings),
            *(f"{TRAILER}: {finding.fingerprint}" for finding in findings if finding.fingerprint),
            f"Wfm-Run: {run}",
        ],
    )


def for_records(run: str) -> str:
    return _message(f"chore(wfm): record run {run}", [], [f"Wfm-Run: {run}"])


def for_revert(ids: Sequence[str], title: str, run: str) -> str:
    return _message(
        f"revert: take out the fix for {ids[0]}",
        [in_commit(f"The finding was: {title}", _BODY_WIDTH)],
        [*(f"Wfm-Reverts: {_id(id)}" for id in ids), f"Wfm-Run: {run}"],
    )


def _message(subject: str, body: Sequence[str], trailers: Sequence[str]) -> str:
    parts = ([in_commit(subject, _SUBJECT_WIDTH).rstrip(".")], body, trailers)
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _id(id: str) -> str:
    """One such as `#3` stays as it is, since without a keyword it closes nothing."""
    return in_commit(id, _ID_WIDTH) if re.search(r"[\s\[]", id) else id


def _head(kind: str, scope: str) -> str:
    scope = re.sub(r"[^\w/-]+", "-", scope.lower()).strip("-")[:30]
    return f"{kind}({scope}): " if scope not in ("", "other", *_TYPES) else f"{kind}: "


def _bullet(finding: Finding) -> str:
    mark = "" if finding.confidence is Confidence.HIGH else f" (review: {finding.confidence})"
    line = f"- {place(finding)} {finding.category}: {finding.title}"
    return in_commit(line, _BODY_WIDTH - len(mark)) + mark
