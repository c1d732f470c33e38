"""Opens proposals for review, as pull requests or local branches, and reads the outcomes.

The forge is asked first every time, since a fresh clone knows nothing of what was opened before.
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
from wfm.learning.proposals import amend, decide, listing, records
from wfm.learning.proposals.create import MAX_EVIDENCE
from wfm.learning.proposals.listing import Proposal
from wfm.learning.proposals.records import (
    PROPOSALS_PATH,
    AppliedAmendment,
    ProposalContent,
    ProposalRecord,
)
from wfm.learning.proposals.store import (
    BRANCH,
    ProposalBranch,
    ProposalState,
    add_record,
    cache_pulls,
    default_branch,
    edit_store,
    read_store,
)
from wfm.locks import lock_directory
from wfm.paths import is_under
from wfm.text import count
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import grading
from wfm.workflows.edit import EditError

_TRAILER = "Wfm-Proposal"

_MAX_LISTED = 10
_WORKFLOW = re.compile(r"<!-- wfm:amends (\w+) -->")

_STATE_PRIORITY = {"closed": 0, "open": 1, "merged": 2}


@dataclass(frozen=True)
class _BranchContent:
    """A proposal's branch: the amended workflow and the record of its approval."""

    tip: str
    content: ProposalContent
    applied: AppliedAmendment


@dataclass(frozen=True)
class ReviewResult:
    proposals: list[Proposal]
    forge: str | None
    """The forge's name. With no forge, local branches are used."""
    notes: list[str] = field(default_factory=list)
    """What was done, and what was left."""
    warnings: list[str] = field(default_factory=list)


class _BranchInUseError(EditError):
    """A person has edited the branch, or has it checked out."""


def open_proposal(id: str | None = None, *, why: str = "", cwd: Cwd = ".") -> ReviewResult:
    """Open a proposal for review, without touching the checkout.

    With no id, open every pending one that does not conflict with an open one.
    """
    checkout = Repo.discover(cwd)
    problem = read_store(checkout).find(id).problem if id is not None else None
    with _open_session(checkout) as session:
        if problem:
            session.open(session.state(problem), why)
            return session.review([session.state(problem)])
        pending = [each for each in session.store.states() if each.status == "pending"]
        for state in sorted(pending, key=_urgency):
            try:
                session.open(session.state(state.problem), why)
            except EditError as error:
                session.notes.append(f"{error.message}.")
        return session.review(session.store.states())


def sync_proposals(*, cwd: Cwd = ".") -> ReviewResult:
    """Record merges as approvals and closures as rejections, and rebuild outdated branches."""
    checkout = Repo.discover(cwd)
    with _open_session(checkout) as session:
        for pull in list(session.store.pulls.values()):
            session.sync(pull)
    decide.update_summaries(checkout)
    return session.review(session.store.states())


