"""Puts proposals up for review, as pull requests or local branches, and reads what came of it.

The forge is asked first every time, since a fresh clone knows nothing of what it opened before.
"""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from wfm import forges, user_dirs
from wfm.config import Config
from wfm.engine.workflow_run import Cwd
from wfm.errors import InputError, WfmError
from wfm.forges import pull_requests, text
from wfm.forges.base import PullRequest
from wfm.git import objects
from wfm.git.commits import commit_files
from wfm.git.history import LogEntry, changed_files
from wfm.git.objects import blob_hash, files_in
from wfm.git.repo import Repo
from wfm.learning.proposals import amend, decide, listing, records, store
from wfm.learning.proposals.create import MAX_EVIDENCE
from wfm.learning.proposals.listing import Proposal
from wfm.learning.proposals.records import (
    PROPOSALS_PATH,
    AppliedAmendment,
    ProposalContent,
    ProposalRecord,
)
from wfm.learning.proposals.store import BRANCH, ProposalBranch, ProposalState
from wfm.locks import lock_directory
from wfm.paths import is_under
from wfm.text import count
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading
from wfm.workflows.edit import EditError

# MERGED learning.proposals.branches: A proposal's branch: the amended workflow and the record of
# its approval, on top of a base.


_TRAILER = "Wfm-Proposal"


@dataclass(frozen=True)
class _BranchContent:
    tip: str
    case: ProposalContent
    applied: AppliedAmendment


def _build_branch(
    checkout: Repo, base: str, pull: ProposalBranch, case: ProposalContent
) -> _BranchContent:
    """Raises `UnfitError`. The record has a new name, so it collides with none in a checkout."""
    catalog = Catalog(checkout.root, grading.files_at(checkout, base), alone=True)
    amendment = amend.prepare(catalog, case, pull.name)
    workflow, trailer = case.change.workflow, f"\n\n{_TRAILER}: {pull.name}\n"
    if amendment.original and amendment.old is None:
        copy = f"chore(wfm): copy the workflow {workflow}, to amend it{trailer}"
        base = commit_files(checkout.root, base, {amendment.path: amendment.original}, copy)
    case = case.model_copy(update={"evidence": case.evidence[-MAX_EVIDENCE:]})
    record = ProposalRecord(
        step="approved", id=pull.id, problem=pull.problem, case=case, applied=amendment.applied
    )
    files = {amendment.path: amendment.new, record.new_path(): record.encode()}
    # Nothing that a run printed goes here, where a forge would act on its words.
    message = f"chore(wfm): amend {workflow} ({pull.id})\n\n{records.title(case.change)}.{trailer}"
    return _BranchContent(
        commit_files(checkout.root, base, files, message), case, amendment.applied
    )


def _read_branch(checkout: Repo, tip: str, pull: ProposalBranch) -> _BranchContent | None:
    """`None` if its record has been taken out."""
    listing = files_in(checkout.root, tip, PROPOSALS_PATH)
    for path in (path for path in listing if f"/{pull.id}_approved_" in path):
        try:
            entry = ProposalRecord.decode(checkout.show(tip, path) or b"", path)
        except InputError:
            continue
        if entry.problem == pull.problem and entry.applied:
            return _BranchContent(tip, entry.case, entry.applied)
    return None


def _file_at(checkout: Repo, commit: str, path: str) -> bytes | None:
    found = objects.look_up(checkout.root, [(commit, path)]).get((commit, path))
    return objects.read_blobs(checkout.root, [found.id])[found.id] if found else None


def _is_behind(checkout: Repo, built: _BranchContent, base: str) -> bool:
    """Whether the workflow has changed on the base, so that merging might conflict."""
    now = _file_at(checkout, base, built.applied.path)
    return (blob_hash(now) if now else None) != built.applied.replaces


def _is_untouched(checkout: Repo, built: _BranchContent, pull: ProposalBranch, base: str) -> bool:
    """Whether the branch is as wfm made it, so that rebuilding it loses nobody's work."""
    root, path = checkout.root, built.applied.path

    def is_own(commit: LogEntry) -> bool:
        changed = changed_files(root, commit.id)
        is_in_scope = all(each == path or is_under(each, PROPOSALS_PATH) for each in changed)
        return is_in_scope and pull.name in commit.trailers(_TRAILER)

    is_as_written = blob_hash(_file_at(checkout, built.tip, path) or b"") == built.applied.writes
    return is_as_written and pull_requests.is_own_branch(root, built.tip, [base], is_own)


# MERGED learning.proposals.pull_text: The title and the body of a proposal's pull request.


