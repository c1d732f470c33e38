"""The action `accept_findings`."""

import json
from typing import Any

from wfm.actions import Job, action


@action(inputs={"findings": []}, output={"accepted": "optional text"})
def accept_findings(job: Job) -> dict[str, Any]:
    """Accepts a plan of `wfm implement` for these `findings`, for the workflow `fix_findings` to
    land.

    Only the project's own checks verify them: whoever started the run has not seen the commands
    that the findings name. Gives `accepted`, the plan's id, unless there is nothing to try.
    """
    from wfm.findings.implement import implement
    from wfm.findings.report import Outcome
    from wfm.findings.sources import Source
    from wfm.findings.writing.session import SELF

    findings = [
        {key: value for key, value in finding.items() if key not in ("verify_command", "state")}
        for finding in job.inputs["findings"]
    ]
    source = Source(job.run, json.dumps(findings).encode())
    report = implement(source, agent=SELF, yes=True, cwd=job.checkout.root)
    return {"accepted": report.run if report.outcome is Outcome.ACCEPTED else None}
