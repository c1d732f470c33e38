"""What waits for a person, the most pressing first. No I/O."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from wfm.dashboard.memory import Memory
from wfm.dashboard.runs import Shown
from wfm.learning.proposals.listing import Proposal
from wfm.wording import count

_ASKS = {"approval": "Approve", "answer": "Answer", "decision": "Decide", "resume": "Resume"}


@dataclass(frozen=True)
class Need:
    tone: str
    verb: str
    title: str
    detail: str
    anchor: str
    command: str


def of_runs(runs: Sequence[Shown]) -> Iterator[Need]:
    for run in runs:
        if (now := run.position) and now.waiting_for:
            verb, said = _ASKS.get(now.waiting_for, "Decide"), now.message.partition("\n")[0]
            command = run.choices[0]
            yield Need("wait", verb, run.request, f"{run.workflow}: {said}", _at(run), command)
    # An older failure has been seen: someone went on to start another run.
    latest = max(runs, key=lambda run: run.began, default=None)
    if latest and latest.state and latest.status == "failed":
        why = f"{latest.workflow}: {(latest.state.ending or {}).get('reason', 'it failed')}"
        command = shlex.join(["wfm", "status", "--run", latest.id])
        yield Need("bad", "Failed", latest.request, why, _at(latest), command)


def of_proposals(proposals: Sequence[Proposal]) -> Iterator[Need]:
    for proposal in proposals:
        if proposal.status == "pending" and not proposal.stale:
            detail = f"{proposal.workflow}: {proposal.observation}"
            # Merging its pull request is the approval.
            command = f"wfm proposals {'sync' if proposal.url else f'approve {proposal.id}'}"
            yield Need(
                "wait", "Proposal", proposal.title, detail, f"proposal-{proposal.id}", command
            )


def of_branches(runs: Sequence[Shown], unmerged: Collection[str]) -> Iterator[Need]:
    for run in runs:
        if run.branch in unmerged and run.status in ("completed", "verified", "not_verified"):
            checked = "was not verified" if run.status == "not_verified" else "has passed its gates"
            detail = f"{run.workflow}: its branch {checked}, and is not merged here."
            command = shlex.join(["git", "log", "-p", f"..{run.branch}"])
            yield Need("good", "Review", run.request, detail, _at(run), command)


def of_memory(memory: Memory | None) -> Iterator[Need]:
    if memory and memory.problems:
        title = f"{count(len(memory.problems), 'memory file')} out of order"
        detail = memory.problems[0].describe()
        yield Need("bad", "Repair", title, detail, "memory", "wfm memory verify")
    if memory and memory.stale:
        title = count(len({stale.path for stale in memory.stale}), "stale note")
        detail = memory.stale[0].describe()
        yield Need("plain", "Update", title, detail, "memory", "wfm session start")


def _at(run: Shown) -> str:
    return f"run-{run.id}"
