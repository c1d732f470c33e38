"""Turns a change into the whole amendment of a file, and proves that the result can be used."""

from dataclasses import dataclass
from datetime import UTC, datetime

from wfm.contracts.gaps import unseen
from wfm.contracts.grading import contract_of, grade
from wfm.errors import InputError
from wfm.git.diff import blob_hash, patch
from wfm.layout import META_PATH, WORKFLOW_SUFFIX, is_workflow_file
from wfm.learning.proposals import applying, changes, describing, hunks
from wfm.learning.proposals.records import Applied, Case
from wfm.store import links
from wfm.workflows import reading, versions
from wfm.workflows.catalog import Catalog
from wfm.workflows.editing import UnfitError, line_ends, sections
from wfm.workflows.editing.front_matter import FrontMatter


@dataclass(frozen=True)
class Amendment:
    path: str
    old: bytes | None
    """The project's file."""
    original: bytes | None
    """That file, or the built-in one or plugin's that the new file will override."""
    new: bytes
    applied: Applied

    @property
    def diff(self) -> str:
        """For `git apply`. A new override is a whole new file."""
        return patch(self.path, self.old, self.new).decode()


def path_of(workflow: str) -> str:
    return f"{META_PATH}/{workflow}{WORKFLOW_SUFFIX}"


def prepare(catalog: Catalog, case: Case, name: str) -> Amendment:
    """`name` is the proposal's, for the note. Raises `UnfitError`."""
    try:
        return _prepare(catalog, case, name)
    except InputError as error:
        raise UnfitError(error.message) from None


def _prepare(catalog: Catalog, case: Case, name: str) -> Amendment:
    change = case.worded
    entry, own = catalog.entries.get(change.workflow), catalog.own.get(change.workflow)
    path = own.shown if own else path_of(change.workflow)
    if not is_workflow_file(path):
        raise UnfitError(f"{path} is no place for a workflow")
    if not links.is_direct(catalog.root, path):
        raise UnfitError(f"{path} is a link")
    if own and own != entry:
        raise UnfitError(f"{path} is prose, and would be overwritten")
    old = catalog.project_file(path)

    if isinstance(change, changes.NewWorkflow) and not entry:
        original, before, was, text = None, "", None, applying.created(change)
        version = applying.outline(text).version
    else:
        was = catalog.load(change.workflow).workflow
        original = old if old is not None else catalog.entries[change.workflow].file.read_bytes()
        before = reading.decode(original, path)
        before += "" if before.endswith("\n") else "\n"
        if (text := applying.edited(before, change)) == before:
            raise UnfitError("the workflow has this change already")
        if catalog.with_file(path, text.encode()).load(change.workflow).workflow == was:
            raise UnfitError("the project's settings replace what it would change")
        text, version = applying.expecting(text, case.expects), versions.raised(was.version)
    after = _stamped(text, version, f"{name}. {describing.title(change)}.")
    new = line_ends.as_saved(original or b"", after)
    _require_no_new_gap(catalog, change.workflow, catalog.with_file(path, new))
    applied = Applied(
        path=path,
        previous=was.version if was else None,
        version=version,
        diff=patch(path, original, new).decode(),
        replaces=blob_hash(old) if old else None,
        writes=blob_hash(new),
        hunks=hunks.between(before, text) if was else (),
    )
    return Amendment(path, old, original, new, applied)


def _stamped(text: str, version: str, note: str) -> str:
    front = FrontMatter(text)
    front.set(["version"], version, after=["name"])
    is_a_phase = any(phase.id == "changelog" for phase in applying.outline(text).phases)
    line = f"- {version}, {datetime.now(UTC):%Y-%m-%d}: {note}"
    return sections.add_to_section(str(front), "Change log" if is_a_phase else "Changelog", line)


def _require_no_new_gap(before: Catalog, name: str, after: Catalog) -> None:
    contract = contract_of(before)
    if gaps := grade(after, after.entries[name], contract).gaps:
        known = grade(before, before.entries[name], contract).gaps if name in before.entries else []
        if added := unseen(gaps, known):
            raise UnfitError(f"it would break the workflow contract: {added[0].message}")
