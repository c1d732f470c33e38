"""A proposal's branch: the amended workflow and the record of its approval, on top of a base."""

from dataclasses import dataclass

from wfm.contracts import revisions
from wfm.errors import InputError
from wfm.git import objects
from wfm.git.checkout import Checkout
from wfm.git.commits import commit_files
from wfm.git.diff import blob_hash
from wfm.learning.proposals import amending, describing
from wfm.learning.proposals.docket import Pull
from wfm.learning.proposals.gathering import MAX_EVIDENCE
from wfm.learning.proposals.records import PROPOSALS_PATH, Applied, Case, Entry
from wfm.workflows.catalog import Catalog

_TRAILER = "Wfm-Proposal"


@dataclass(frozen=True)
class Built:
    tip: str
    case: Case
    applied: Applied


def build(checkout: Checkout, base: str, pull: Pull, case: Case) -> Built:
    """Raises `UnfitError`. The record has a new name, so it collides with none in a checkout."""
    catalog = Catalog(checkout.root, revisions.files_at(checkout, base), alone=True)
    amendment = amending.prepare(catalog, case, pull.name)
    workflow, trailer = case.change.workflow, f"\n\n{_TRAILER}: {pull.name}\n"
    if amendment.original and amendment.old is None:
        copy = f"chore(wfm): copy the workflow {workflow}, to amend it{trailer}"
        base = commit_files(checkout.root, base, {amendment.path: amendment.original}, copy)
    case = case.model_copy(update={"evidence": case.evidence[-MAX_EVIDENCE:]})
    record = Entry(
        step="approved", id=pull.id, problem=pull.problem, case=case, applied=amendment.applied
    )
    files = {amendment.path: amendment.new, record.new_path(): record.encode()}
    # Nothing that a run printed goes here, where a forge would act on its words.
    message = (
        f"chore(wfm): amend {workflow} ({pull.id})\n\n{describing.title(case.change)}.{trailer}"
    )
    return Built(commit_files(checkout.root, base, files, message), case, amendment.applied)


def read(checkout: Checkout, tip: str, pull: Pull) -> Built | None:
    """`None` if its record has been taken out."""
    listing = checkout.git("ls-tree", "--name-only", tip, "--", f"{PROPOSALS_PATH}/").splitlines()
    for path in (path for path in listing if f"/{pull.id}_approved_" in path):
        try:
            entry = Entry.decode(checkout.show(tip, path) or b"", path)
        except InputError:
            continue
        if entry.problem == pull.problem and entry.applied:
            return Built(tip, entry.case, entry.applied)
    return None


def file_at(checkout: Checkout, commit: str, path: str) -> bytes | None:
    found = objects.look_up(checkout.root, [(commit, path)]).get((commit, path))
    return objects.read_blobs(checkout.root, [found.id])[found.id] if found else None


def is_behind(checkout: Checkout, built: Built, base: str) -> bool:
    """Whether the workflow has changed on the base, so that merging might conflict."""
    now = file_at(checkout, base, built.applied.path)
    return (blob_hash(now) if now else None) != built.applied.replaces


def is_untouched(checkout: Checkout, built: Built, pull: Pull) -> bool:
    """Whether it is as wfm made it, so that making it again loses nobody's work."""
    message = checkout.git("show", "-s", "--format=%B", built.tip, "--")
    changed = checkout.git("diff-tree", "-r", "--name-only", "--no-commit-id", built.tip)
    is_own = f"{_TRAILER}: {pull.name}" in message and len(changed.splitlines()) == 2
    written = file_at(checkout, built.tip, built.applied.path) or b""
    return is_own and blob_hash(written) == built.applied.writes
