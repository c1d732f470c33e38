"""The action `record_error`."""

from typing import Any

from wfm.actions import Job, action


@action(
    inputs={"error": "", "resolved": ""},
    output={"error": "optional text", "record": "optional text", "cures": "table"},
)
def record_error_action(job: Job) -> dict[str, Any]:
    """Records an `error` in the memory bank, or what `resolved` it, and finds known cures.

    A project that has no bank gets none, and nothing is recorded.
    """
    from wfm.memory.bank import Bank
    from wfm.memory.failures import record_error
    from wfm.memory.scaffold import is_set_up

    error = job.inputs["error"]
    if not is_set_up(Bank.open(job.checkout.root)):
        return {"error": error}
    recorded = record_error(error, resolved=job.inputs["resolved"], cwd=job.checkout.root)
    cures = [
        {"path": like.path, "cure": like.resolution} for like in recorded.similar if like.resolution
    ]
    return {"error": error, "record": recorded.path, "cures": cures}
