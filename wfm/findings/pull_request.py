"""`implement --pr`: the pull request's text, and the fixes that reviewers have turned down."""

import base64
import bisect
import functools
import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from wfm.errors import InputError, WfmError
from wfm.findings import summary, untested_branch
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import index_lines
from wfm.findings.messages import trailers
from wfm.findings.redact import RecordRedactor
from wfm.findings.report import CommitReport, FindingReport, Outcome, Problem, Report
from wfm.findings.tracker import FindingTracker, Status, TrackedFinding
from wfm.findings.untested_branch import UntestedBranch
from wfm.forges.base import Forge, PullRequest
from wfm.forges.pull_requests import (
    RollingPullRequest,
    describe_commits,
    foreign_commits,
    read_metadata,
)
from wfm.forges.text import block, plain
from wfm.git import history
from wfm.git.history import LogEntry
from wfm.git.repo import Repo
from wfm.paths import is_run_record
from wfm.redaction.redact import Redactor
from wfm.text import count, format_location, join_first

_ROWS, _REVIEW_ROWS, _OUTPUTS = 40, 10, 10

Redact = Callable[[str], str]

_FINGERPRINT_LENGTH = 8
_DEFINITION = re.compile(rb"\b(?:def|class|fn|func|function|impl|struct|interface) +(\w+)")
_LINE_BYTES = 400

_GIT_REVERT = re.compile(r"^This reverts commit ([0-9a-f]{7,64})\b", re.MULTILINE)

BRANCH = "wfm/fixes"
_MAX_STORED = 3500
"""The most fingerprints that a pull request's description stores."""


@dataclass
class Reverts:
    fixes: set[str] = field(default_factory=set)
    """The reverted fixes, by fingerprint or by the trailer that the caller chose."""
    commits: list[LogEntry] = field(default_factory=list)
    """The commits that only revert, so that leaving the fixes out has the same effect."""


def title(report: Report) -> str:
    landed = report.having(Status.RESOLVED)
    files = count(len({finding.file_path for finding in landed}), "file")
    warning = "" if report.verified else " (NOT VERIFIED)"
    return f"fix: resolve {count(len(landed), 'finding')} in {files}{warning}"


def body(report: Report, reverted: Sequence[FindingReport], redact: Redact, forge: Forge) -> str:
    """The pull request's description, with what needs review first. `report` must be redacted."""
    ids = {finding.id for finding in (*reverted, *report.held_back)}
    untried = [
        finding
        for finding in report.findings
        if finding.status not in (Status.RESOLVED, Status.FAILED) and finding.id not in ids
    ]
    landed = report.having(Status.RESOLVED)
    parts = [
        *verification_summary(report, redact),
        *_to_review(report, redact),
        *_held_back(report, redact, forge),
        *rolled_back(report.having(Status.FAILED), redact),
        *table("Left out, as people reverted or declined them", reverted, "Why", _reason, redact),
        *table("Landed", landed, "Evidence", lambda finding: finding.evidence or "", redact),
        *_untried(untried, redact),
        "---",
        "To take a fix out, push `git revert COMMIT` or the result of `wfm revert FINDING` to this "
        "branch: later runs leave it out. wfm rebuilds the branch on each run, and stops doing so "
        "once it holds any other commit of yours. Closing this declines all of its fixes"
        + (", and those held back." if report.held_back else "."),
    ]
    return "\n\n".join(parts)