_MAX_LISTED = 10
_WORKFLOW = re.compile(r"<!-- wfm:amends (\w+) -->")


def _pull_title(id: str, case: ProposalContent) -> str:
    return f"{id} ({case.change.workflow}): {records.title(case.change)}"


def _pull_body(id: str, case: ProposalContent, applied: AppliedAmendment) -> str:
    impact, workflow = records.impact(case), case.change.workflow
    versions = " to ".join(text.plain(v) for v in (applied.previous, applied.version) if v)
    evidence = [f"- {text.plain(e.run)}: {text.plain(e.shows, 240)}" for e in case.evidence]
    if (more := case.occurrences - len(evidence[-_MAX_LISTED:])) > 0:
        evidence = [*evidence[-_MAX_LISTED:], f"- and {more:,} earlier"]
    override = (
        f"`{workflow}` is not the project's own yet. The first commit copies it as it is, "
        "and the second makes this change."
    )
    parts = [
        f"<!-- wfm:amends {workflow} -->",
        f"**{id}** is a {case.type} of the workflow `{workflow}`, version {versions}. "
        f"Confidence is {case.confidence}, from {count(case.occurrences, 'occurrence')}.",
        "**Merging this is the approval.** To reject it, say why in a comment and close it: "
        "it is then not proposed again.",
        "### Observation",
        text.plain(case.observation, 600),
        "### Change",
        override if applied.previous and not applied.replaces else "",
        text.block(applied.diff, "diff"),
        "### Impact",
        f"- **Benefit:** {text.plain(impact.benefit, 400)}\n"
        f"- **Risk:** {impact.risk}\n- **Rollback:** {impact.rollback}",
        "### Evidence",
        "\n".join(evidence),
    ]
    return "\n\n".join(filter(None, parts))


def _opening_comment(why: str | None, old_body: str) -> str:
    """What the person who opened it had to say, which outlasts updates."""
    kept = re.search(r"(?m)^> [^\r\n]*", old_body.partition("<!-- wfm:amends")[0])
    return f"> {text.plain(why, 2000)}\n\n" if why else f"{kept[0]}\n\n" if kept else ""


def _amended_workflow(body: str) -> str | None:
    found = _WORKFLOW.search(body)
    return found[1] if found else None


_STATE_PRIORITY = {"closed": 0, "open": 1, "merged": 2}


@dataclass(frozen=True)
class ReviewResult:
    proposals: list[Proposal]
    forge: str | None
    """Its name. Without one, local branches serve."""
    notes: list[str] = field(default_factory=list)
    """What was done, and what was left."""
    warnings: list[str] = field(default_factory=list)


def open_proposal(id: str | None = None, *, why: str = "", cwd: Cwd = ".") -> ReviewResult:
    """With no id, every pending one whose turn it is. The checkout is not touched."""
    checkout = Repo.discover(cwd)
    problem = store.read_store(checkout).find(id).problem if id is not None else None
    with _open_session(checkout) as desk:
        if problem:
            desk.open(desk.matter(problem), why)
            return desk.review([desk.matter(problem)])
        pending = [each for each in desk.docket.matters() if each.status == "pending"]
        for matter in sorted(pending, key=_urgency):
            try:
                desk.open(desk.matter(matter.problem), why)
            except EditError as error:
                desk.notes.append(f"{error.message}.")
        return desk.review(desk.docket.matters())


def sync_proposals(*, cwd: Cwd = ".") -> ReviewResult:
    """Merged is approved, and closed is rejected. A branch that is behind is made again."""
    checkout = Repo.discover(cwd)
    with _open_session(checkout) as desk:
        for pull in list(desk.docket.pulls.values()):
            desk.follow(pull)
    decide.update_summaries(checkout)
    return desk.review(desk.docket.matters())


def _urgency(matter: ProposalState) -> tuple[bool, bool, int]:
    case = matter.case
    return case.change.kind != "revert", case.confidence != "HIGH", -case.occurrences


@contextlib.contextmanager
def _open_session(checkout: Repo) -> Iterator["_ReviewSession"]:
    folder = user_dirs.cache_directory(checkout.common_dir) / "review"
    folder.mkdir(parents=True, exist_ok=True)
    with lock_directory(folder):
        desk = _ReviewSession(checkout)
        try:
            yield desk
        finally:
            store.cache_pulls(checkout, desk.docket)


