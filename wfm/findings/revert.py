"""`wfm revert`: undoes some fixes or a whole rule, even from a grouped or squashed commit."""

import functools
import os
import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from pydantic import BaseModel

from wfm.checks.checkout_watch import CheckoutWatch
from wfm.checks.evidence import Evidence
from wfm.checks.syntax_errors import new_error
from wfm.checks.verifier import Candidate, Failure, Verifier
from wfm.checks.workspace import Workspace, dependency_files, open_workspace
from wfm.config import Config
from wfm.errors import InputError, UnverifiableError, WfmError
from wfm.findings.agent_fixes.patches import difference
from wfm.findings.commit import ScratchCommit, make_commit
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import to_text
from wfm.findings.formatting import FormatCommand, Formatter, format_commands
from wfm.findings.messages.compose import Composer
from wfm.findings.messages.convention import read_convention
from wfm.findings.outcomes import FindingOutcome
from wfm.findings.plan import Fix
from wfm.findings.records import PastRun, past_runs
from wfm.findings.replay import ReadBlob
from wfm.findings.report import BLIND, CommitReport, Outcome, Problem, checkout_change_fields
from wfm.findings.undoer import Undoer, is_merged, nearest_fixes
from wfm.findings.untested import EvidenceFinder
from wfm.findings.verify import VerifyOptions, open_verifier
from wfm.git.repo import Repo
from wfm.text import Strings, as_tuple, join_first

_MAX_NAMED = 8


@dataclass(frozen=True)
class Reversal:
    contents: Contents
    """The files of the commit that has the fixes, with the fixes removed."""
    branch: str | None
    """The run's branch, if that is where the fixes were found."""
    runs: tuple[PastRun, ...] = ()
    findings: tuple[FindingOutcome, ...] = ()
    """Those that were asked for, then those that go with them."""
    taken_along: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def ids(self) -> list[str]:
        return [finding.finding_id for finding in self.findings]

    def remaining_checks(self) -> list[str]:
        """The `verify_command`s of the runs' other fixes that are still in place."""
        undoer = Undoer(self.contents, functools.cache(self.contents.repo.read_blob))
        commands = (
            command
            for run in self.runs
            for id, command in (run.checks.own if run.checks else {}).items()
            if id in run.outcomes and undoer.holds(run.outcomes[id].edits)
        )
        return list(dict.fromkeys(commands))

    def extended(self, run: PastRun, ids: Sequence[str], read_blob: ReadBlob) -> "Reversal | None":
        """With these fixes taken out as well. `None` if any of them cannot be."""
        done = [f.finding_id for f in self.findings if run.outcomes.get(f.finding_id) is f]
        waiting = [id for id in ids if id not in done]
        undoer = Undoer(self.contents, read_blob, done)
        if (found := undoer.take_out(run, waiting) if waiting else ([], self.contents)) is None:
            return None
        new = [run.outcomes[id] for id in dict.fromkeys([*waiting, *found[0]]) if id not in done]
        asked = {tuple(run.outcomes[id].edits) for id in ids}
        along = [each.finding_id for each in new if tuple(each.edits) not in asked]
        return replace(
            self,
            contents=found[1],
            runs=self.runs if run in self.runs else (*self.runs, run),
            findings=(*self.findings, *new),
            taken_along=(*(id for id in self.taken_along if id not in ids), *along),
        )

    def with_most(self, run: PastRun, ids: Sequence[str], read_blob: ReadBlob) -> "Reversal":
        """With those of the fixes taken out that can be."""
        if (whole := self.extended(run, ids, read_blob)) or len(ids) == 1:
            return whole or self
        half = len(ids) // 2
        return self.with_most(run, ids[:half], read_blob).with_most(run, ids[half:], read_blob)


