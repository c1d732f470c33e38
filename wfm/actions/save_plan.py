"""The action `save_plan`."""

import re
from typing import Any

from wfm.actions import Job, action


@action(inputs={"steps": [], "criteria": [], "done": ""}, output={"plan_file": "optional text"})
def save_plan(job: Job) -> dict[str, Any]:
    """Writes `steps` and `criteria` as a plan in the memory bank, or ticks off the plan in `done`.

    A project that has no bank gets none, and nothing is written.
    """
    from wfm.memory import summaries
    from wfm.memory.bank import Bank
    from wfm.memory.documents import bullets, create, file_stem, line, sections
    from wfm.memory.scaffold import is_set_up

    if not is_set_up(Bank.open(job.checkout.root)):
        return {}
    with summaries.editing(job.checkout.root) as bank:
        if path := job.inputs["done"]:
            if path in bank.files:
                bank.write(path, re.sub(rb"(?m)^- \[ \]", b"- [x]", bank.read(path)))
            return {"plan_file": path}
        title = line(job.request, 100)
        body = sections(
            steps=bullets(job.inputs["steps"], "- [ ] "),
            success_criteria=bullets(job.inputs["criteria"], "- [ ] "),
        )
        name = f"plans/{file_stem(title)}-{{id}}-plan.md"
        return {"plan_file": create(bank, "plan", name, f"Plan: {title}", body).path}
