"""The actions `find_scenarios` and `play_scenarios`."""

from collections.abc import Callable
from typing import Any

from wfm.engine.actions import ActionContext, action
from wfm.errors import InputError, UnverifiableError, WfmError
from wfm.extras.terminal import report
from wfm.extras.terminal.report import DivergenceKind, ScenarioResult
from wfm.extras.terminal.scenario import load_scenarios, scenario_files
from wfm.text import as_tuple, join_first


def _scenarios_for_record(answer: dict[str, Any], mask: Callable[[str], str]) -> dict[str, Any]:
    """Leave screens out of the record, and keep each actual value as one masked line."""

    record = dict(answer)
    if answer.get("problem"):
        record["problem"] = mask(answer["problem"].partition("\n")[0])
    if answer.get("result"):
        record["result"] = report.without_output(answer["result"], mask)
    if answer.get("findings"):
        record["findings"] = [
            finding | {"description": report.without_output(finding["description"], mask)}
            for finding in answer["findings"]
        ]
    return record


@action(inputs={"scenarios": []}, output={"files": ["text"]})
def find_scenarios(job: ActionContext) -> dict[str, Any]:
    """Lists the YAML files that `scenarios`, a list of paths or patterns, stands for."""

    return {"files": scenario_files(job.checkout, as_tuple(job.inputs["scenarios"]))}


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
def play_scenarios(job: ActionContext) -> dict[str, Any]:
    """Plays the files in `scenarios` against the real program. Each divergence becomes a finding.

    It refuses if a file is malformed, if the program cannot start, or if no scenario has one of the
    names in `required`. With `refuse: false` it gives that as `problem`, and no findings.
    """

    files = scenario_files(job.checkout, as_tuple(job.inputs["scenarios"]))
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
        "crashed": kinds.count(DivergenceKind.CRASH),
        "result": report.as_text(outcomes),
        "findings": report.as_findings(outcomes),
    }


def _play(job: ActionContext, files: list[str]) -> list[ScenarioResult]:
    # Loading a workflow imports its actions, and should not pay for pyte and ptyprocess.
    from wfm.extras.terminal.player import play

    root, outcomes = job.checkout.root, []
    scenarios = load_scenarios(root, files)
    names = {scenario.name for scenario in scenarios}
    if missing := [f'"{name}"' for name in as_tuple(job.inputs["required"]) if name not in names]:
        raise InputError(
            f"no scenario is named {join_first(missing, 20)}", "write one for each name"
        )
    for scenario in scenarios:
        outcome = report.redact_result(play(scenario, root), root)
        if (failure := outcome.divergence) and failure.kind is DivergenceKind.NOT_STARTED:
            raise UnverifiableError(
                f"{scenario.path}:{failure.line}: `{outcome.scenario.command}` did not start: "
                f"{failure.actual}",
                "build the program, or correct the command",
                detail=failure.screen,
            )
        outcomes.append(outcome)
    return outcomes