class RevertReport(BaseModel):
    """The result of `revert`."""

    run: str
    """The run that made the fix."""
    findings: list[str]
    """The reverted findings: those that were named, that share their fix, or that go along."""
    taken_along: list[str] = []
    """The later fixes that could not stay without the others."""
    outcome: Outcome = Outcome.WAITING
    exit_code: int = 0
    base: str
    branch: str | None = None
    verified: bool = False
    evidence: Evidence | None = None
    verify_runs: int = 0
    commits: list[CommitReport] = []
    patch: str
    error: Problem | None = None
    warnings: list[str] = []
    checkout_changes: list[str] = []

    def ending(self, outcome: Outcome, error: Problem | None = None) -> "RevertReport":
        ended = {"outcome": outcome, "exit_code": outcome.exit_code, "error": error}
        return self.model_copy(update=ended | {"verified": outcome is Outcome.VERIFIED})


class _Finder:
    """Resolves ids and rules to the fixes of past runs, and to the commit that has them."""

    def __init__(self, repo: Repo, names: Sequence[str], only_run: str | None) -> None:
        assert repo.head
        self._repo, self._head = repo, repo.head
        self._runs = [r for r in past_runs(repo, repo.head, names) if only_run in (None, r.id)]
        self._read_blob = read_blob = functools.cache(repo.read_blob)
        self._undoer_at = functools.cache(lambda at: Undoer(Contents(repo, at), read_blob))

    def add(self, so_far: Reversal | None, name: str) -> Reversal:
        """An id wins over a rule of the same name, and a newer run over an older one."""
        by_id = [(run, [one]) for run in self._runs if (one := run.outcome(name))]
        known = by_id or [(run, many) for run in self._runs if (many := run.of_rule(name))]
        if not known:
            raise InputError(
                f'no recorded run has a finding or a rule "{name}"',
                "ids are in the Wfm-Finding trailers of `git log`; a run's record is on its branch "
                "if there is a specs/meta/wfm.yaml, and otherwise only on the machine that made it",
            )
        landed = [(run, own) for run, fs in known if (own := [f for f in fs if f.is_committed])]
        if not landed:
            raise InputError(f"{name} never landed: it is {known[0][1][0].status}", "check the id")
        for run, fixes in landed:
            if found := self._take_out(so_far, run, fixes, name):
                return found
        run, fixes = landed[0]
        near = nearest_fixes(run, fixes[0].finding_id) if by_id else []
        raise WfmError(
            f"the fix for {name} is gone or has been changed, in HEAD and on its run's branch",
            "it is reverted already, or a later change rewrote it and must be reverted first"
            + (f"; the run's nearest fixes are {', '.join(near[:3])}" if near else ""),
        )

    def _take_out(
        self, so_far: Reversal | None, run: PastRun, fixes: Sequence[FindingOutcome], name: str
    ) -> Reversal | None:
        parts = ([f.finding_id for f in fixes if f.held_back == held] for held in (False, True))
        by_branch: defaultdict[str | None, list[str]] = defaultdict(list)
        for ids in filter(None, parts):
            by_branch[self._branch(run, ids[0])] += ids
        for branch, ids in by_branch.items():
            if not (commit := self._repo.tip(branch) if branch else self._head):
                continue
            start = so_far or Reversal(Contents(self._repo, commit), branch)
            if start.branch != branch:
                continue
            if (found := start.with_most(run, ids, self._read_blob)) is start:
                continue
            reverted = set(found.ids)
            notes = [
                f"{name}: left as they are, as they are {why}: {join_first(left, _MAX_NAMED)}"
                for other, own in by_branch.items()
                for why in ["gone or changed" if other == branch else f"on {other or 'HEAD'}"]
                if (left := [id for id in own if id not in reverted])
            ]
            return replace(found, warnings=(*found.warnings, *notes))
        if so_far and so_far.branch not in by_branch:
            ours, theirs = (each or "HEAD" for each in (so_far.branch, next(iter(by_branch))))
            problem = f"{name} is on {theirs}, but {so_far.ids[0]} is on {ours}"
            raise InputError(problem, "revert them one after the other")
        return None

    def _branch(self, run: PastRun, id: str) -> str | None:
        """Once a run is merged, a fix is reverted on HEAD and not on its branch."""
        if is_merged(self._repo, self._head, run, id, self._undoer_at):
            return None
        return run.untested_branch if run.outcomes[id].held_back else run.branch


