"""The action `play_scenarios`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from wfm.engine.actions import Job, action
from wfm.errors import InputError, UnverifiableError, WfmError
from wfm.text import listed, some

if TYPE_CHECKING:
    from wfm.extras.terminal.player import Outcome


def _scenarios_for_record(answer: dict[str, Any], mask: Callable[[str], str]) -> dict[str, Any]:
    """A screen stays on this machine. What was found on it instead is one masked line."""
    from wfm.extras.terminal.report import without_output

    kept = dict(answer)
    if answer.get("problem"):
        kept["problem"] = mask(answer["problem"].partition("\n")[0])
    if answer.get("result"):
        kept["result"] = without_output(answer["result"], mask)
    if answer.get("findings"):
        kept["findings"] = [
            finding | {"description": without_output(finding["description"], mask)}
            for finding in answer["findings"]
        ]
    return kept


@action(
    inputs={"scenarios": [], "required": [], "refuse": True},
    output={
        "files": ["text"],
        "played": "number",
        "diverged": "number",
        "crashed": "number",
        "result": "optional text",
        "problem": "optional text",
        "findings": "findings",
    },
    for_record=_scenarios_for_record,
)
def play_scenarios(job: Job) -> dict[str, Any]:
    """Plays the files in `scenarios` against the real program. Each divergence becomes a finding.

    It refuses if a file is malformed, if the program cannot start, or if no scenario has one of the
    names in `required`. With `refuse: false` it gives that as `problem`, and no findings.
    """
    from wfm.extras.terminal import report
    from wfm.extras.terminal.player import Kind
    from wfm.extras.terminal.scenario import scenario_files

    files = scenario_files(job.checkout, listed(job.inputs["scenarios"]))
    try:
        outcomes = _play(job, files)
    except WfmError as error:
        if job.inputs["refuse"]:
            raise
        problem = error.describe()
        problem += f"\n{error.detail}" if error.detail else ""
        return {"files": files, "played": 0, "diverged": 0, "crashed": 0, "problem": problem}
    kinds = [outcome.divergence.kind for outcome in outcomes if outcome.divergence]
    return {
        "files": files,
        "played": len(outcomes),
        "diverged": len(kinds),
        "crashed": kinds.count(Kind.CRASH),
        "result": report.as_text(outcomes),
        "findings": report.as_findings(outcomes),
    }


def _play(job: Job, files: list[str]) -> list["Outcome"]:
    from wfm.extras.terminal.player import Kind, masked, play
    from wfm.extras.terminal.scenario import load_scenarios

    root, outcomes = job.checkout.root, []
    scenarios = load_scenarios(root, files)
    names = {scenario.name for scenario in scenarios}
    if missing := [f'"{name}"' for name in listed(job.inputs["required"]) if name not in names]:
        raise InputError(f"no scenario is named {some(missing, 20)}", "write one for each name")
    for scenario in scenarios:
        outcome = masked(play(scenario, root), root)
        if (failure := outcome.divergence) and failure.kind is Kind.NOT_STARTED:
            raise UnverifiableError(
                f"{scenario.path}:{failure.line}: `{outcome.scenario.command}` did not start: "
                f"{failure.actual}",
                "build the program, or correct the command",
                detail=failure.screen,
            )
        outcomes.append(outcome)
    return outcomes


# MERGED actions.find_scenarios: The action `find_scenarios`.


@action(inputs={"scenarios": []}, output={"files": ["text"]})
def find_scenarios(job: Job) -> dict[str, Any]:
    """Lists the YAML files that `scenarios`, a list of paths or patterns, stands for."""
    from wfm.extras.terminal.scenario import scenario_files

    return {"files": scenario_files(job.checkout, listed(job.inputs["scenarios"]))}
