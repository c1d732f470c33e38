"""Decides which findings the agent is asked about, and turns its drafts into fixes.

The findings of one file are a lane: each is drafted on the code that those before it leave. A
draft is then carried back to the files as they were before the pass, where it is a fix like any
other, which can fail alone. One that cannot be carried back builds on a neighbour. It waits for a
pass of its own, and is asked for again if that neighbour has failed.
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
from wfm.findings.agent_fixes.patches import Draft
from wfm.findings.agent_fixes.prompts import Ask, FailedFix, FixTask, FixWriter, NoFixError
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import to_text
from wfm.findings.locate.paths import RefusedError
from wfm.findings.plan import Fix
from wfm.findings.tracker import ErrorType, FindingTracker, Status, TrackedFinding

MAX_ATTEMPTS = 3
_MAX_ANSWERS = 5
"""A draft that another fix has displaced is no attempt, but it is not free either."""
_DISPLACED = "it did not fit with the other fixes: it overlapped one, or needed one that failed"
_KEPT_FIELDS = {"id", "file_path", "category", "severity", "title", "verify_command"}


@dataclass
class _Case:
    """It outlasts the ledger, which is wound back when a commit hook rejects a fix."""

    answers: int = 0
    seconds: float = 0
    draft: Draft | None = None
    kept: tuple[str, bool] = ("", False)
    """The draft as a patch, and whether that builds on other fixes."""
    setback: FailedFix | None = None
    """Of the last answer, if that never got as far as the checks."""
    is_displaced: bool = False
    is_closed: bool = False


@dataclass
class AgentFixer:
    writer: FixWriter
    tracker: FindingTracker
    assigned: set[str]
    """The manual findings of the plan."""
    commands: Sequence[str]
    uses_own_commands: bool
    keep: Callable[[bytes], None]
    """Saves the drafts as a report, since they were paid for."""
    _cases: defaultdict[str, _Case] = field(default_factory=lambda: defaultdict(_Case))
    _keeping: threading.Lock = field(default_factory=threading.Lock)

    def will_retry(self, id: str) -> bool:
        """Whether the attempt that has just failed is not the last."""
        return self._may_ask(id) and self.tracker[id].attempts + 1 < MAX_ATTEMPTS

    def propose(
        self, before: Contents, landed: Sequence[Fix], after: Contents
    ) -> tuple[Contents, list[Fix]] | None:
        """More fixes: for `before` if they fit there beside `landed`, or else for `after`."""
        while True:
            self._enter_setbacks()
            held = [e for e in self._open() if self._cases[e.id].draft and self._is_unheard(e)]
            for contents, company in ((before, landed), (after, ())):
                if fixes := self._place(held, contents, company):
                    return contents, fixes
            for entry in held:
                case = self._cases[entry.id]
                case.setback = FailedFix(_DISPLACED, _patch(case.draft))
                case.draft, case.is_displaced = None, True
            if not self._ask(after):
                self._explain_the_rest()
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

    def _is_unheard(self, entry: TrackedFinding) -> bool:
        return entry.answer < self._cases[entry.id].answers

    def _may_ask(self, id: str) -> bool:
        case = self._cases[id]
        return not (case.is_closed or self.writer.trouble) and case.answers < _MAX_ANSWERS

    def _ask(self, contents: Contents) -> bool:
        lanes = defaultdict(list)
        # A fix that has failed goes last, so that no other comes to build on it again.
        for entry in sorted(self._open(), key=lambda entry: entry.attempts):
            if self._may_ask(entry.id) and entry.attempts < MAX_ATTEMPTS:
                lanes[entry.finding.file_path].append(self._task(entry))
        if lanes:
            work = [functools.partial(self._draft, tasks, contents) for tasks in lanes.values()]
            self.writer.work(work)
        return bool(lanes)

    def _task(self, entry: TrackedFinding) -> FixTask:
        own = entry.finding.verify_command if self.uses_own_commands else None
        commands = tuple(dict.fromkeys(filter(None, [*self.commands, own])))
        failure = (
            FailedFix(entry.reason or "", entry.patch, entry.output) if entry.attempts else None
        )
        return FixTask(entry.finding, commands, self._cases[entry.id].setback or failure)

    def _draft(self, tasks: Sequence[FixTask], contents: Contents, ask: Ask) -> None:
        """In a thread of its own, so it changes nothing but its findings' cases."""
        for task in tasks:
            case, draft, setback = self._cases[task.finding.id], None, None
            started = time.monotonic()
            try:
                if (draft := ask(task, contents)) is None:
                    case.is_closed = True
                    continue
                patches.require_allowed(draft, task.finding, task.commands)
                if splices := draft.carried_to(contents):
                    contents = contents.with_splices(splices)
            except RefusedError as error:
                draft, setback = None, FailedFix(f"refused: {error}", _patch(draft))
            except NoFixError as error:
                case.is_closed, setback = True, FailedFix(str(error), output=error.output)
            case.answers += 1
            case.seconds += time.monotonic() - started
            with self._keeping:
                case.draft, case.setback, case.is_displaced = draft, setback, False
                if draft:
                    case.kept = _for_keeping(draft)
                    self._keep_drafts()

    def _enter_setbacks(self) -> None:
        for entry in self._open():
            case = self._cases[entry.id]
            if not (setback := case.setback) or case.is_displaced or not self._is_unheard(entry):
                continue
            self.tracker.update(entry.id, answer=case.answers, attempts=entry.attempts + 1)
            if case.is_closed and entry.status is Status.FAILED:
                # Why the fix failed is worth more than why no other came.
                self.tracker.update(entry.id, reason=f"{entry.reason}; then {setback.reason}")
                continue
            self.tracker.set_status(entry.id, Status.FAILED, setback.reason, ErrorType.EDIT_FAILED)
            self.tracker.update(entry.id, patch=setback.patch, output=setback.output)

    def _place(
        self, held: Sequence[TrackedFinding], contents: Contents, company: Sequence[Fix]
    ) -> list[Fix]:
        blockers, present = plan.blockers_of(self.tracker), {i for f in company for i in f.ids}
        candidates = [
            Fix([entry.finding], splices, frozenset(blockers[entry.id] & present))
            for entry in held
            if (draft := self._cases[entry.id].draft) and (splices := draft.carried_to(contents))
        ]
        fixes = plan.select(company, candidates)
        for fix in fixes:
            entry = self.tracker[fix.ids[0]]
            self.tracker.entries[entry.id] = TrackedFinding(
                entry.finding,
                fix.splices,
                from_scan=entry.from_scan,
                fix_modified=bool(entry.finding.edits),
                written_by=self.writer.name,
                answer=self._cases[entry.id].answers,
                attempts=entry.attempts,
                regressed=entry.regressed,
                edit_seconds=self._cases[entry.id].seconds,
            )
        return fixes

    def _explain_the_rest(self) -> None:
        blockers = plan.blockers_of(self.tracker)
        for entry in self.tracker.having(Status.MANUAL):
            if entry.id not in self.assigned or self.writer.trouble:
                continue
            if unmet := [id for id in blockers[entry.id] if not plan.is_done(self.tracker, id)]:
                self.tracker.skip_blocked(entry.id, min(unmet))
            elif self._cases[entry.id].answers >= _MAX_ANSWERS:
                self.tracker.set_status(entry.id, Status.SKIPPED, _DISPLACED, ErrorType.CONFLICT)

    def _keep_drafts(self) -> None:
        kept: list[dict[str, object]] = []
        for id, case in self._cases.items():
            if not case.draft or id not in self.tracker.entries:
                continue
            entry = self.tracker[id].finding.model_dump(include=_KEPT_FIELDS)
            patch, builds_on_others = case.kept
            if builds_on_others:
                entry["blocked_by"] = [
                    k["id"] for k in kept if k["file_path"] == entry["file_path"]
                ]
            kept.append(entry | {"suggested_fix": patch})
        if kept:
            self.keep(json.dumps({"findings": kept}, indent=2).encode())


def _for_keeping(draft: Draft) -> tuple[str, bool]:
    base = replace(draft.seen, overlay={})
    if splices := draft.carried_to(base):
        return _patch(Draft(base, splices)), False
    return _patch(draft), True


def _patch(draft: Draft | None) -> str:
    return to_text(draft.seen.patch_for(draft.splices)) if draft else ""
