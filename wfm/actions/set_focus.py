"""The action `set_focus`."""

from typing import Any

from wfm.actions import Job, action


@action(inputs={"focus": "", "next_steps": []})
def set_focus_action(job: Job) -> dict[str, Any]:
    """Records the `focus` and the `next_steps`, which open the next briefing."""
    from wfm.memory.session_events import set_focus

    set_focus(job.inputs["focus"], next_steps=job.inputs["next_steps"], cwd=job.checkout.root)
    return {}
