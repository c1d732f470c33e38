"""What waits for a person, each with the command that deals with it."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from wfm.dashboard.findings import FindingsSection
from wfm.dashboard.memory import MemorySection
from wfm.dashboard.runs import RunRow
from wfm.findings.report import Outcome, Problem
from wfm.learning.proposals.listing import Proposal
from wfm.runs.pending import OpenFinding, UnmergedBranch
from wfm.text import count

_VERBS = {"approval": "Approve", "answer": "Answer", "decision": "Decide", "resume": "Resume"}
_FAILURE_LIFETIME = timedelta(days=14)
"""For a failed run in the checkout, which no command dismisses."""
_DOUBTS = {
    Outcome.NOT_VERIFIED: "was not verified",
    Outcome.BLIND: "is not verified, as the tests do not run the changed code",
}


@dataclass(frozen=True)
class ActionItem:
    tone: str
    verb: str
    title: str
    detail: str
    anchor: str
    command: str


def of_runs(runs: Sequence[RunRow]) -> Iterator[ActionItem]:
    for run in runs:
        if (position := run.position) and position.waiting_for:
            verb, message = _VERBS.get(position.waiting_for, "Decide"), position.message
            yield _run_item("wait", verb, run, message.partition("\n")[0], run.choices[0])
        elif position and (command := max(each.unstarted_check for each in run.family)):
            yield _run_item("bad", "Blocked", run, f"`{command}` could not start", "wfm doctor")
    for run in runs:
        later = [other for other in runs if other.began > run.began]
        if run.state and run.status == "failed" and not _is_behind_us(run, later):
            why = (run.state.ending or {}).get("reason", "it failed")
            command = shlex.join(["wfm", "retry", "--run", run.id])
            yield _run_item("bad", "Failed", run, why, command)
        elif run.status == Outcome.UNVERIFIABLE and not any(map(_has_run_its_checks, later)):
            problem = run.problem or Problem(message="its checks could not be run")
            why = "; ".join(filter(None, [problem.message, problem.hint]))
            yield _run_item("bad", "Blocked", run, why, run.failed_command or "wfm doctor")


def of_proposals(proposals: Sequence[Proposal]) -> Iterator[ActionItem]:
    for proposal in proposals:
        if proposal.status == "pending" and not proposal.stale:
            detail = f"{proposal.workflow}: {proposal.observation}"
            # Merging its pull request is the approval.
            command = f"wfm proposals {'sync' if proposal.url else f'approve {proposal.id}'}"
            yield ActionItem(
                "wait", "Proposal", proposal.title, detail, f"proposal-{proposal.id}", command
            )


def of_branches(
    branches: Sequence[UnmergedBranch], runs: Sequence[RunRow], findings: FindingsSection
) -> Iterator[ActionItem]:
    by_id = {run.id: run for run in runs}
    for branch in branches:
        command = shlex.join(["git", "log", "-p", f"..{branch.name}"])
        if not (run := by_id.get(branch.run)):
            detail = f"`{branch.name}` is not merged here."
            yield ActionItem(
                "wait", "Review", branch.request or branch.name, detail, "runs", command
            )
            continue
        doubt = _doubt(branch, run)
        detail = f"`{branch.name}` {doubt or 'has passed its checks'}, and is not merged here."
        if not doubt and (number := findings.to_review[run.id, "resolved"]):
            detail += f" To review: {count(number, 'fix')}."
        item = _run_item("wait" if doubt else "good", "Review", run, detail, command)
        is_untested = branch.name == run.untested_branch
        yield replace(item, title="The fixes that were held back") if is_untested else item


def of_findings(findings: Sequence[OpenFinding]) -> Iterator[ActionItem]:
    """The findings that an analysis has reported, and that no run has tried."""
    for run, number in Counter(f.run for f in findings if f.status == "reported").items():
        title = count(number, "reported finding")
        first = next(finding.title for finding in findings if finding.run == run)
        command = shlex.join(["wfm", "implement", run])
        yield ActionItem("wait", "Implement", title, first, "findings-reported", command)


def of_memory(memory: MemorySection) -> Iterator[ActionItem]:
    if memory.problems:
        title, first = count(len(memory.problems), "memory file"), memory.problems[0]
        command = memory.repair_command(first)
        yield ActionItem(
            "bad", "Repair", f"{title} with problems", first.describe(), "memory", command
        )
    if memory.stale:
        title, stale = count(len({s.path for s in memory.stale}), "stale note"), memory.stale[0]
        command = memory.update_command(stale)
        yield ActionItem("plain", "Update", title, stale.describe(), "memory", command)


def _run_item(tone: str, verb: str, run: RunRow, detail: str, command: str) -> ActionItem:
    detail = f"{run.workflow}: {detail}"
    return ActionItem(tone, verb, run.request, detail, f"run-{run.id}", command)


def _is_behind_us(run: RunRow, later: Sequence[RunRow]) -> bool:
    """Whether a failed run's request was made again, or it is old and other work has followed."""
    if any(other.request == run.request for other in later):
        return True
    is_old = run.began < (datetime.now(UTC) - _FAILURE_LIFETIME).isoformat()
    return bool(later) and is_old and not run.branch


def _has_run_its_checks(run: RunRow) -> bool:
    return run.status in (Outcome.VERIFIED, Outcome.BLIND) or bool(run.untested_branch)


def _doubt(branch: UnmergedBranch, run: RunRow) -> str:
    if branch.added_commits:
        return f"has {count(branch.added_commits, 'commit')} that wfm did not make or check"
    if branch.name == run.untested_branch:
        return "has the fixes that no test runs"
    if run.state and run.state.proved is False:
        return "is not proved"
    return next((doubt for outcome, doubt in _DOUBTS.items() if run.status == outcome), "")
