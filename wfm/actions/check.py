"""The action `check`."""

from typing import Any

from wfm.actions import Job, action


@action()
def do_nothing(job: Job) -> dict[str, Any]:
    """Does nothing, for a phase that is only its gates and jumps."""
    return {}