class _ReviewSession:
    def __init__(self, checkout: Repo) -> None:
        self.checkout, self.repository = checkout, Repo.discover(checkout.root).require_commit()
        config = Config.load(checkout.root)
        self.forge = forges.find_forge(checkout.root, config)
        self.notes: list[str] = []
        self.requests: dict[str, PullRequest] = {}
        """The one that counts, for each problem."""
        if self.forge:
            self.forge.me()
            self.trunk = config.default_branch or self.forge.default_branch()
            # Listed before the fetch, so that whatever is listed as merged is in the base.
            listed = self.forge.pulls()
            base = self.forge.remote.fetch(self.trunk)
        else:
            self.trunk, listed = store.default_branch(checkout) or "HEAD", []
            found = map(self.repository.resolve, (f"refs/heads/{self.trunk}", "HEAD"))
            base = next(filter(None, found))
        if base is None:
            raise InputError(f"the remote has no branch {self.trunk}", "push it first")
        self.base, self.docket = base, store.read_store(checkout)
        for request in sorted(listed, key=lambda each: (_STATE_PRIORITY[each.state], each.number)):
            self._hear(request)

    def matter(self, problem: str) -> ProposalState:
        return next(each for each in self.docket.matters() if each.problem == problem)

    def review(self, matters: list[ProposalState]) -> ReviewResult:
        shown = listing.describe_proposals(self.checkout, self.docket, matters)
        warnings = self.docket.warnings + self.docket.clashes()
        return ReviewResult(shown, self.forge.name if self.forge else None, self.notes, warnings)

    def open(self, matter: ProposalState, why: str) -> None:
        decide.require_undecided(matter)
        self._require_its_turn(matter)
        pull = ProposalBranch(self.docket.public_id(matter), matter.problem)
        try:
            self._publish(pull, matter.case, decide.clean_reason(self.checkout, why))
        except EditError as error:
            raise self._unfit(matter, error) from None
        if pull.id != matter.id:
            self.notes.append(f"Another proposal has the id {matter.id}, so this is {pull.id}.")
        if self.forge:
            self.notes.append(f"{pull.id} is open for review: {self.requests[pull.problem].url}")
        else:
            self.docket.pulls[pull.problem] = pull
            self.notes.append(f"{pull.id} is on the branch {pull.branch}.")

    def follow(self, pull: ProposalBranch) -> None:
        known = any(entry.problem == pull.problem for entry in self.docket.entries)
        matter = self.matter(pull.problem) if known else None
        request = self.requests.get(pull.problem)
        step = matter.decision.step if matter and matter.decision else None
        if matter and step not in ("approved", "merged") and self._is_merged(matter, pull):
            tip = self._local_tip(pull)
            built = _read_branch(self.checkout, tip, pull) if tip else None
            self._record(matter, step="merged", url=pull.url, applied=built and built.applied)
        elif matter and request and pull.state == "closed" and step in (None, "deferred"):
            self._reject(matter, request)
        elif matter and matter.is_decided:
            self._withdraw(matter, request)
        elif pull.state == "open" and (request or not self.forge):
            self._refresh(pull, matter)

    def _hear(self, request: PullRequest) -> None:
        if named := BRANCH.fullmatch(request.head):
            workflow = _amended_workflow(request.body)
            self.docket.pulls[named[2]] = ProposalBranch(
                named[1], named[2], request.state, request.url, workflow
            )
            self.requests[named[2]] = request

    def _require_its_turn(self, matter: ProposalState) -> None:
        """Two amendments of one file would conflict, at its version if nowhere else."""
        if self._is_up(matter.pull):
            return
        matters = {each.problem: each for each in self.docket.matters()}
        for pull in filter(self._is_up, self.docket.pulls.values()):
            other = matters.get(pull.problem)
            workflow = pull.workflow if not other else None if other.is_decided else other.workflow
            if workflow == matter.workflow:
                raise EditError(
                    f"{matter.id} waits for {pull.id}, which also amends {workflow}",
                    f"the two would conflict, so decide on {pull.url or pull.branch} first",
                )

    def _is_up(self, pull: ProposalBranch | None) -> bool:
        if not pull or pull.state != "open":
            return False
        return pull.problem in self.requests if self.forge else self._tip(pull) is not None

    def _tip(self, pull: ProposalBranch) -> str | None:
        return self.forge.remote.fetch(pull.branch) if self.forge else self._local_tip(pull)

    def _local_tip(self, pull: ProposalBranch) -> str | None:
        return self.repository.tip(pull.branch)

    def _publish(
        self, pull: ProposalBranch, case: ProposalContent | None, why: str | None = None
    ) -> None:
        """Bring the branch, and on a forge its pull request, up to date."""
        tip = self._tip(pull)
        built = self._current_or_rebuilt(pull, case, tip)
        is_new, local = built.tip != tip, self._local_tip(pull)
        is_free = local in (None, tip) and not self.repository.is_checked_out(pull.branch)
        if self.forge:
            # The evidence may have grown, but what is described is the change that the branch has.
            own = {"change": built.case.change, "type": built.case.type}
            case = (case or built.case).model_copy(update=own)
            request = self.requests.get(pull.problem)
            comment = _opening_comment(why, request.body if request else "")
            request = pull_requests.publish(
                self.forge,
                built.tip,
                pull.branch,
                title=request.title if request else _pull_title(pull.id, case),
                body=comment + _pull_body(pull.id, case, built.applied),
                base=self.trunk,
                replaces=tip,
                pull=request,
            )
            self._hear(request)
        elif is_new and not is_free:
            raise _BranchInUseError(
                f"{pull.branch} is checked out", "switch to another branch first"
            )
        if is_new and is_free:
            self.repository.publish(pull.branch, built.tip, replaces=local or "")
        if is_new and tip:
            self.notes.append(f"{pull.branch} was made again, on {self.trunk} as it is now.")

    def _current_or_rebuilt(
        self, pull: ProposalBranch, case: ProposalContent | None, tip: str | None
    ) -> _BranchContent:
        """The branch as it is, unless it is missing, behind, or has since been reworded."""
        old = _read_branch(self.checkout, tip, pull) if tip else None
        if old:
            wording = (case.wording if case else None) or old.case.wording
            case = (case or old.case).model_copy(update={"wording": wording})
            if wording == old.case.wording and not _is_behind(self.checkout, old, self.base):
                return old
            if self.forge:
                self.forge.remote.deepen(self.trunk)
        if not case or (tip and not (old and _is_untouched(self.checkout, old, pull, self.base))):
            raise _BranchInUseError(
                f"{pull.branch} has been edited, so wfm does not make it again",
                "bring it up to date by hand",
            )
        self.repository.require_identity()
        return _build_branch(self.checkout, self.base, pull, case)

    def _refresh(self, pull: ProposalBranch, matter: ProposalState | None) -> None:
        if not self._is_up(pull):
            return
        try:
            self._publish(pull, matter.case if matter else None)
        except EditError as error:
            self.notes.append(f"{pull.id} is left as it is: {error.message}.")

    def _is_merged(self, matter: ProposalState, pull: ProposalBranch) -> bool:
        """Even if its record was dropped on the way, the workflow has its note."""
        file = _file_at(self.checkout, self.base, amend.workflow_path(matter.workflow))
        return pull.state == "merged" or pull.name.encode() in (file or b"")

    def _reject(self, matter: ProposalState, request: PullRequest) -> None:
        assert self.forge
        said = pull_requests.closing_reason(self.forge, request)
        why = decide.clean_reason(self.checkout, said.body) if said else None
        facts = {"by": said and said.author, "why": why, "url": request.url}
        self._record(matter, step="rejected", diff=decide.diff_of(self.checkout, matter), **facts)

    def _withdraw(self, matter: ProposalState, request: PullRequest | None) -> None:
        """A rejection made here closes the pull request, so that every clone learns of it."""
        decision = matter.decision
        is_rejected_here = decision and decision.step == "rejected" and not decision.url
        if self.forge and request and request.state == "open" and decision and is_rejected_here:
            said = f"**Rejected:** {text.plain(decision.why or 'no reason was given', 2000)}"
            self.forge.update_pull(request.number, request.title, f"{said}\n\n{request.body}")
            self.forge.close_pull(request.number)
            self._hear(dataclasses.replace(request, state="closed"))
            self.notes.append(f"{matter.id} was rejected, so {request.url} is closed.")

    def _record(self, matter: ProposalState, **facts: object) -> None:
        entry = matter.entry(**facts)
        with store.edit_store(self.checkout) as docket:
            store.add_record(self.checkout, docket, entry)
        self.docket.entries.append(entry)
        self.notes.append(
            f"{matter.id} was {entry.step}" + (f": {entry.why}" if entry.why else ".")
        )

    def _unfit(self, matter: ProposalState, error: EditError) -> WfmError:
        if isinstance(error, _BranchInUseError):
            return error
        return EditError(
            f"{matter.id} does not fit {matter.workflow} as {self.trunk} has it: {error.message}",
            f"commit its file to {self.trunk} and push, or `wfm proposals reject {matter.id}`",
        )


class _BranchInUseError(EditError):
    """A person is at work on the branch."""