def fingerprint(entry: TrackedFinding, contents: Contents) -> str:
    """Identify a fix across runs by its edit, its file and the nearest definition above it.

    An id would not do: a derived one changes when its line moves, and the next audit uses `F1`
    again. `contents` is the version that the entry's splices or line number refer to.
    """
    finding = entry.finding
    paths = [splice.path for splice in entry.splices]
    path = paths[0] if paths and finding.file_path not in paths else finding.file_path or ""
    data = (path in contents and contents[path]) or b""
    lines, line = index_lines(data), (finding.line_start or 1) - 1
    if entry.splices:
        # Only the nearest: whether an import must be added too depends on the other fixes.
        own = (splice for splice in entry.splices if splice.path == path)
        splice = min(own, key=lambda s: abs(lines.line_at(s.start) - line))
        line = lines.line_at(splice.start)
        # And only the line's first word, as other fixes may have changed the rest.
        word = re.findall(rb"\w+", data[lines.start(line) : splice.start][:_LINE_BYTES])[:1]
        what = [*word, data[splice.start : splice.end], splice.new or b""]
    else:
        text = data[lines.start(line) : lines.start(line + 1)][:_LINE_BYTES]
        words = finding.category if finding.line_start and text.strip() else finding.title
        what = [text, words.lower().encode(errors="replace")]
    starts, names = _definitions(data)
    scope = names[bisect.bisect_left(starts, lines.start(line + 1))]
    identity = ascii([path, scope, *(part.split() for part in what)]).encode()
    return (
        base64.b32encode(hashlib.sha256(identity).digest()).decode()[:_FINGERPRINT_LENGTH].lower()
    )


def is_own(commit: LogEntry) -> bool:
    return bool(commit.trailers(trailers.FIX)) or trailers.is_record(commit)


def find_reverts(
    commits: Sequence[LogEntry], touched: Callable[[str], set[str]], named_by: str = trailers.FIX
) -> Reverts:
    """The fixes that `commits`, oldest first, have reverted. Reverting a revert restores them."""
    found, by_finding = Reverts(), dict[str, str]()
    # For each commit, whether it leaves a fix in or out.
    effects: dict[str, dict[str, bool]] = {}
    for commit in commits:
        named = tuple(_GIT_REVERT.findall(commit.message))
        targets = [id for id in effects if id.startswith(named)] if named else []
        if targets:
            effect = {fix: not is_in for id in targets for fix, is_in in effects[id].items()}
            if touched(commit.id) <= set().union(*map(touched, targets)):
                found.commits.append(commit)
        elif ids := trailers.values(commit, trailers.REVERTS):
            effect = {by_finding[id]: False for id in ids if id in by_finding}
            found.commits += [commit] if effect else []
        elif (fixes := trailers.values(commit, named_by)) or is_own(commit):
            by_finding.update(zip(trailers.values(commit, trailers.FINDING), fixes, strict=False))
            effects[commit.id] = dict.fromkeys(fixes, True)
            continue
        else:
            continue
        effects[commit.id] = effect
        found.fixes = {fix for fix in found.fixes | effect.keys() if not effect.get(fix)}
    return found


