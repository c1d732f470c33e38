"""The trailers that tie a commit to its findings and its run."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from wfm.findings.model import Finding
from wfm.forges.text import in_commit
from wfm.git.history import LogEntry

FINDING, FIX, REVERTS, RUN = "Wfm-Finding", "Wfm-Fix", "Wfm-Reverts", "Wfm-Run"
RECORD = "Wfm-Record"
_COUNT = "Wfm-Count"
"""Marks a commit whose trailers each hold several values."""
_MOST_LINES = 30
_ID_WIDTH, _WIDTH = 250, 100
_WORD = re.compile(r"(?i:(?!(?:clos|fix|resolv|implement|reopen)[a-z]*$))[\w.-]+")


def for_fixes(findings: Sequence[Finding], run: str, *, is_untested: bool) -> list[str]:
    fingerprints = [finding.fingerprint for finding in findings if finding.fingerprint]
    lists = {FINDING: [finding.id for finding in findings], FIX: fingerprints}
    return [*_listed(lists), *["Wfm-Evidence: untested"] * is_untested, f"{RUN}: {run}"]


def for_revert(ids: Sequence[str], *runs: str) -> list[str]:
    return [*_listed({REVERTS: ids}), *(f"{RUN}: {run}" for run in runs)]


def values(commit: LogEntry, key: str) -> list[str]:
    """The ids or fingerprints under `key`, however many share a line."""
    lines = commit.trailers(key)
    return " ".join(lines).split() if commit.trailers(_COUNT) else lines


def is_record(commit: LogEntry) -> bool:
    """Whether it adds a run's record. Those of the first release say so only in their subject."""
    is_named = commit.subject.startswith("chore(wfm): record run") and commit.trailers(RUN)
    return bool(commit.trailers(RECORD) or is_named)


def _listed(lists: Mapping[str, Sequence[str]]) -> list[str]:
    """One value on each line. A long list is wrapped instead, if its values are plain words."""
    escaped = {key: list(map(_escape, each)) for key, each in lists.items()}
    size = max(map(len, escaped.values()))
    # Side by side, the ids `fixes` and `#3` would close an issue.
    are_words = all(_WORD.fullmatch(value) for each in escaped.values() for value in each)
    if size <= _MOST_LINES or not are_words:
        return [f"{key}: {value}" for key, each in escaped.items() for value in each]
    wrapper = textwrap.TextWrapper(_WIDTH, break_long_words=False, break_on_hyphens=False)
    lines = [f"{_COUNT}: {size}"]
    for key, each in escaped.items():
        wrapper.initial_indent = wrapper.subsequent_indent = f"{key}: "
        lines += wrapper.wrap(" ".join(each))
    return lines


def _escape(id: str) -> str:
    """`#3` stays, since without a keyword it closes no issue."""
    return in_commit(id, _ID_WIDTH) if re.search(r"[\s\[]", id) else id
