"""Repeats a run's checks on a commit that is about to be published."""

from typing import TYPE_CHECKING

from wfm.actions import Job
from wfm.errors import WfmError
from wfm.wording import listed

if TYPE_CHECKING:
    from wfm.checks.workspace import Furnishing, Workspace


def furnishing(job: Job) -> "Furnishing":
    from wfm.checks.workspace import Furnishing

    config = job.settings()
    return Furnishing(config.limits.timeout, listed(config.commands.setup), config.copy_files)


def prove(job: Job, workspace: "Workspace", tree: str, hint: str) -> None:
    """The checkout has files that the commit lacks, so what passed there proves nothing of it."""
    from wfm.checks.checkout_watch import CheckoutWatch
    from wfm.checks.result import Result, classify

    watch = CheckoutWatch(workspace.repo.root)
    for command in job.proven:
        with watch.watching():
            done = workspace.run(command, {"WFM_RUN": job.run})
        outcome = "rewrote" if workspace.tidy() and done.succeeded else classify(done)
        result = Result(outcome=outcome, exit_code=done.exit_code, output=done.output)
        if written := watch.error():
            raise written
        if outcome != "passed":
            problem = f"`{command}` {result.describe()} on {tree}"
            raise WfmError(problem, hint, detail=workspace.redact(done.output))
