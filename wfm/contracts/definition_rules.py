"""The checklist, for a workflow in wfm's format.

The engine writes the output file, with the right fields and in the session folder. What is left to
check is whether anything can get into it.
"""

from collections.abc import Iterator

from wfm.contracts import outline
from wfm.contracts.contract import SEVERITIES, Contract
from wfm.contracts.gaps import Category, Gap, Profile
from wfm.findings.model import Finding
from wfm.store.yamlfile import Location
from wfm.workflows import usage
from wfm.workflows.graph import Graph
from wfm.workflows.loading import Loaded
from wfm.workflows.model import Phase, Workflow
from wfm.workflows.variables import answer_shape


def profile(loaded: Loaded, text: str) -> Profile:
    workflow = loaded.workflow
    categories = [
        Category(
            name,
            _line(loaded, ["findings", "categories", name]),
            severity.upper() if severity.upper() in SEVERITIES else None,
        )
        for name, severity in workflow.findings.categories.items()
    ]
    sections = list(outline.read(text).walk())
    line = _line(loaded, ["contract"])
    return Profile(workflow.kind, categories, workflow.contract, line, sections)


def gaps(loaded: Loaded, contract: Contract) -> Iterator[Gap]:
    workflow = loaded.workflow
    finders = [phase for phase in workflow.phases if "findings" in answer_shape(workflow, phase)]
    if workflow.kind == "analysis":
        yield from _analysis(loaded, finders, contract)
    elif finders and not _uses_findings(workflow, finders):
        yield Gap(
            "kind",
            _line(loaded, ["kind"]),
            f'"{finders[-1].id}" reports findings, which no later phase mends and no file keeps',
            "write `kind: analysis`, or add a phase that mends them",
        )
    if not any(usage.commands(workflow)) and not any(p.workflow for p in workflow.phases):
        hint = 'give a phase the gate `passes: "{{ commands.test }}"`'
        yield Gap("gates", _line(loaded, ["phases"]), "no command checks its work", hint)


def _analysis(loaded: Loaded, finders: list[Phase], contract: Contract) -> Iterator[Gap]:
    workflow, rules = loaded.workflow, _line(loaded, ["findings"])
    callers = [(at, phase) for at, phase in enumerate(workflow.phases) if phase.workflow]
    if not finders and callers:
        at, phase = callers[-1]
        yield Gap(
            "handoff",
            _line(loaded, ["phases", at]),
            f"any findings stay in the folder of {phase.workflow}, and its own file is empty",
            f'give "{phase.id}" `output: {{findings: findings}}`',
        )
    elif not finders:
        yield Gap(
            "delivers",
            _line(loaded, ["kind"]),
            f"no phase can report findings, so {contract.outputs['analysis']} is always empty",
            "add `findings: findings` to a phase's `output`, or write `kind: advisory`",
        )
    # Findings from an action or another workflow bring their own categories and commands.
    if not any(phase.doer in ("agent", "run") for phase in finders):
        return
    if not workflow.findings.categories:
        hint = "list them under `findings:`, as in `categories: {Refactor: MEDIUM}`"
        yield Gap("categories", rules, "defines no categories for its findings", hint)
    if not workflow.findings.verify:
        yield Gap(
            "verification",
            rules,
            "gives no fallback for verify_command",
            'add `verify: "{{ commands.test }}"` under `findings:`',
            ("fallback",),
        )
    if lost := tuple(f for f in contract.fields.required if f not in Finding.model_fields):
        hint = "wfm keeps only a finding's own fields, so ask for it in `description`"
        yield Gap("fields", rules, f"its findings cannot have {', '.join(lost)}", hint, lost)


def _uses_findings(workflow: Workflow, finders: list[Phase]) -> bool:
    graph = Graph(workflow)
    is_shown = "findings" in workflow.report
    return is_shown or any(graph.after(p.id) or p.then or p.rounds for p in finders)


def _line(loaded: Loaded, location: Location) -> int:
    number = loaded.place(location).rpartition(":")[2]
    return int(number) if number.isdigit() else 1
