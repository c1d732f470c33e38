"""Decides which findings the agent is asked about, and turns its drafts into fixes.

The findings of one file form a queue: each is drafted on the code that the earlier drafts leave. A
draft is then rebased onto the files as they were before the pass, where it is an ordinary fix that
can fail alone. A draft that cannot be rebased depends on an earlier one. It waits for the next
pass, and is requested again if the earlier one has failed.
"""

import functools
import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from wfm.findings import plan
from wfm.findings.agent_fixes import patches
from wfm.findings.agent_fixes.patches import FixDraft
from wfm.findings.agent_fixes.prompts import Ask, FailedFix, FixTask, FixWriter, NoFixError
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import to_text
from wfm.findings.locate.paths import RefusedError
from wfm.findings.plan import Fix
from wfm.findings.tracker import ErrorType, FindingTracker, Status, TrackedFinding

MAX_ATTEMPTS = 3
_MAX_ANSWERS = 5
"""A draft that another fix displaces does not count as an attempt, but it costs an answer."""
_DISPLACED = "it did not fit with the other fixes: it overlapped one, or needed one that failed"
_SAVED_FIELDS = {"id", "file_path", "category", "severity", "title", "verify_command"}


@dataclass
class _FindingState:
    """The agent's work on one finding.

    It is kept apart from the tracker, which is rewound when a commit hook rejects a fix.
    """

    answers: int = 0
    seconds: float = 0
    draft: FixDraft | None = None
    saved: tuple[str, bool] = ("", False)
    """The draft as a patch, and whether that builds on other fixes."""
    failed_fix: FailedFix | None = None
    """Why the last answer failed, if it did so before any check ran."""
    is_displaced: bool = False
    is_closed: bool = False


