"""The action `measure_completion`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from wfm.actions import Job, action
from wfm.wording import one_line

Row = Mapping[str, Any]


@action(
    inputs={"tasks": [], "steps": [], "tests": "", "owed": [], "minor": 80},
    output={
        "completion_percentage": "number",
        "critical_complete": "boolean",
        "unfinished": ["text"],
        "queue": "table",
        "owed": "table",
        "dropped": ["text"],
    },
)
def measure_completion(job: Job) -> dict[str, Any]:
    """Computes how much of a plan is done, from evidence, and queues what is to be done again.

    `tasks` come from `parse_todos`. One is complete if its file has content that this run has
    changed. `steps` are the tries at them: `number`, `execution_success`, and whether the file was
    `untouched`. Failing `tests` (their command) are one more task, and a critical one. From `minor`
    percent up, the task before the first unfinished one is queued too. `owed` is what the last
    measure gave under that name: the tasks that were never finished. Those whose file the plan no
    longer has are `dropped`.
    """
    tasks, tests = list(job.inputs["tasks"]), job.inputs["tests"]
    claims = Counter(task["file"] for task in tasks)
    lacks = [_lack(job, task, is_shared=claims[task["file"]] > 1) for task in tasks]
    dropped = [task for task in job.inputs["owed"] if task["file"] not in claims]
    owed = [task for task, lack in zip(tasks, lacks, strict=True) if lack]
    lacks = [
        lack and f"task {task['number']}: {lack}" for task, lack in zip(tasks, lacks, strict=True)
    ]
    # Tests that pass earn nothing: they may have passed before any work was done.
    if tests and tests not in job.proven:
        prompt = f"Run `{tests}`, and mend what makes it fail. Do not weaken a test."
        repair = {"number": 0, "prompt": prompt, "critical": True}
        tasks.append(dict.fromkeys(("role", "context", "output", "file"), "") | repair)
        lacks.append(f"the tests fail (`{tests}`)")
    left = [at for at, lack in enumerate(lacks) if lack]
    percentage = 100 * (len(tasks) - len(left)) // max(len(tasks), 1)
    previous = [left[0] - 1] if left and left[0] and percentage >= job.inputs["minor"] else []
    return {
        "completion_percentage": percentage,
        "critical_complete": not any(tasks[at]["critical"] for at in left),
        "unfinished": [lacks[at] for at in left],
        "queue": [tasks[at] for at in (*previous, *left)],
        "owed": [*dropped, *owed],
        "dropped": [f"{one_line(task['prompt'], 160)} ({task['file']})" for task in dropped],
    }


def _lack(job: Job, task: Row, *, is_shared: bool) -> str | None:
    path = task["file"]
    file = job.checkout.root / path
    steps: Sequence[Row] = [s for s in job.inputs["steps"] if s["number"] == task["number"]]
    if file.is_symlink() or not file.is_file():
        return f"{path} is not there"
    if not file.stat().st_size:
        return f"{path} is empty"
    if path not in job.changed:
        return f"{path} is as it was before the run"
    if is_shared and all(step["untouched"] for step in steps):
        return f"{path} was changed only for other tasks"
    # An agent's word cannot complete a task, but it can admit a failure.
    if steps and not steps[-1]["execution_success"]:
        return f"the work on {path} was reported as failed"
    return None
