"""The action `remember`."""

from typing import Any

from wfm.actions import Job, action


@action(
    inputs=dict.fromkeys(
        ("text", "title", "context", "alternatives", "consequences", "status"), ""
    ),
    output={"note": "optional text"},
)
def remember_action(job: Job) -> dict[str, Any]:
    """Stores `text` as a note in the memory bank, or as a decision if any part of one is given.

    A project that has no bank gets none, and nothing is stored.
    """
    from wfm.memory.bank import Bank
    from wfm.memory.notes import remember
    from wfm.memory.scaffold import is_set_up

    if not is_set_up(Bank.open(job.checkout.root)):
        return {}
    parts: dict[str, Any] = {name: str(value) for name, value in job.inputs.items()}
    return {"note": remember(**parts, cwd=job.checkout.root).path}