@dataclass
class AgentFixer:
    writer: FixWriter
    tracker: FindingTracker
    assigned: set[str]
    """The ids of the fix plan's manual findings."""
    commands: Sequence[str]
    uses_own_commands: bool
    save: Callable[[bytes], None]
    """Saves the drafts as a report, so that paid work survives a crash."""
    mask: Callable[[str], str]
    _states: defaultdict[str, _FindingState] = field(
        default_factory=lambda: defaultdict(_FindingState)
    )
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def will_retry(self, id: str) -> bool:
        """Whether the attempt that has just failed is not the last."""
        return self._may_ask(id) and self.tracker[id].attempts + 1 < MAX_ATTEMPTS

    def propose(
        self, before: Contents, landed: Sequence[Fix], after: Contents
    ) -> tuple[Contents, list[Fix]] | None:
        """Return new fixes for `before` if they fit there beside `landed`, or else for `after`."""
        while True:
            self._record_failed_answers()
            ready = [
                e for e in self._open() if self._states[e.id].draft and self._has_new_answer(e)
            ]
            for contents, alongside in ((before, landed), (after, ())):
                if fixes := self._place(ready, contents, alongside):
                    return contents, fixes
            for entry in ready:
                state = self._states[entry.id]
                state.failed_fix = FailedFix(_DISPLACED, _patch(state.draft))
                state.draft, state.is_displaced = None, True
            if not self._ask(after):
                self._skip_remaining()
                return None

    def _open(self) -> list[TrackedFinding]:
        blockers = plan.blockers_of(self.tracker)
        return [
            entry
            for entry in plan.by_priority(filter(self._needs_a_fix, self.tracker))
            if all(plan.is_done(self.tracker, id) for id in blockers[entry.id])
        ]

    def _needs_a_fix(self, entry: TrackedFinding) -> bool:
        if entry.status is Status.FAILED:
            return entry.attempts > 0  # Otherwise its report's paths were refused.
        return entry.status is Status.MANUAL and entry.id in self.assigned

    def _has_new_answer(self, entry: TrackedFinding) -> bool:
        return entry.answer < self._states[entry.id].answers

    def _may_ask(self, id: str) -> bool:
        state = self._states[id]
        return not (state.is_closed or self.writer.stop_reason) and state.answers < _MAX_ANSWERS

    def _ask(self, contents: Contents) -> bool:
        queues = defaultdict(list)
        # A fix that has failed goes last, so that no other comes to build on it again.
        for entry in sorted(self._open(), key=lambda entry: entry.attempts):
            if self._may_ask(entry.id) and entry.attempts < MAX_ATTEMPTS:
                queues[entry.finding.file_path].append(self._task(entry))
        if queues:
            work = [functools.partial(self._draft, tasks, contents) for tasks in queues.values()]
            self.writer.work(work)
        return bool(queues)

    def _task(self, entry: TrackedFinding) -> FixTask:
        own = entry.finding.verify_command if self.uses_own_commands else None
        commands = tuple(dict.fromkeys(filter(None, [*self.commands, own])))
        failure = (
            FailedFix(entry.reason or "", entry.patch, entry.output) if entry.attempts else None
        )
        failed_fix = self._states[entry.id].failed_fix or failure
        return FixTask(entry.finding, commands, failed_fix, self.mask)

    def _draft(self, tasks: Sequence[FixTask], contents: Contents, ask: Ask) -> None:
        """Ask for each task in turn.

        This runs in a thread, and changes only its findings' state.
        """
        for task in tasks:
            state, draft, failed_fix = self._states[task.finding.id], None, None
            started = time.monotonic()
            try:
                if (draft := ask(task, contents)) is None:
                    state.is_closed = True
                    continue
                patches.require_allowed(draft, task.finding, task.commands)
                if splices := draft.rebased_onto(contents):
                    contents = contents.with_splices(splices)
            except RefusedError as error:
                draft, failed_fix = None, FailedFix(f"refused: {error}", _patch(draft))
            except NoFixError as error:
                state.is_closed, failed_fix = True, FailedFix(str(error), output=error.output)
            state.answers += 1
            state.seconds += time.monotonic() - started
            with self._lock:
                state.draft, state.failed_fix, state.is_displaced = draft, failed_fix, False
                if draft:
                    state.saved = _saved_form(draft)
                    self._save_drafts()

    def _record_failed_answers(self) -> None:
        for entry in self._open():
            state = self._states[entry.id]
            if (
                not (failed_fix := state.failed_fix)
                or state.is_displaced
                or not self._has_new_answer(entry)
            ):
                continue
            self.tracker.update(entry.id, answer=state.answers, attempts=entry.attempts + 1)
            if state.is_closed and entry.status is Status.FAILED:
                # Keep the reason for the fix's failure, which is more useful than "no answer".
                self.tracker.update(entry.id, reason=f"{entry.reason}; then {failed_fix.reason}")
                continue
            self.tracker.set_status(
                entry.id, Status.FAILED, failed_fix.reason, ErrorType.EDIT_FAILED
            )
            self.tracker.update(entry.id, patch=failed_fix.patch, output=failed_fix.output)

    def _place(
        self, ready: Sequence[TrackedFinding], contents: Contents, alongside: Sequence[Fix]
    ) -> list[Fix]:
        blockers, present = plan.blockers_of(self.tracker), {i for f in alongside for i in f.ids}
        candidates = [
            Fix([entry.finding], splices, frozenset(blockers[entry.id] & present))
            for entry in ready
            if (draft := self._states[entry.id].draft) and (splices := draft.rebased_onto(contents))
        ]
        fixes = plan.select(alongside, candidates)
        for fix in fixes:
            entry = self.tracker[fix.ids[0]]
            self.tracker.entries[entry.id] = TrackedFinding(
                entry.finding,
                fix.splices,
                from_scan=entry.from_scan,
                fix_modified=bool(entry.finding.edits),
                written_by=self.writer.name,
                answer=self._states[entry.id].answers,
                attempts=entry.attempts,
                regressed=entry.regressed,
                edit_seconds=self._states[entry.id].seconds,
            )
        return fixes

    def _skip_remaining(self) -> None:
        blockers = plan.blockers_of(self.tracker)
        for entry in self.tracker.having(Status.MANUAL):
            if entry.id not in self.assigned or self.writer.stop_reason:
                continue
            if unmet := [id for id in blockers[entry.id] if not plan.is_done(self.tracker, id)]:
                self.tracker.skip_blocked(entry.id, min(unmet))
            elif self._states[entry.id].answers >= _MAX_ANSWERS:
                self.tracker.set_status(entry.id, Status.SKIPPED, _DISPLACED, ErrorType.CONFLICT)

    def _save_drafts(self) -> None:
        kept: list[dict[str, object]] = []
        for id, state in self._states.items():
            if not state.draft or id not in self.tracker.entries:
                continue
            entry = self.tracker[id].finding.model_dump(include=_SAVED_FIELDS)
            patch, builds_on_others = state.saved
            if builds_on_others:
                entry["blocked_by"] = [
                    k["id"] for k in kept if k["file_path"] == entry["file_path"]
                ]
            kept.append(entry | {"suggested_fix": patch})
        if kept:
            self.save(json.dumps({"findings": kept}, indent=2).encode())


def _saved_form(draft: FixDraft) -> tuple[str, bool]:
    base = replace(draft.seen, overlay={})
    if splices := draft.rebased_onto(base):
        return _patch(FixDraft(base, splices)), False
    return _patch(draft), True


def _patch(draft: FixDraft | None) -> str:
    return to_text(draft.seen.patch_for(draft.splices)) if draft else ""