@dataclass
class FixPullRequest:
    repo: Repo
    rolling: RollingPullRequest
    replaces: str
    """The tip of the local branch, if there is one."""
    is_behind: bool
    """Whether the base has moved on from HEAD, perhaps by these very fixes."""
    untested: UntestedBranch = field(init=False)
    untested_tip: str | None = field(init=False)
    """The tip of that branch on the forge."""
    may_be_rebased: bool = False
    """Whether the base is another pull request's branch, which its author may rewrite."""
    warnings: list[str] = field(default_factory=list)
    reverted: set[str] = field(default_factory=set)
    """The fixes that were reverted on the branch. Only the pull request records that."""
    undone: set[str] = field(default_factory=set)
    """The fixes that were merged before. If one is reported again, somebody has undone it."""
    declined: dict[str, str] = field(default_factory=dict)
    """The fixes of pull requests that were closed unmerged, each with the URL."""
    left_out: set[str] = field(default_factory=set)
    """The ids of this run's findings that were reverted, undone or declined."""

    @classmethod
    def prepare(
        cls, forge: Forge, repo: Repo, head: str, branch: str | None, into: str | None = None
    ) -> Self:
        """`into` is the branch to merge into, if `head` is its tip and not the checkout's."""
        forge.me()
        default = forge.default_branch()
        base, base_tip = _base(forge, repo, head, default, into)
        usual = BRANCH if base in (default, BRANCH) else f"{BRANCH}-{base.replace('/', '-')}"
        branch = branch or usual
        if branch in (base, default) or repo.is_checked_out(branch):
            raise InputError(
                f'wfm cannot rebuild "{branch}", which is checked out or is merged into',
                f"switch to {default}, or choose another --branch",
            )
        if not (local := repo.tip(branch)):
            repo.free_branch(branch, default=usual)
        rolling = RollingPullRequest.find(forge, branch, base, head)
        proposal = cls(
            repo, rolling, local or "", is_behind=head != base_tip, may_be_rebased=bool(into)
        )
        if proposal.is_behind:
            proposal.warnings.append(f"HEAD is behind {base} on the forge; pull to be up to date")
        proposal._read_past_decisions(head)
        earlier = (read_metadata(pull).get("onto") for pull in rolling.pulls if into)
        bases = [base_tip, *filter(None, earlier)]
        proposal._read_branch(bases)
        proposal._choose_untested_branch(bases)
        return proposal

    def skip_unwanted(
        self, tracker: FindingTracker, base: Contents, now: Contents, asked: Collection[str]
    ) -> None:
        """Fingerprint each waiting finding, and skip the unwanted, unless `asked` for by id."""
        waiting = [e for e in tracker if e.status in (None, Status.MANUAL) and not e.written_by]
        ids = {id.lower() for id in asked}
        unwanted = {*self.reverted, *self.undone, *self.declined}
        base.prefetch(path for e in waiting if (path := e.finding.file_path) and path in base)
        for entry in sorted(waiting, key=lambda entry: entry.finding.file_path or ""):
            key = fingerprint(entry, now if entry.splices else base)
            tracker.entries[entry.id] = entry.with_finding(fingerprint=key)
            if entry.id.lower() not in ids and key in unwanted:
                tracker.set_status(entry.id, Status.SKIPPED, self._why_left_out(key))
                tracker.update(entry.id, ruled_out=True)
                self.left_out.add(entry.id)

    def finish(
        self,
        report: Report,
        tracker: FindingTracker,
        record_redactor: RecordRedactor,
        redact: Redactor,
    ) -> Report:
        is_empty = report.outcome in (Outcome.NO_FINDINGS, Outcome.NOTHING_LANDED)
        try:
            if report.branch:
                self._propose(report, record_redactor.report(report, redact), tracker, redact)
            elif report.untested_branch:
                self._push_only_untested(report)
            elif is_empty:
                self._propose_nothing(report)
        except WfmError as error:
            names = " and ".join(filter(None, [report.branch, report.untested_branch]))
            safe = names and f"the work is safe here, on {names}"
            report.error, report.exit_code = Problem.of(error), 1
            report.error.hint = "; ".join(filter(None, [safe, error.hint]))
        return report

    def _why_left_out(self, key: str) -> str:
        if key in self.reverted:
            return "reverted on the pull request's branch; --id tries it again"
        if key in self.declined:
            return f"{self.declined[key]} was closed; --id or another --branch tries it again"
        if self.is_behind:
            return "merged before; pull, to see whether it is still needed"
        return "reverted after a merge; --id tries it again"

    def _propose_nothing(self, report: Report) -> None:
        unfixed = [*report.having(Status.FAILED), *report.having(Status.STALE), *report.held_back]
        if self.left_out and not unfixed:
            report.error, report.exit_code = None, 0
        if pull := self.rolling.pull:
            report.warnings.append(f"there is nothing to propose, and {pull.url} is still open")
            if self.reverted:  # They would be forgotten with the branch.
                self.rolling.update_metadata(
                    {"reverted": "".join(sorted(self.reverted)[:_MAX_STORED])}
                )

    def _push_only_untested(self, report: Report) -> None:
        self._push_untested(report)
        url = self.rolling.forge.compare_url(self.rolling.base, self.untested.name)
        report.warnings.append(f"the fixes that are held back are pushed, to review at {url}")
        self._propose_nothing(report)

    def _propose(
        self, report: Report, public: Report, tracker: FindingTracker, redact: Redactor
    ) -> None:
        self._keep_if_unchanged(report)
        landed = {entry.finding.fingerprint or "" for entry in tracker.having(Status.RESOLVED)}
        held = {entry.finding.fingerprint or "" for entry in tracker if entry.is_held_back}
        kept = {"reverted": self.reverted - landed - held, "landed": landed, "held": held}
        noted, room = self._push_untested(report), _MAX_STORED
        for name, keys in kept.items():
            noted[name], room = "".join(sorted(keys)[:room]), max(0, room - len(keys))
        noted |= {"onto": report.base} if self.may_be_rebased else {}
        left_out = [finding for finding in public.findings if finding.id in self.left_out]
        text = body(public, left_out, redact, self.rolling.forge)
        commit = report.commits[-1].id
        report.pull_request = self.rolling.publish(commit, title(report), text, noted)
        if self.untested_tip and not report.untested_branch:
            self._delete_untested(report)

    def _push_untested(self, report: Report) -> dict[str, str]:
        """Push the fixes that are held back. Returns the metadata that shows an amended commit."""
        if not report.untested_commits:
            return {}
        if (tip := report.untested_commits[-1].id) != self.untested_tip:
            self.rolling.forge.remote.push(tip, self.untested.name, replaces=self.untested_tip)
        last = history.log(self.repo.root, tip, without=[f"{tip}^"])[-1]
        return {"untested": f"{tip} {_run_of(last)}"}

    def _delete_untested(self, report: Report) -> None:
        """Delete an earlier run's untested branch, which builds on commits that are gone."""
        forge, name = self.rolling.forge, self.untested.name
        try:
            if (
                not forge.pulls(name, only_open=True)
                and forge.remote.tip(name) == self.untested_tip
            ):
                forge.delete_branch(name)
                forge.remote.forget(name)
        except WfmError as error:
            report.warnings.append(f"{name} is out of date, but is still there: {error.message}")

    def _keep_if_unchanged(self, report: Report) -> None:
        """Go back to the forge's commits if they have the same fixes.

        Pushing them again would only dismiss reviews and start CI. One branch builds on the other,
        so both are kept or neither is.
        """
        tip, untested_tip = self.rolling.tip, self.untested_tip
        if not (tip and self.rolling.pull):
            return
        if not (commits := self._same_fixes(report.base, tip, report.commits)):
            return
        if new := report.untested_commits:
            if not (untested_tip and (held := self._same_fixes(tip, untested_tip, new))):
                return
            self.repo.publish(self.untested.name, untested_tip, replaces=new[-1].id)
            report.untested_commits = held
        self.repo.publish(self.rolling.branch, tip, replaces=report.commits[-1].id)
        report.commits = commits

    def _same_fixes(self, base: str, tip: str, new: Sequence[CommitReport]) -> list[CommitReport]:
        """The commits from `base` to `tip`, if they differ from `new` only in their records."""
        root = self.repo.root
        if not history.is_ancestor(root, base, tip):
            return []
        there = [
            CommitReport(id=c.id, subject=c.subject, findings=trailers.values(c, trailers.FINDING))
            for c in history.log(root, tip, without=[base])
        ]
        is_same = [c.findings for c in there] == [c.findings for c in new]
        differences = history.changed_files(root, tip, new[-1].id)
        return there if is_same and all(map(is_run_record, differences)) else []

    def _choose_untested_branch(self, bases: Sequence[str]) -> None:
        """Take the first name under which nobody else has work, here or on the forge."""
        root, remote = self.repo.root, self.rolling.forge.remote

        def is_made_by_wfm(commit: LogEntry) -> bool:
            return is_own(commit) or commit in reverts

        usual, reverts = f"{self.rolling.branch}-untested", list[LogEntry]()
        if usual_tip := remote.fetch(usual):
            remote.deepen(self.rolling.base)
        for tip in filter(None, [self.repo.tip(usual), usual_tip]):
            commits = history.log(root, tip, without=bases)
            found = find_reverts(commits, functools.partial(history.changed_files, root))
            self.reverted |= found.fixes
            # Without a pull request to remember them, the reverts must stay.
            reverts += found.commits if self.rolling.pull else []
        for each in untested_branch.available(
            self.repo, self.rolling.branch, bases, is_made_by_wfm
        ):
            there = usual_tip if each.name == usual else remote.fetch(each.name)
            commits = history.log(root, there, without=bases) if there else []
            others = foreign_commits(root, commits, is_made_by_wfm)
            if not (others or self._has_amended(commits)):
                self.untested, self.untested_tip = each, there
                return

    def _has_amended(self, commits: Sequence[LogEntry]) -> bool:
        """Whether they are from the run that last pushed untested fixes, but not as it did."""
        notes = (read_metadata(pull).get("untested", "") for pull in self.rolling.pulls)
        pushed, _, run = next(filter(None, notes), "").partition(" ")
        is_of_that_run = bool(run) and run in map(_run_of, commits)
        return is_of_that_run and pushed not in {commit.id for commit in commits}

    def _read_past_decisions(self, head: str) -> None:
        for pull in self.rolling.pulls[:1]:  # Each pull request also stores the earlier ones' data.
            self.reverted |= _stored_fingerprints(pull, "reverted")
        # An open one, even if older, overrides the rest.
        for pull in sorted(self.rolling.pulls, key=lambda p: (p.state == "open", p.number)):
            # A merge says nothing about the fixes that were held back.
            self.undone |= _stored_fingerprints(pull, "landed") if pull.state == "merged" else set()
            offered = _offered(pull)
            self.declined = {key: url for key, url in self.declined.items() if key not in offered}
            self.declined |= dict.fromkeys(offered if pull.state == "closed" else (), pull.url)
        for commit in history.log(self.repo.root, head, containing=f"{trailers.FIX}: "):
            self.undone.update(trailers.values(commit, trailers.FIX))
        if self.rolling.pull:  # Somebody has asked for these again.
            self.undone -= _offered(self.rolling.pull)

    def _read_branch(self, bases: Sequence[str]) -> None:
        root, rolling = self.repo.root, self.rolling
        on_forge = rolling.pull.url if rolling.pull else f"{rolling.branch} on the forge"
        places = {self.replaces: f"the local branch {rolling.branch}", rolling.tip: on_forge}
        for tip, where in places.items():
            commits = history.log(root, tip, without=bases) if tip else []
            found = find_reverts(commits, functools.partial(history.changed_files, root))
            others = [c for c in rolling.foreign_commits(commits, is_own) if c not in found.commits]
            self.warnings += rolling.discard(others, where)
            self.reverted |= found.fixes
            if found.commits:
                reverts = describe_commits(found.commits)
                self.warnings.append(f"the reverted fixes are left out, in place of {reverts}")


