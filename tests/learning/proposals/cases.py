"""Observations to raise proposals from, and the workflow that they are about."""

from learning import synthetic

from wfm.git.repo import Repo
from wfm.learning.history import History
from wfm.learning.observation import Evidence, Observation
from wfm.learning.proposals import listing
from wfm.learning.proposals.amend import prepare
from wfm.learning.proposals.changes import Advise
from wfm.learning.proposals.create import create_proposals
from wfm.learning.proposals.records import PROPOSALS_PATH, ProposalContent
from wfm.workflows.catalog import Catalog

PATH = "specs/meta/hotfix_workflow.md"


def advice(text="Run the tests first.", phase="repair", workflow="hotfix", **more):
    return Advise(workflow=workflow, phase=phase, advice=text, **more)


def amend(root, change, **facts):
    case = ProposalContent(
        key="key",
        type=getattr(change, "type", "PROMPT_REFINEMENT"),
        confidence="HIGH",
        observation="",
        change=change,
        occurrences=0,
        evidence=[],
        **facts,
    )
    return prepare(Catalog(root), case, "WA-2026-001-0123abcd")


def observe(project, change=None, key="refusals", runs=None, history=None):
    """Gather one observation, which cites `runs`."""
    change, runs = change or advice(), runs or synthetic.runs(3, "hotfix")
    evidence = tuple(Evidence(run.run, "it was refused") for run in runs)
    seen = Observation(key, "KIND", change.workflow, None, "MEDIUM", "It fails.", evidence, change)
    return create_proposals(Repo.discover(project.root), [seen], History(history or runs))


def listed(project, history=None):
    return listing.all_proposals(Repo.discover(project.root), History(history or []))


def status_by_id(project):
    return {each.id: each.status for each in listed(project).proposals}


def records(project):
    return {file.name: file.read_bytes() for file in (project.root / PROPOSALS_PATH).glob("*")}
