"""Looks at the forge before a run, and brings the pull request up to date after it."""

import functools
import textwrap
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

from wfm.errors import InputError, WfmError
from wfm.findings.contents import Contents
from wfm.findings.ledger import Ledger, Status
from wfm.findings.proposing import body, fingerprints, reverts
from wfm.findings.report import CommitReport, Outcome, Problem, Report
from wfm.findings.withholding import Withholding
from wfm.forges.protocol import Forge, PullRequest
from wfm.forges.standing import Standing, named, notes
from wfm.git import changes, history
from wfm.git.checkout import Checkout
from wfm.git.repository import Repository
from wfm.layout import SESSIONS_PATH
from wfm.store.redact import Redactor

BRANCH = "wfm/fixes"
MAX_NOTED = 3500
"""The fingerprints that one body holds."""


@dataclass
class Proposal:
    repo: Repository
    standing: Standing
    replaces: str
    """Where the local branch is, if there is one."""
    is_behind: bool
    """Whether the base has moved on from HEAD, perhaps by these very fixes."""
    warnings: list[str] = field(default_factory=list)
    reverted: set[str] = field(default_factory=set)
    """Taken out on the branch. Only the pull request will remember that."""
    undone: set[str] = field(default_factory=set)
    """Merged once. If such a fix is called for again, somebody has undone it."""
    declined: dict[str, str] = field(default_factory=dict)
    """Each with the address of its pull request, which was closed and not merged."""
    left_out: set[str] = field(default_factory=set)
    """The ids of this run's findings that are any of these."""

    @classmethod
    def prepare(cls, forge: Forge, repo: Repository, head: str, branch: str | None) -> Self:
        forge.me()
        default = forge.default_branch()
        base, base_tip = _base(forge, repo, head, default)
        usual = BRANCH if base in (default, BRANCH) else f"{BRANCH}-{base.replace('/', '-')}"
        branch = branch or usual
        if branch in (base, default) or repo.is_checked_out(branch):
            raise InputError(
                f'wfm cannot rebuild "{branch}", which is checked out or is merged into',
                f"switch to {default}, or choose another --branch",
            )
        if not (local := repo.tip(branch)):
            repo.free_branch(branch, default=usual)
        standing = Standing.find(forge, branch, base, head)
        proposal = cls(repo, standing, local or "", is_behind=head != base_tip)
        if proposal.is_behind:
            proposal.warnings.append(f"HEAD is behind {base} on the forge; pull to be up to date")
        proposal._recall(head)
        proposal._read_branch(base_tip)
        return proposal

    def leave_out(
        self, ledger: Ledger, base: Contents, now: Contents, asked: Collection[str]
    ) -> None:
        """Fingerprint each waiting finding, and skip the unwanted, unless `asked` for by id."""
        waiting = [e for e in ledger if e.status in (None, Status.MANUAL) and not e.written_by]
        ids = {id.lower() for id in asked}
        unwanted = {*self.reverted, *self.undone, *self.declined}
        base.prefetch(path for e in waiting if (path := e.finding.file_path) and path in base)
        for entry in sorted(waiting, key=lambda entry: entry.finding.file_path or ""):
            key = fingerprints.fingerprint(entry, now if entry.splices else base)
            ledger.entries[entry.id] = entry.with_finding(fingerprint=key)
            if entry.id.lower() not in ids and key in unwanted:
                ledger.settle(entry.id, Status.SKIPPED, self._why_left_out(key))
                ledger.update(entry.id, ruled_out=True)
                self.left_out.add(entry.id)

    def finish(
        self, report: Report, ledger: Ledger, withholding: Withholding, redact: Redactor
    ) -> Report:
        is_empty = report.outcome in (Outcome.NO_FINDINGS, Outcome.NOTHING_LANDED)
        try:
            if report.branch:
                self._propose(report, withholding.report(report, redact), ledger, redact)
            elif is_empty:
                self._propose_nothing(report)
        except WfmError as error:
            safe = report.branch and f"the work is safe on the local branch {report.branch}"
            report.error, report.exit_code = Problem.of(error), 1
            report.error.hint = "; ".join(filter(None, [safe, error.hint]))
        return report

    def _why_left_out(self, key: str) -> str:
        if key in self.reverted:
            return "reverted on the pull request's branch; --id tries it again"
        if key in self.declined:
            return f"{self.declined[key]} was closed; --id or another --branch tries it again"
        if self.is_behind:
            return "merged before; pull, to see whether it is still called for"
        return "reverted after a merge; --id tries it again"

    def _propose_nothing(self, report: Report) -> None:
        if self.left_out and not (report.having(Status.FAILED) or report.having(Status.STALE)):
            report.error, report.exit_code = None, 0
        if pull := self.standing.pull:
            report.warnings.append(f"there is nothing to propose, and {pull.url} is still open")
            if self.reverted:  # They would be forgotten with the branch.
                self.standing.note({"reverted": "".join(sorted(self.reverted)[:MAX_NOTED])})

    def _propose(self, report: Report, public: Report, ledger: Ledger, redact: Redactor) -> None:
        commit = self._keep_or_replace(report)
        landed = {entry.finding.fingerprint or "" for entry in ledger.having(Status.RESOLVED)}
        reverted = sorted(self.reverted - landed)[:MAX_NOTED]
        kept = {"reverted": reverted, "landed": sorted(landed)[: MAX_NOTED - len(reverted)]}
        text = body.body(public, [f for f in public.findings if f.id in self.left_out], redact)
        noted = {name: "".join(keys) for name, keys in kept.items()}
        report.pull_request = self.standing.propose(commit, body.title(report), text, noted)

    def _keep_or_replace(self, report: Report) -> str:
        """Pushing the same fixes again would only dismiss reviews and start CI."""
        root, tip, new = self.repo.root, self.standing.tip, report.commits[-1].id
        if not (tip and self.standing.pull and history.is_ancestor(root, report.base, tip)):
            return new
        there = [
            CommitReport(id=c.id, subject=c.subject, findings=c.trailers("Wfm-Finding"))
            for c in history.log(root, tip, without=[report.base])
        ]
        differences = changes.touched(root, tip, new)
        if [c.findings for c in there] != [c.findings for c in report.commits] or any(
            not path.startswith(f"{SESSIONS_PATH}/") for path in differences
        ):
            return new
        self.repo.publish(self.standing.branch, tip, replaces=new)
        report.commits = there
        return tip

    def _recall(self, head: str) -> None:
        for pull in self.standing.pulls[:1]:  # Each hands on what those before it knew.
            self.reverted |= _noted(pull, "reverted")
        # One that was reopened has the last word.
        for pull in sorted(self.standing.pulls, key=lambda p: (p.state == "open", p.number)):
            landed = _noted(pull, "landed")
            self.undone |= landed if pull.state == "merged" else set()
            self.declined = {key: url for key, url in self.declined.items() if key not in landed}
            self.declined |= dict.fromkeys(landed if pull.state == "closed" else (), pull.url)
        for commit in history.log(self.repo.root, head, holding=f"{fingerprints.TRAILER}: "):
            self.undone.update(commit.trailers(fingerprints.TRAILER))
        if self.standing.pull:  # Somebody has asked for these again.
            self.undone -= _noted(self.standing.pull, "landed")

    def _read_branch(self, base_tip: str) -> None:
        root, standing = self.repo.root, self.standing
        on_forge = standing.pull.url if standing.pull else f"{standing.branch} on the forge"
        places = {self.replaces: f"the local branch {standing.branch}", standing.tip: on_forge}
        amended = history.amended_here(root, f"refs/heads/{standing.branch}")
        for tip, where in places.items():
            commits = history.log(root, tip, without=[base_tip]) if tip else []
            found = reverts.find(commits, functools.partial(changes.touched, root))
            others = standing.peoples(commits, lambda c: reverts.is_own(c) and c.id not in amended)
            self.warnings += standing.give_up([c for c in others if c not in found.commits], where)
            self.reverted |= found.fixes
            if found.commits:
                self.warnings.append(
                    f"the reverted fixes are left out, in place of {named(found.commits)}"
                )


def _base(forge: Forge, repo: Repository, head: str, default: str) -> tuple[str, str]:
    """The branch to merge into, and its tip. Promising only fixes, it must have HEAD already."""
    current = Checkout.discover(repo.root).branch
    for name in dict.fromkeys(filter(None, [current, default])):
        if (tip := forge.remote.fetch(name)) and history.is_ancestor(repo.root, head, tip):
            return name, tip
    raise InputError(
        "HEAD has commits that the forge lacks, which the pull request would publish",
        f"push {current or 'them'} first, or start from {forge.remote.name}/{default}",
    )


def _noted(pull: PullRequest, name: str) -> set[str]:
    return set(textwrap.wrap(notes(pull).get(name, ""), fingerprints.LENGTH))