def verification_summary(report: Report, redact: Redact) -> Iterator[str]:
    landed = summary.fixes_by_evidence(report.having(Status.RESOLVED))
    held = f"{len(report.held_back):,} held back, " if report.held_back else ""
    failed = len(report.having(Status.FAILED))
    tally = f"{landed} landed on {report.base[:12]}, {held}{failed:,} rolled back."
    if report.outcome is Outcome.NOT_VERIFIED:
        yield f"{tally} **NOT VERIFIED:** no check was run."
        return
    if report.verified:
        yield f"{tally} The branch passed:"
    else:
        yield f"{tally} **NOT VERIFIED:** these pass, but do not run the changed code:"
    planned = report.plan.commands if report.plan else []
    checks = [each.command for each in planned if each.purpose in ("verify", "no worse")]
    yield block(redact("\n".join(checks)) or "each finding's own verify_command", "sh")
    if report.flaky_tests:
        yield f"Flaky tests: {plain(join_first(report.flaky_tests, 3), 600)}."


def _to_review(report: Report, redact: Redact) -> Iterator[str]:
    for review, findings in summary.to_review(report):
        yield f"### To review ({len(findings):,}): {review.explanation}"
        yield from _grouped(findings, redact)


def _held_back(report: Report, redact: Redact, forge: Forge) -> Iterator[str]:
    if not (report.branch and report.untested_branch):
        return
    url = forge.compare_url(report.branch, report.untested_branch)
    yield f"### Held back ({len(report.held_back):,})"
    yield (
        "These are not in this pull request, because no test runs them or a fix that they need. "
        f"Review them on [{plain(report.untested_branch)}]({url}), or add tests."
    )
    yield from _grouped(report.held_back, redact)