class _ReviewSession:
    """The proposals and their pull requests, as read from the forge for one command."""

    def __init__(self, checkout: Repo) -> None:
        self.checkout, self.repository = checkout, Repo.discover(checkout.root).require_commit()
        config = Config.load(checkout.root)
        self.forge = forges.find_forge(checkout.root, config)
        self.notes: list[str] = []
        self.requests: dict[str, PullRequest] = {}
        """The one that counts, for each problem."""
        if self.forge:
            self.forge.me()
            self.base_branch = config.default_branch or self.forge.default_branch()
            # Listed before the fetch, so that everything listed as merged is in the base.
            listed = self.forge.pulls()
            base = self.forge.remote.fetch(self.base_branch)
        else:
            self.base_branch, listed = default_branch(checkout) or "HEAD", []
            found = map(self.repository.resolve, (f"refs/heads/{self.base_branch}", "HEAD"))
            base = next(filter(None, found))
        if base is None:
            raise InputError(f"the remote has no branch {self.base_branch}", "push it first")
        self.base, self.store = base, read_store(checkout)
        for request in sorted(listed, key=lambda each: (_STATE_PRIORITY[each.state], each.number)):
            self._add_request(request)

    def state(self, problem: str) -> ProposalState:
        return next(each for each in self.store.states() if each.problem == problem)

    def review(self, states: list[ProposalState]) -> ReviewResult:
        shown = listing.describe_proposals(self.checkout, self.store, states)
        warnings = self.store.warnings + self.store.id_clashes()
        return ReviewResult(shown, self.forge.name if self.forge else None, self.notes, warnings)

    def open(self, state: ProposalState, why: str) -> None:
        decide.require_undecided(state)
        self._require_no_conflict(state)
        pull = ProposalBranch(self.store.public_id(state), state.problem)
        try:
            self._publish(pull, state.content, decide.clean_reason(self.checkout, why))
        except EditError as error:
            raise self._explain_edit_error(state, error) from None
        if pull.id != state.id:
            self.notes.append(f"Another proposal has the id {state.id}, so this is {pull.id}.")
        if self.forge:
            self.notes.append(f"{pull.id} is open for review: {self.requests[pull.problem].url}")
        else:
            self.store.pulls[pull.problem] = pull
            self.notes.append(f"{pull.id} is on the branch {pull.branch}.")

    def sync(self, pull: ProposalBranch) -> None:
        known = any(entry.problem == pull.problem for entry in self.store.entries)
        state = self.state(pull.problem) if known else None
        request = self.requests.get(pull.problem)
        step = state.decision.step if state and state.decision else None
        if state and step not in ("approved", "merged") and self._is_merged(state, pull):
            tip = self._local_tip(pull)
            built = _read_branch(self.checkout, tip, pull) if tip else None
            self._record(state, step="merged", url=pull.url, applied=built and built.applied)
        elif state and request and pull.state == "closed" and step in (None, "deferred"):
            self._reject(state, request)
        elif state and state.is_decided:
            self._withdraw(state, request)
        elif pull.state == "open" and (request or not self.forge):
            self._refresh(pull, state)

    def _add_request(self, request: PullRequest) -> None:
        if named := BRANCH.fullmatch(request.head):
            workflow = _amended_workflow(request.body)
            self.store.pulls[named[2]] = ProposalBranch(
                named[1], named[2], request.state, request.url, workflow
            )
            self.requests[named[2]] = request

    def _require_no_conflict(self, state: ProposalState) -> None:
        """Allow one open proposal for each workflow file: two would conflict at its version."""
        if self._is_in_review(state.pull) or amend.is_amended_by_override(
            _catalog_at(self.checkout, self.base), state.workflow
        ):
            return
        states = {each.problem: each for each in self.store.states()}
        for pull in filter(self._is_in_review, self.store.pulls.values()):
            other = states.get(pull.problem)
            workflow = pull.workflow if not other else None if other.is_decided else other.workflow
            if workflow == state.workflow:
                raise EditError(
                    f"{state.id} waits for {pull.id}, which also amends {workflow}",
                    f"the two would conflict, so decide on {pull.url or pull.branch} first",
                )

    def _is_in_review(self, pull: ProposalBranch | None) -> bool:
        if not pull or pull.state != "open":
            return False
        return pull.problem in self.requests if self.forge else self._tip(pull) is not None

    def _tip(self, pull: ProposalBranch) -> str | None:
        return self.forge.remote.fetch(pull.branch) if self.forge else self._local_tip(pull)

    def _local_tip(self, pull: ProposalBranch) -> str | None:
        return self.repository.tip(pull.branch)

    def _publish(
        self, pull: ProposalBranch, content: ProposalContent | None, why: str | None = None
    ) -> None:
        """Bring the branch, and on a forge its pull request, up to date."""
        tip = self._tip(pull)
        built = self._current_or_rebuilt(pull, content, tip)
        is_new, local = built.tip != tip, self._local_tip(pull)
        is_free = local in (None, tip) and not self.repository.is_checked_out(pull.branch)
        if self.forge:
            # The evidence may have grown, but what is described is the change that the branch has.
            own = {"change": built.content.change, "type": built.content.type}
            content = (content or built.content).model_copy(update=own)
            request = self.requests.get(pull.problem)
            comment = _opening_comment(why, request.body if request else "")
            request = pull_requests.publish(
                self.forge,
                built.tip,
                pull.branch,
                title=request.title if request else _pull_title(pull.id, content),
                body=comment + _pull_body(pull.id, content, built.applied),
                base=self.base_branch,
                replaces=tip,
                pull=request,
            )
            self._add_request(request)
        elif is_new and not is_free:
            raise _BranchInUseError(
                f"{pull.branch} is checked out", "switch to another branch first"
            )
        if is_new and is_free:
            self.repository.publish(pull.branch, built.tip, replaces=local or "")
        if is_new and tip:
            self.notes.append(f"{pull.branch} was rebuilt, on {self.base_branch} as it is now.")

    def _current_or_rebuilt(
        self, pull: ProposalBranch, content: ProposalContent | None, tip: str | None
    ) -> _BranchContent:
        """The branch as it is, unless it is missing, behind, or has since been reworded."""
        old = _read_branch(self.checkout, tip, pull) if tip else None
        if old:
            wording = (content.wording if content else None) or old.content.wording
            content = (content or old.content).model_copy(update={"wording": wording})
            if wording == old.content.wording and not _is_behind(self.checkout, old, self.base):
                return old
            if self.forge:
                self.forge.remote.deepen(self.base_branch)
        if not content or (
            tip and not (old and _is_untouched(self.checkout, old, pull, self.base))
        ):
            raise _BranchInUseError(
                f"{pull.branch} has been edited, so wfm does not rebuild it",
                "bring it up to date by hand",
            )
        self.repository.require_identity()
        return _build_branch(self.checkout, self.base, pull, content)

    def _refresh(self, pull: ProposalBranch, state: ProposalState | None) -> None:
        if not self._is_in_review(pull):
            return
        try:
            self._publish(pull, state.content if state else None)
        except EditError as error:
            self.notes.append(f"{pull.id} is left as it is: {error.message}.")

    def _is_merged(self, state: ProposalState, pull: ProposalBranch) -> bool:
        """Whether it was merged. Its file names it, even if the record was dropped."""
        paths = amend.workflow_path(state.workflow), amend.override_path(state.workflow, pull.name)
        files = (_file_at(self.checkout, self.base, path) or b"" for path in paths)
        return pull.state == "merged" or any(pull.name.encode() in file for file in files)

    def _reject(self, state: ProposalState, request: PullRequest) -> None:
        assert self.forge
        comment = pull_requests.closing_reason(self.forge, request)
        why = decide.clean_reason(self.checkout, comment.body) if comment else None
        facts = {"by": comment and comment.author, "why": why, "url": request.url}
        self._record(state, step="rejected", diff=decide.diff_of(self.checkout, state), **facts)

    def _withdraw(self, state: ProposalState, request: PullRequest | None) -> None:
        """Close the pull request of a proposal that was rejected here, so that every clone learns
        of it.
        """
        decision = state.decision
        is_rejected_here = decision and decision.step == "rejected" and not decision.url
        if self.forge and request and request.state == "open" and decision and is_rejected_here:
            comment = f"**Rejected:** {text.plain(decision.why or 'no reason was given', 2000)}"
            self.forge.update_pull(request.number, request.title, f"{comment}\n\n{request.body}")
            self.forge.close_pull(request.number)
            self._add_request(dataclasses.replace(request, state="closed"))
            self.notes.append(f"{state.id} was rejected, so {request.url} is closed.")

    def _record(self, state: ProposalState, **facts: object) -> None:
        entry = state.entry(**facts)
        with edit_store(self.checkout) as store:
            add_record(self.checkout, store, entry)
        self.store.entries.append(entry)
        self.notes.append(f"{state.id} was {entry.step}" + (f": {entry.why}" if entry.why else "."))

    def _explain_edit_error(self, state: ProposalState, error: EditError) -> WfmError:
        if isinstance(error, _BranchInUseError):
            return error
        return EditError(
            f"{state.id} does not fit {state.workflow} on {self.base_branch}: {error.message}",
            f"commit its file to {self.base_branch} and push, or `wfm proposals reject {state.id}`",
        )


