"""The action `sort_for_commit`."""

from typing import Any

from wfm.actions import Job, action
from wfm.git import changes, history, objects


@action(
    inputs={"since": ""},
    output={
        "head": "optional text",
        "own": ["text"],
        "shared": ["text"],
        "commits": ["text"],
        "strays": ["text"],
    },
)
def sort_for_commit(job: Job) -> dict[str, Any]:
    """Tells the run's work from the user's, before and after an agent commits. It commits nothing.

    `own` are the run's files that are still uncommitted, and `shared` those that also hold earlier
    work of the user's. `commits` are those after the commit `since`, and `strays` the files in them
    that were uncommitted already when the run began.
    """
    checkout, users = job.checkout, set(job.unrelated)
    head, since = objects.commit_id(checkout.root, "HEAD"), job.inputs["since"]
    commits, committed = [], set()
    # Before the first commit there is no `since` to give.
    if head and (since or not job.base):
        span = f"{since}..HEAD" if since else "HEAD"
        commits = history.one_line_each(checkout.root, span)
        committed = changes.touched_in(checkout.root, span)
    pending = checkout.status().keys() & job.changed
    return {
        "head": head,
        "own": sorted(pending - users),
        "shared": sorted(pending & users),
        "commits": commits,
        "strays": sorted(committed & users),
    }