def find_reversal(repo: Repo, names: Sequence[str], only_run: str | None) -> Reversal:
    if not (names and all(names)):
        raise InputError("no finding was named", "give the ids of findings, or a rule")
    finder = _Finder(repo, names, only_run)
    return functools.reduce(finder.add, names[1:], finder.add(None, names[0]))


def revert(
    finding: Strings,
    *,
    run: str | None = None,
    alone: bool = False,
    verify: Strings = (),
    no_verify: bool = False,
    allow_failing: bool = False,
    setup: Strings = (),
    copy: Strings = (),
    timeout: float | None = None,
    no_cache: bool = False,
    branch: str | None = None,
    dry_run: bool = False,
    cwd: str | os.PathLike[str] = ".",
    confirm: Callable[[str, Sequence[str]], bool] = lambda patch, commands: True,
    progress: Callable[[str], None] = lambda message: None,
) -> RevertReport:
    """Commit the reversal of some fixes, once it has passed the checks.

    `finding` is an id or a rule, or several. With `alone`, no later fix is taken along.
    The options are those of `wfm revert`, run in `cwd`. `confirm` sees the patch and the commands
    first. Raises `InputError` for bad input, and `WfmError` if the fix has since been changed.
    """
    repo = Repo.discover(cwd).require_commit()
    fresh = repo.free_branch(branch, default=f"wfm/revert-{secrets.token_hex(4)}")
    reversal = find_reversal(repo, as_tuple(finding), run)
    base, ids = reversal.contents.base, reversal.ids
    if alone and reversal.taken_along:
        raise WfmError(
            f"{join_first(reversal.taken_along, _MAX_NAMED)} cannot stay without {ids[0]}",
            "name those too, or drop --alone to take them along",
        )
    asked = VerifyOptions(
        verify=as_tuple(verify),
        allow_failing=allow_failing,
        skip=no_verify,
        setup=as_tuple(setup),
        copy=as_tuple(copy),
        timeout=timeout,
        cache=not no_cache,
    )
    config = Config.for_repo(repo)
    how = _as_before(asked, reversal.runs[0]).completed_from(config, repo, base)
    own = [] if how.skip else reversal.remaining_checks()
    # No lint check: bringing the warning back is the point.
    how = replace(how, verify=[*dict.fromkeys([*how.verify, *own])], no_worse=())
    # The set-up may be what the fix broke.
    how = replace(how, overlay=dependency_files(reversal.contents.overlay))
    report = RevertReport(
        run=reversal.runs[0].id,
        findings=ids,
        taken_along=list(reversal.taken_along),
        base=base,
        patch=to_text(reversal.contents.patch()),
        warnings=list(reversal.warnings),
    )
    for path, data in reversal.contents.overlay.items():
        if problem := new_error(path, reversal.contents.original(path), data):
            message = f"{ids[0]} is not reverted: without it, {path} would not parse: {problem}"
            hint = "revert what depends on it first, or edit the file by hand"
            return report.ending(Outcome.UNVERIFIABLE, Problem(message=message, hint=hint))
    if dry_run:
        return report.ending(Outcome.DRY_RUN)
    how.require_checks()
    repo.require_identity()
    configured, paths = format_commands(config, reversal.contents), reversal.contents.overlay
    formatters = [each for each in configured if any(map(each.takes, paths))]
    if not confirm(report.patch, [*how.setup, *(f.template for f in formatters), *how.verify]):
        return report.ending(Outcome.DECLINED)
    watch = CheckoutWatch(repo.root)
    with watch.watching():
        report = _land(
            reversal, how, formatters, report, fresh, named=bool(branch), progress=progress
        )
    return report.model_copy(update=checkout_change_fields(watch, report.error))