def _build_branch(
    checkout: Repo, base: str, pull: ProposalBranch, content: ProposalContent
) -> _BranchContent:
    """Commit the amendment on `base`, or raise `EditError`.

    The record gets a new name, so that it collides with none in a checkout.
    """
    amendment = amend.prepare(_catalog_at(checkout, base), content, pull.name)
    workflow, trailer = content.change.workflow, f"\n\n{_TRAILER}: {pull.name}\n"
    content = content.model_copy(update={"evidence": content.evidence[-MAX_EVIDENCE:]})
    record = ProposalRecord(
        step="approved", id=pull.id, problem=pull.problem, case=content, applied=amendment.applied
    )
    files = {amendment.path: amendment.new, record.new_path(): record.encode()}
    # Nothing that a run printed goes here, where a forge would act on its words.
    message = (
        f"chore(wfm): amend {workflow} ({pull.id})\n\n{records.title(content.change)}.{trailer}"
    )
    return _BranchContent(
        commit_files(checkout.root, base, files, message), content, amendment.applied
    )


def _catalog_at(checkout: Repo, commit: str) -> Catalog:
    return Catalog(checkout.root, grading.files_at(checkout, commit), alone=True)


def _read_branch(checkout: Repo, tip: str, pull: ProposalBranch) -> _BranchContent | None:
    """Read the approval record on a branch. Returns `None` if it has been removed."""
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


