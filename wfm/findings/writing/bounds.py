"""What an agent's patch may not touch."""

import functools
import re
from collections.abc import Callable, Sequence

from wfm.checks import harness
from wfm.checks.test_edits import WEAKENING, find_edits, summarize
from wfm.checks.test_files import is_test
from wfm.findings.contents import Contents
from wfm.findings.editing.quotes import StaleError
from wfm.findings.locating.paths import Paths, RefusedError
from wfm.findings.model import Finding
from wfm.findings.writing.drafts import Draft
from wfm.git.repository import Repository
from wfm.layout import CONFIG_PATH, MANAGER_PATH
from wfm.store.bank_location import core_name, possible_banks
from wfm.store.guards import record_objection

_ON_TESTS = re.compile(r"(?<![a-z])test(?:s|ing)?(?![a-z])")
_ON_THE_CODE = re.compile(r"missing|fail|break|broke|cover|lack|\b(?:no|without) (?:\w+ )?test")


@functools.lru_cache(maxsize=1)
def bank_prefixes(repo: Repository, base: str) -> tuple[str, ...]:
    """In lower case. An ignored bank counts too, since merging a fix would overwrite it."""
    return possible_banks(repo.root, repo.files(base))


def objection(path: str, finding: Finding, seen: Contents) -> str | None:
    """Why `path` may not change at all, as words that follow it."""
    # New core files in another folder could take the bank's place.
    if path.lower().startswith(bank_prefixes(seen.repo, seen.base)) or core_name(path):
        return "is in the memory bank"
    if path.lower().startswith(f"{MANAGER_PATH}/") and path != finding.file_path:
        return "is among wfm's records"
    return record_objection(path)


def require_within(draft: Draft, finding: Finding, commands: Sequence[str]) -> None:
    """Raises `RefusedError`. `commands` are those that will judge the draft."""
    root = draft.seen.repo.root
    paths = Paths(draft.seen, root, root, ())
    for path, new in draft.files.items():
        try:
            (paths.existing if path in draft.seen else paths.fresh)(path)
        except StaleError as error:
            raise RefusedError(str(error)) from None
        if why := objection(path, finding, draft.seen):
            raise RefusedError(f"{path} {why}")
        if _is_about(finding, path):
            continue
        old = draft.seen[path]
        if harm := weakening(path, new, draft.seen.__getitem__):
            raise RefusedError(f"it {harm}, and the finding is not about that")
        before, after = (harness.of_version(path, data, commands) for data in (old, new))
        if old is not None and before != after:
            raise RefusedError(f"it changes {path}, which runs the checks")


def weakening(path: str, new: bytes | None, read_old: Callable[[str], bytes | None]) -> str | None:
    """How the change could make a failing test pass without a fix, as words that follow "it"."""
    if path == CONFIG_PATH:
        return f"changes the settings of the tests in {path}"
    found = find_edits(path, read_old(path), new, read_old=read_old)
    edits = [edit for edit in found if edit.kind in WEAKENING]
    return f"edits the tests in {path} ({summarize(edits)})" if edits else None


def _is_about(finding: Finding, path: str) -> bool:
    own = (finding.file_path or "").rstrip("/")
    if path == own or path in finding.paths or (is_test(f"{own}/") and path.startswith(f"{own}/")):
        return True
    # An audit also lists as related the tests that merely cover the code, or fail because of it.
    said = f"{finding.category} {finding.title}".lower()
    is_on_tests = is_test(own) or _ON_TESTS.search(said)
    return path in finding.related_files and bool(is_on_tests) and not _ON_THE_CODE.search(said)
