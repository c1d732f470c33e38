"""Approves, defers or rejects a proposal in the checkout."""

import os
from typing import Literal

from wfm import symlinks
from wfm.engine.workflow_run import Cwd
from wfm.errors import InputError, WfmError
from wfm.files import write_atomically
from wfm.git.repo import Repo
from wfm.learning import patterns, summaries
from wfm.learning.proposals import amend, listing
from wfm.learning.proposals.listing import Proposal
from wfm.learning.proposals.store import (
    ProposalState,
    ProposalStore,
    add_record,
    edit_store,
    read_store,
)
from wfm.paths import MANAGER_STATE_PATH
from wfm.redaction.redact import Redactor
from wfm.text import one_line
from wfm.workflows.catalog import Catalog
from wfm.workflows.edit import EditError

ProposalDecision = Literal["approved", "deferred", "rejected"]


def decide_proposal(
    id: str, decision: ProposalDecision, *, why: str = "", cwd: Cwd = "."
) -> Proposal:
    """Record a person's decision. An approval amends the workflow. Nothing is committed."""
    if os.environ.get("WFM_RUN"):
        raise WfmError("only a person can decide on a proposal", "tell the user what you think")
    checkout = Repo.discover(cwd)
    read_store(checkout).find(id)  # A wrong id makes no folder.
    with edit_store(checkout) as store:
        state = store.find(id)
        if state.status != decision:
            require_undecided(state)
            facts = {"by": checkout.user_name, "why": clean_reason(checkout, why)}
            if decision == "approved":
                _approve(checkout, store, state, facts)
            else:
                diff = diff_of(checkout, state) if decision == "rejected" else None
                add_record(checkout, store, state.entry(step=decision, diff=diff, **facts))
    update_summaries(checkout)
    return listing.describe_proposal(checkout, store, state.name)


def require_undecided(state: ProposalState) -> None:
    if state.status == "approved":
        raise InputError(f"{state.id} is approved already", "to undo it, revert its commit")
    if state.status == "rejected":
        hint = f"`wfm proposals show {state.id}` has its diff, if you want to apply it by hand"
        raise InputError(f"{state.id} was rejected, which is final", hint)


def clean_reason(checkout: Repo, why: str) -> str | None:
    return one_line(Redactor.for_checkout(checkout.root)(why), 2000) or None


def diff_of(checkout: Repo, state: ProposalState) -> str:
    try:
        return amend.prepare(Catalog(checkout.root), state.content, state.name).applied.diff
    except (EditError, InputError):
        return ""


def update_summaries(checkout: Repo) -> None:
    if (checkout.root / MANAGER_STATE_PATH).is_file():
        summaries.refresh(checkout, patterns.find_patterns(checkout))


def _approve(
    checkout: Repo, store: ProposalStore, state: ProposalState, facts: dict[str, str | None]
) -> None:
    if state.url:
        raise WfmError(
            f"{state.id} has a pull request, which the same edit here would conflict with",
            f"merging {state.url} is the approval; `wfm proposals sync` reads the outcome",
        )
    try:
        amendment = amend.prepare(Catalog(checkout.root), state.content, state.name)
    except EditError as error:
        hint = f"make the change by hand, or `wfm proposals reject {state.id}`"
        raise EditError(f"{state.id} is stale: {error.message}", hint) from None
    # The record counts only once the file has its note, so a kill between the two changes nothing.
    add_record(checkout, store, state.entry(step="approved", applied=amendment.applied, **facts))
    file = symlinks.writable(checkout.root, amendment.path)
    if amendment.new is None:
        file.unlink()
    else:
        write_atomically(file, amendment.new)