def _blob_at(checkout: Repo, commit: str, path: str) -> str | None:
    return blob_hash(data) if (data := _file_at(checkout, commit, path)) else None


def _is_behind(checkout: Repo, built: _BranchContent, base: str) -> bool:
    """Whether the workflow has changed on the base, so that merging might conflict."""
    return _blob_at(checkout, base, built.applied.path) != built.applied.replaces


def _is_untouched(checkout: Repo, built: _BranchContent, pull: ProposalBranch, base: str) -> bool:
    """Whether the branch is as wfm made it, so that rebuilding it loses nobody's work."""
    root, path = checkout.root, built.applied.path

    def is_own(commit: LogEntry) -> bool:
        changed = changed_files(root, commit.id)
        is_in_scope = all(each == path or is_under(each, PROPOSALS_PATH) for each in changed)
        return is_in_scope and pull.name in commit.trailers(_TRAILER)

    is_as_written = _blob_at(checkout, built.tip, path) == built.applied.writes
    return is_as_written and pull_requests.is_own_branch(root, built.tip, [base], is_own)


def _pull_title(id: str, content: ProposalContent) -> str:
    return f"{id} ({content.change.workflow}): {records.title(content.change)}"


def _pull_body(id: str, content: ProposalContent, applied: AppliedAmendment) -> str:
    impact, workflow = records.impact(content), content.change.workflow
    versions = " to ".join(text.plain(v) for v in (applied.previous, applied.version) if v)
    evidence = [f"- {text.plain(e.run)}: {text.plain(e.shows, 240)}" for e in content.evidence]
    if (more := content.occurrences - len(evidence[-_MAX_LISTED:])) > 0:
        evidence = [*evidence[-_MAX_LISTED:], f"- and {more:,} earlier"]
    parts = [
        f"<!-- wfm:amends {workflow} -->",
        f"**{id}** is a {content.type} of the workflow `{workflow}`, version {versions}. "
        f"Confidence is {content.confidence}, from {count(content.occurrences, 'occurrence')}.",
        "**Merging this is the approval.** To reject it, say why in a comment and close it: "
        "it is then not proposed again.",
        "### Observation",
        text.plain(content.observation, 600),
        "### Change",
        text.block(applied.diff, "diff"),
        "### Impact",
        f"- **Benefit:** {text.plain(impact.benefit, 400)}\n"
        f"- **Risk:** {impact.risk}\n- **Rollback:** {impact.rollback}",
        "### Evidence",
        "\n".join(evidence),
    ]
    return "\n\n".join(parts)


def _opening_comment(why: str | None, old_body: str) -> str:
    """The comment of the person who opened the pull request, which is kept across updates."""
    kept = re.search(r"(?m)^> [^\r\n]*", old_body.partition("<!-- wfm:amends")[0])
    return f"> {text.plain(why, 2000)}\n\n" if why else f"{kept[0]}\n\n" if kept else ""


def _amended_workflow(body: str) -> str | None:
    found = _WORKFLOW.search(body)
    return found[1] if found else None


def _urgency(state: ProposalState) -> tuple[bool, bool, int]:
    content = state.content
    return content.change.kind != "revert", content.confidence != "HIGH", -content.occurrences


@contextlib.contextmanager
def _open_session(checkout: Repo) -> Iterator["_ReviewSession"]:
    folder = user_dirs.cache_directory(checkout.common_dir) / "review"
    folder.mkdir(parents=True, exist_ok=True)
    with lock_directory(folder):
        session = _ReviewSession(checkout)
        try:
            yield session
        finally:
            cache_pulls(checkout, session.store)
