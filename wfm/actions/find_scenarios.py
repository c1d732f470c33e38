"""The action `find_scenarios`."""

from typing import Any

from wfm.actions import Job, action
from wfm.wording import listed


@action(inputs={"scenarios": []}, output={"files": ["text"]})
def find_scenarios(job: Job) -> dict[str, Any]:
    """Lists the YAML files that `scenarios`, a list of paths or patterns, stands for."""
    from wfm.terminal.discovery import scenario_files

    return {"files": scenario_files(job.checkout, listed(job.inputs["scenarios"]))}
