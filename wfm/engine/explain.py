"""`wfm workflows` and `explain`: lists workflows, and explains one, a run, or the format."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from wfm.engine import actions, gates
from wfm.engine.workflow_run import Cwd, WorkflowRun
from wfm.errors import InputError
from wfm.git.repo import Repo
from wfm.paths import canonical
from wfm.runs import index
from wfm.workflows import diagram, load, output_schema
from wfm.workflows.catalog import Catalog
from wfm.workflows.model import GATE_KINDS, Workflow


@dataclass(frozen=True)
class WorkflowListing:
    name: str
    kind: str | None
    version: str | None
    summary: str
    origin: str
    error: str | None = None


@dataclass(frozen=True)
class Explanation:
    text: str
    mermaid: str | None = None
    run: str | None = None
    workflows: list[dict[str, Any]] = field(default_factory=list)


def list_workflows(*, cwd: Cwd = ".") -> list[WorkflowListing]:
    """All workflows. A broken one is listed with its error."""
    catalog, found = Catalog(Repo.discover(cwd).root), []
    for name, entry in catalog.entries.items():
        try:
            is_shipped = entry.origin == "built-in" and not catalog.overrides(name)
            known = (
                load.parse_front_matter(catalog.draft(name))
                if is_shipped
                else catalog.load(name).workflow
            )
            found.append(
                WorkflowListing(name, known.kind, known.version, known.summary, entry.origin)
            )
        except InputError as error:
            found.append(WorkflowListing(name, None, None, "", entry.origin, error.message))
    return found


def explain(subject: str, *, cwd: Cwd = ".") -> Explanation:
    """Explain `subject`: a workflow's name, a run's id, `gates` or `actions`."""
    if subject == "gates":
        texts = (inspect.getdoc(gates.of_kind(kind).check) or "" for kind in GATE_KINDS)
        return Explanation("\n".join(" ".join(text.split()) for text in texts))
    if subject == "actions":
        return Explanation("\n\n".join(map(_explain_action, actions.names())))
    checkout = Repo.discover(cwd)
    catalog = Catalog(checkout.root)
    if canonical(subject) not in catalog.entries and (found := index.find(checkout, subject)):
        state = WorkflowRun.open(checkout, found.folder).state
        steps = {id: progress.step for id, progress in state.phases.items()}
        return _explain_workflow(state.workflow, steps, state.id)
    explained = _explain_workflow(catalog.load_family(subject)[canonical(subject)].workflow)
    return replace(explained, text="\n".join([explained.text, *_override_lines(catalog, subject)]))


def source(name: str, *, cwd: Cwd = ".") -> str:
    """A workflow's file, to copy and change."""
    return Catalog(Repo.discover(cwd).root).text(name)


def _explain_workflow(
    workflow: Workflow, steps: Mapping[str, str] | None = None, run: str | None = None
) -> Explanation:
    facts = workflow.model_dump(include={"name", "kind", "version", "summary", "expects"})
    facts["phases"] = [phase.id for phase in workflow.phases]
    text = diagram.as_outline(workflow, steps)
    return Explanation(text, diagram.as_mermaid(workflow), run, [facts])


def _override_lines(catalog: Catalog, name: str) -> Iterator[str]:
    for path in catalog.overrides(name):
        yield f"\nChanged by {path}:"
        text = load.decode_text(catalog.project_file(path) or b"", path)
        yield from (f"    {line}".rstrip() for line in text.splitlines())


def _explain_action(name: str) -> str:
    action = actions.named(name)
    lines = [f"{name}: {' '.join((action.perform.__doc__ or '').split())}"]
    lines += [f"    with: {', '.join(action.inputs)}"] if action.inputs else []
    lines += [f"    gives: {output_schema.describe(dict(action.output))}"] if action.output else []
    return "\n".join(lines)
