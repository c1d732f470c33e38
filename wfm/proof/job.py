"""`wfm prove` as a job, which outlives its caller."""

import os
from typing import TYPE_CHECKING, Any

from wfm import cache, jobs
from wfm.git.repo import Repo

if TYPE_CHECKING:
    from wfm.proof.report import Proof

_PREFIX = "prove-"
_NOT_PROVED_AGAIN = ("require", "sarif")
"""The options that only decide how a proof is judged and shown."""


def prove_as_job(
    caller: jobs.Caller, *, cwd: str | os.PathLike[str] = ".", **options: Any
) -> "Proof":
    """Call `prove`. The same call waits for the job, or stops it if the files have changed."""
    from wfm.proof.outputs import read_change
    from wfm.proof.prove import prove  # `wfm abort` does not need it.

    repo = Repo.discover(cwd)
    given = sorted(
        (name, value)
        for name, value in options.items()
        if name not in _NOT_PROVED_AGAIN and value is not False and value not in (None, ())
    )
    return jobs.Job.named(repo.git_dir, _PREFIX + cache.digest(given)[:16]).run(
        lambda progress: prove(cwd=cwd, progress=progress, **options),
        caller,
        is_outdated=lambda state: read_change(repo, state["base"]).tree != state["tree"],
    )


def stop_unattended_proofs(repo: Repo) -> bool:
    """Stop the work tree's proofs that have lost their caller. Returns whether there were any."""
    found = [job for job in jobs.running(repo.git_dir, f"{_PREFIX}*") if not job.has_caller()]
    for job in found:
        job.stop()
    return bool(found)
