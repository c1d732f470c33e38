"""The action `recall`."""

from typing import Any

from wfm.actions import Job, action
from wfm.wording import one_line

_EXCERPT = 300


@action(inputs={"query": "", "limit": 4}, output={"recalled": "table"})
def recall_action(job: Job) -> dict[str, Any]:
    """Finds what the memory bank knows about `query`, by default the request."""
    from wfm.memory import notes, tasks
    from wfm.memory.bank import Bank

    bank, limit = Bank.open(job.checkout.root), job.inputs["limit"]
    # The run's own log repeats the request, and so would always come first.
    in_hand = {task.path for task in tasks.open_tasks(bank)}
    query = job.inputs["query"] or job.request
    found = notes.recall(query, limit=limit + len(in_hand), cwd=bank.root) if bank.files else []
    rows = [
        {
            "path": memory.path,
            "says": one_line(memory.excerpt, _EXCERPT),
            "stale": "; ".join(stale.describe() for stale in memory.stale),
        }
        for memory in found
        if memory.path not in in_hand and not memory.superseded_by
    ]
    return {"recalled": rows[:limit]}