def _land(
    reversal: Reversal,
    how: VerifyOptions,
    formatters: Sequence[FormatCommand],
    report: RevertReport,
    fresh: str,
    *,
    named: bool,
    progress: Callable[[str], None],
) -> RevertReport:
    """Commit, verify and publish. `fresh` is the name for a new branch, which may be `named`."""
    repo, base, ids = reversal.contents.repo, report.base, report.findings
    with ExitStack() as stack:
        workspace = stack.enter_context(open_workspace(repo, base, how.workspace_setup, how.verify))
        reversal = replace(reversal, contents=_formatted(workspace, reversal, formatters, report))
        report.patch, verifier = to_text(reversal.contents.patch()), None
        if not how.skip:
            verifier = open_verifier(stack, workspace, how, lambda *_: None, progress, progress)
        try:
            made, report.evidence = _commit(
                workspace, verifier, reversal, compare_with_base=how.allow_failing
            )
        except UnverifiableError as error:
            report.verify_runs = verifier.runs if verifier else 0
            return report.ending(Outcome.UNVERIFIABLE, Problem.of(error))
    # Moving a branch that is checked out would leave its files and index behind.
    if reversal.branch and not named and not repo.is_checked_out(reversal.branch):
        report.branch = reversal.branch
    repo.publish(report.branch or fresh, made.id, replaces=base if report.branch else "")
    report.branch, report.verify_runs = report.branch or fresh, verifier.runs if verifier else 0
    report.commits = [CommitReport(id=made.id, subject=made.subject, findings=ids)]
    if report.evidence is Evidence.UNTESTED:
        return report.ending(Outcome.BLIND, BLIND)
    return report.ending(Outcome.VERIFIED if verifier else Outcome.NOT_VERIFIED)


def _formatted(
    workspace: Workspace,
    reversal: Reversal,
    formatters: Sequence[FormatCommand],
    report: RevertReport,
) -> Contents:
    """A file stays as it is if the formatter would put its fixes back."""
    before = replace(reversal.contents, overlay={})
    formatter = Formatter(workspace, before, formatters, report.warnings.append)
    return reversal.contents.with_files(formatter.formatted(reversal.contents).overlay)


def _commit(
    workspace: Workspace, verifier: Verifier | None, reversal: Reversal, *, compare_with_base: bool
) -> tuple[ScratchCommit, Evidence | None]:
    # Otherwise the base may fail: a fix is often reverted because it broke something.
    if verifier and compare_with_base:
        verifier.check_base()
    ids = reversal.ids
    convention = read_convention(workspace.repo, reversal.contents.base)
    titles = {outcome.finding_id: outcome.title for outcome in reversal.findings}
    message = Composer(reversal.runs[0].id, convention).for_revert(
        titles, reversal.contents.overlay, reversal.taken_along, [r.id for r in reversal.runs[1:]]
    )
    made = make_commit(workspace, reversal.contents.base, reversal.contents, message)
    if isinstance(made, ScratchCommit) and not made.contents.overlay:
        made = Failure("a commit hook put the fix back", "")
    if isinstance(made, Failure):
        hint = "a lint hook may need an exception for the old code; --dry-run gives the patch"
        raise UnverifiableError(
            f"{ids[0]} is not reverted: {made.reason}", hint, detail=made.output
        )
    if verifier is None:
        return made, None
    checked = verifier.check_twice(Candidate(made.contents.overlay, f"without {ids[0]}"))
    if failure := checked.failure:
        raise UnverifiableError(
            f"{ids[0]} is not reverted: without it, {failure.reason}",
            "revert what depends on it first; --allow-failing accepts tests that fail anyway",
            detail=failure.output,
        )
    before = replace(made.contents, overlay={})
    undoing = Fix([], tuple(difference(before, made.contents)))
    found = EvidenceFinder(verifier).find([(before, [undoing])], made.contents, checked)[undoing]
    return made, found.evidence


def _as_before(asked: VerifyOptions, run: PastRun) -> VerifyOptions:
    """Use the checks of the run that made the fix, unless the caller names others."""
    if run.checks is None:
        return asked
    return replace(
        asked,
        verify=asked.verify or (() if asked.skip else run.checks.verify),
        allow_failing=asked.allow_failing or run.checks.allow_failing,
        without_linters=() if asked.verify else run.checks.without_linters,
        setup=asked.setup or run.checks.setup,
        copy=asked.copy or run.checks.copy_files,
    )