def _grouped(findings: Sequence[FindingReport], redact: Redact) -> Iterator[str]:
    rows = summary.rows(findings, _REVIEW_ROWS)
    yield _markdown_table(("Finding", "Place", "What"), rows[:_ROWS], redact)
    if rows[_ROWS:]:
        yield f"And {count(len(rows) - _ROWS, 'more row')}."


def rolled_back(failed: Sequence[FindingReport], redact: Redact) -> Iterator[str]:
    yield from table("Rolled back", failed, "Why", _reason, redact)
    for finding in [finding for finding in failed if finding.output][:_OUTPUTS]:
        who = "test" if finding.test_error else "check"
        output = block(finding.test_error or finding.output or "")
        yield f"With {plain(finding.id)}, the {who} said:\n\n{output}"


def table(
    heading: str,
    findings: Sequence[FindingReport],
    column: str,
    remark: Callable[[FindingReport], str],
    redact: Redact,
) -> Iterator[str]:
    if not findings:
        return
    yield f"### {heading} ({len(findings):,})"
    rows = [(f.id, format_location(f), f.title, remark(f)) for f in findings[:_ROWS]]
    head = ["Finding", "Place", "What", *([column] if any(row[-1] for row in rows) else [])]
    yield _markdown_table(head, rows, redact)
    if rest := Counter(finding.category for finding in findings[_ROWS:]):
        kinds = ", ".join(f"{plain(name, 40)} ({n:,})" for name, n in rest.most_common(_ROWS))
        yield f"And {rest.total():,} more: {kinds}."


