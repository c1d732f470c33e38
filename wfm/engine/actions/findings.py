"""The actions that connect workflows to `wfm implement`."""

import glob
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wfm.engine.actions import ActionContext, action, blocking_on_error, omitted
from wfm.errors import WfmError
from wfm.git.branch_tree import BranchTree
from wfm.text import join_first, one_line

_SHOWN = 50
_CONCERN_SEVERITIES = {"RETHINK": "HIGH", "SIMPLIFY": "MEDIUM", "MINOR": "LOW"}


def _for_record(answer: dict[str, Any], mask: Callable[[str], str]) -> dict[str, Any]:
    """Strip the code and output that tasks and reasons quote.

    The branch's record has the reasons.
    """
    return answer | {
        "todo": [row | {"task": omitted(row["task"])} for row in answer["todo"]],
        "not_fixed": [reason.partition(": ")[0] for reason in answer["not_fixed"]],
    }


@action(
    inputs={"plan": "", "answers": []},
    output={
        "todo": "table",
        "branch": "optional text",
        "verified": "boolean",
        "evidence": "optional text",
        "untested_branch": "optional text",
        "resolved": ["text"],
        "held_back": ["text"],
        "not_fixed": ["text"],
        "problem": "optional text",
    },
    is_local=True,
    for_record=_for_record,
)
def land_fixes(job: ActionContext) -> dict[str, Any]:
    """Lands the findings of the `plan` that `wfm implement --agent self` has accepted, with the
    agent's `answers` so far, on that plan's branch. Gives `todo`: the findings that still need an
    answer. Fixes that no test runs are `held_back`, on `untested_branch`."""
    from wfm.findings import summary
    from wfm.findings.agent_fixes.session import AcceptedPlan, SessionReplay
    from wfm.findings.implement import replay_session
    from wfm.findings.report import Outcome
    from wfm.git.repo import Repo

    repo = Repo.discover(job.checkout.root).require_commit()
    accepted = AcceptedPlan.load(repo, str(job.inputs["plan"]))
    replay = SessionReplay(repo, accepted, job.inputs["answers"])
    report = replay_session(repo, replay)
    if report.outcome is Outcome.UNVERIFIABLE and (error := report.error):
        raise WfmError(error.message, error.hint, detail=error.detail)
    if tree := BranchTree.at(repo.root):
        with blocking_on_error():
            for branch in filter(None, [report.untested_branch, report.branch]):
                tree.publish(branch)
            if not repo.tip(replay.untested.name):
                tree.withdraw(replay.untested.name)
    critical = [finding.id for finding in report.findings if finding.is_critical_failure]
    problem = f"CRITICAL, and not fixed: {join_first(critical, 10)}" if critical else ""
    planned = set(accepted.plan.findings)
    landed = report.having("resolved")
    fixed = {finding.id for finding in (*landed, *report.held_back)}
    left = [f for f in report.findings if f.id in planned and f.id not in fixed]
    return {
        "todo": replay.questions,
        "branch": report.branch,
        "verified": report.verified,
        "evidence": summary.fixes_by_evidence(landed) if landed else None,
        "untested_branch": report.untested_branch,
        "resolved": [finding.id for finding in landed],
        "held_back": [finding.id for finding in report.held_back],
        "not_fixed": [job.redact(one_line(f"{f.id}: {f.reason}", 300)) for f in left[:_SHOWN]],
        "problem": report.error.message if report.error else problem,
    }


@action(inputs={"findings": []}, output={"accepted": "optional text"})
def accept_findings(job: ActionContext) -> dict[str, Any]:
    """Accepts a plan of `wfm implement` for these `findings`, for the workflow `fix_findings` to
    land.

    Only the project's own checks verify them: whoever started the run has not seen the commands
    that the findings name. Gives `accepted`, the plan's id, unless there is nothing to try.
    """
    from wfm.findings.agent_fixes.session import SELF
    from wfm.findings.implement import implement
    from wfm.findings.report import Outcome
    from wfm.findings.sources import Source

    findings = [
        {key: value for key, value in finding.items() if key not in ("verify_command", "state")}
        for finding in job.inputs["findings"]
    ]
    source = Source(job.run, json.dumps(findings).encode())
    report = implement(source, agent=SELF, yes=True, cwd=job.checkout.root)
    return {"accepted": report.run if report.outcome is Outcome.ACCEPTED else None}


@action(inputs={"concerns": []}, output={"findings": "findings"})
def report_concerns(job: ActionContext) -> dict[str, Any]:
    """Makes a finding of each of a review's `concerns`, which have a `severity` (RETHINK, SIMPLIFY
    or MINOR), `category`, `file`, `line`, `problem` and `suggestion`."""
    return {
        "findings": [
            _concern_place(job, concern["file"], int(concern["line"]))
            | {
                "category": "Refactor",
                "severity": _CONCERN_SEVERITIES[concern["severity"]],
                "title": one_line(concern["problem"], 100),
                "description": f"{concern['severity']} ({concern['category']}) in "
                f"{concern['file']}: {concern['problem']}\n\nSuggestion: {concern['suggestion']}",
            }
            for concern in job.inputs["concerns"]
        ]
    }


def _concern_place(job: ActionContext, path: str, line: int) -> dict[str, Any]:
    """A finding needs a line of one file, while a concern may name a folder or a pattern."""
    root = job.checkout.root
    if (root / path).is_file():
        length = (root / path).read_bytes().count(b"\n") + 1
        return {"file_path": path, "line_start": line if 1 <= line <= length else 1}
    named = [path, *glob.glob(path, root_dir=root, recursive=True, include_hidden=True)]  # noqa: PTH207
    inside = (file for file in job.checkout.files() if any(map(Path(file).is_relative_to, named)))
    if not (files := sorted(file for file in inside if (root / file).is_file())):
        raise WfmError(f"{path} holds no file of the project", "name a file in that concern")
    return {"file_path": files[0], "line_start": 1}
