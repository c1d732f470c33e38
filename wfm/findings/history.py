"""Priors for the search, from the outcomes of similar fixes in earlier runs."""

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator

from wfm import user_dirs
from wfm.errors import InputError
from wfm.findings import hints
from wfm.findings.bisect import Prior
from wfm.findings.outcomes import FindingOutcome, Outcomes
from wfm.findings.plan import Fix
from wfm.findings.records import WORKFLOW
from wfm.git.repo import Repo
from wfm.paths import OUTCOMES_FILE, SESSIONS_PATH

MOST_RUNS = 20
_MOST_BYTES = 32 * 2**20
_MOST_TRIES = 8
"""The most weight that a rule's history gets, since the code has changed since then."""
_FAILS_AGAIN = 0.9


class PastOutcomes:
    def __init__(self, repo: Repo, base: str, before: float) -> None:
        """Only runs that ended before the time `before` count.

        A repeated run then searches in the same order, and finds all its results in the cache.
        """
        self._repo, self._base, self._before = repo, base, before

    def prior(self, fix: Fix) -> Prior:
        tried, failed, culprits = self._counts
        finding = fix.findings[0]
        weight = _MOST_TRIES / max(_MOST_TRIES, tried[finding.category])
        return hints.prior(fix)._replace(
            kind_tried=weight * tried[finding.category],
            kind_failed=weight * failed[finding.category],
            suspicion=_FAILS_AGAIN * ((finding.id, finding.file_path, finding.title) in culprits),
        )

    @functools.cached_property
    def _counts(self) -> tuple[Counter[str], Counter[str], set[tuple[str, str | None, str]]]:
        # A fix that fails in every run is one piece of evidence, and its last outcome counts.
        latest: dict[tuple[str, str | None, str], FindingOutcome] = {}
        for outcome in self._outcomes():
            if outcome.caused_regression or outcome.is_committed:
                latest.setdefault((outcome.finding_id, outcome.file_path, outcome.title), outcome)
        culprits = {key for key, outcome in latest.items() if outcome.caused_regression}
        tried = Counter(outcome.category for outcome in latest.values())
        return tried, Counter(latest[key].category for key in culprits), culprits

    def _outcomes(self) -> Iterator[FindingOutcome]:
        left = _MOST_BYTES
        for record in self._records():
            if (left := left - len(record)) < 0:
                return
            with contextlib.suppress(InputError):  # A damaged record only costs a few runs.
                yield from Outcomes.decode(record, OUTCOMES_FILE, with_edits=False).outcomes

    def _records(self) -> Iterator[bytes]:
        """The records of earlier runs, newest first: local ones, then committed ones."""
        folders = user_dirs.runs_directories(self._repo.common_dir)
        made = {}
        for file in (f for folder in folders for f in folder.glob(f"{WORKFLOW}/*/{OUTCOMES_FILE}")):
            with contextlib.suppress(OSError):  # It may be pruned meanwhile.
                made[file] = file.stat().st_mtime
        local = sorted((f for f in made if made[f] < self._before), key=made.__getitem__)
        for file in reversed(local[-MOST_RUNS:]):
            with contextlib.suppress(OSError):
                yield file.read_bytes()
        prefix, suffix = f"{SESSIONS_PATH}/{WORKFLOW}/", f"/{OUTCOMES_FILE}"
        tracked = (path for path in self._repo.files_at(self._base) if path.startswith(prefix))
        newest = sorted((path for path in tracked if path.endswith(suffix)), reverse=True)
        records = self._repo.read(self._base, newest[:MOST_RUNS])
        yield from (records[path] for path in newest if path in records)