def _markdown_table(head: Sequence[str], rows: Sequence[Sequence[str]], redact: Redact) -> str:
    cells = [[plain(redact(cell), 160) for cell in row[: len(head)]] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *cells])


def _untried(findings: Sequence[FindingReport], redact: Redact) -> Iterator[str]:
    if findings:
        yield f"### Not tried ({len(findings):,})"
        reasons = Counter(f"{finding.status}: {_reason(finding)}" for finding in findings)
        yield "\n".join(f"- {n:,} {plain(redact(why))}" for why, n in reasons.most_common(10))


def _reason(finding: FindingReport) -> str:
    return ("CRITICAL: " if finding.is_critical_failure else "") + summary.why_rolled_back(finding)


@functools.lru_cache(maxsize=8)
def _definitions(data: bytes) -> tuple[list[int], list[bytes]]:
    found = list(_DEFINITION.finditer(data))
    return [match.start() for match in found], [b"", *(match[1] for match in found)]


def _base(forge: Forge, repo: Repo, head: str, default: str, into: str | None) -> tuple[str, str]:
    """The branch to merge into, and its tip. It must contain HEAD, so that only fixes are added."""
    if into:
        if forge.remote.fetch(into) != head:
            raise InputError(f"{into} has just moved, or is gone from the forge", "try again")
        return into, head
    current = Repo.discover(repo.root).branch
    for name in dict.fromkeys(filter(None, [current, default])):
        if (tip := forge.remote.fetch(name)) and history.is_ancestor(repo.root, head, tip):
            return name, tip
    raise InputError(
        "HEAD has commits that the forge lacks, which the pull request would publish",
        f"push {current or 'them'} first, or start from {forge.remote.name}/{default}",
    )


def _offered(pull: PullRequest) -> set[str]:
    return _stored_fingerprints(pull, "landed") | _stored_fingerprints(pull, "held")


def _run_of(commit: LogEntry) -> str:
    """The id of the run that made it, in the letters that a pull request's metadata allows."""
    return re.sub(r"\W", "_", "".join(commit.trailers("Wfm-Run")))


def _stored_fingerprints(pull: PullRequest, name: str) -> set[str]:
    return set(textwrap.wrap(read_metadata(pull).get(name, ""), _FINGERPRINT_LENGTH))
