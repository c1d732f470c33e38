"""Commits the fixes that have landed, and publishes them: the proved ones, and the untested."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wfm.checks.verifier import Failure
from wfm.checks.workspace import Workspace
from wfm.config import uses_wfm
from wfm.findings import records, untested_branch
from wfm.findings.agent_fixes.patches import difference
from wfm.findings.arrangements import candidate_for, fixes_in
from wfm.findings.commit import CommitSeries, ScratchCommit, make_commit
from wfm.findings.commit_hooks import HookBisector, undone_by_hooks
from wfm.findings.contents import Contents
from wfm.findings.edits.undo import RecordedEdit
from wfm.findings.evidence import equivalent_fixes
from wfm.findings.formatting import Formatter
from wfm.findings.grouping import CommitGroup, commit_groups, without_empty
from wfm.findings.messages.compose import Composer
from wfm.findings.messages.convention import read_convention
from wfm.findings.passes import Pass, PassRunner
from wfm.findings.plan import Fix, Step, findings_of
from wfm.findings.redact import RecordRedactor
from wfm.findings.report import BLIND, CommitReport, Outcome, Problem, Report
from wfm.findings.review import review_for
from wfm.findings.run import ImplementRun
from wfm.findings.tracker import SkipCause, Status
from wfm.findings.untested import Separation, Separator
from wfm.text import count

_ALL_HELD_BACK = Problem(
    message="no fix is verified: each is untested, or needs one that is",
    hint="review the branch of untested fixes, or add tests that run them",
)
_UNDONE = Failure("the project's formatter would undo it", "", is_blameless=True)


@dataclass(frozen=True)
class Series:
    """Some passes, and their commits."""

    passes: Sequence[Pass] = ()
    commits: Sequence[ScratchCommit] = ()


@dataclass(frozen=True)
class Committed:
    first: Series
    last: Series
    """The untested fixes, on top of `first`."""
    separator: Separator | None
    steps: Sequence[Step]
    """The fixes as they landed, before any was moved."""
    formatter: Formatter
    composer: Composer


def commit_fixes(
    run: ImplementRun, workspace: Workspace, runner: PassRunner, formatter: Formatter
) -> Committed | None:
    """Make commits whose tips have passed. Fixes that the hooks reject are rolled back."""
    secrets = functools.cache(RecordRedactor(run.base, run.tracker).unusual_literals)
    convention = read_convention(run.base.repo, run.base.base)
    composer = Composer(
        run.id,
        convention,
        secrets=lambda text: secrets().mask(text),
        fixers=run.fixer_runs.commands,
    )
    while runner.landed:
        formatted = formatter.formatted(runner.passes[-1].after)
        restored = runner.passes[-1].after.overlay.keys() - formatted.overlay.keys()
        if undone := [fix for fix in runner.landed if fix.paths <= restored]:
            runner.reject(dict.fromkeys(undone, _UNDONE))
            continue
        if failure := _failure_once_formatted(run, runner, formatted):
            run.warn(f"the fixes are not formatted: once they were, {failure.reason}")
            formatter = Formatter(workspace, run.base, (), run.warn)
        separator = None
        if run.verifier:
            separator = Separator(run.verifier, runner.steps, formatter.formatted)
        bisector = HookBisector(
            workspace, run.verifier, runner.passes, composer, formatter.formatted
        )
        committer = _Committer(run, workspace, separator, formatter, composer)
        if committed := committer.commit(runner, bisector):
            return committed
        run.progress("finding the fixes that the commit hooks reject")
        runner.reject(committer.undone or bisector.culprits())
    return None


def _failure_once_formatted(
    run: ImplementRun, runner: PassRunner, formatted: Contents
) -> Failure | None:
    if run.verifier is None or formatted.overlay == runner.passes[-1].after.overlay:
        return None
    label = f"{count(len(runner.landed), 'fix')}, formatted"
    return run.verifier.check_twice(candidate_for(formatted, runner.landed, label)).failure


def publish(run: ImplementRun, workspace: Workspace, committed: Committed) -> Report:
    first, last, repo = committed.first, committed.last, run.base.repo
    separator = committed.separator
    is_blind = separator is not None and len(separator.untested) == len(separator.evidence)
    is_apart = bool(last.commits) and not (is_blind or run.include_untested)
    untested = run.untested_branch or next(untested_branch.available(repo, run.branch))
    if separator:
        _note_evidence(run, separator, untested.name if is_apart else None)
    report = _report(run, is_blind=is_blind, is_empty=is_apart and not first.commits)
    report.untested_branch = untested.name if is_apart else None
    report = run.record(report, _recorded_edits(committed))
    main, rest = (
        (first.commits, last.commits) if is_apart else ([*first.commits, *last.commits], [])
    )
    if uses_wfm(repo.root):
        main, rest = _with_record(run, workspace, report, main, rest, committed)
    if rest:
        repo.publish(untested.name, rest[-1].id, replaces=untested.replaces)
    if main:
        repo.publish(run.branch, main[-1].id, replaces=run.replaces)
    if untested.replaces and not rest:
        repo.drop_branch(untested.name, untested.replaces)
    report.commits, report.untested_commits = _described(main), _described(rest)
    return report


class _Committer:
    def __init__(
        self,
        run: ImplementRun,
        workspace: Workspace,
        separator: Separator | None,
        formatter: Formatter,
        composer: Composer,
    ) -> None:
        self._formatter, self._composer = formatter, composer
        self._run, self._workspace, self._separator = run, workspace, separator
        self._base = ScratchCommit(run.base.base, run.base)
        self.undone: dict[Fix, Failure] = {}
        """The fixes that a hook has turned back."""

    def commit(self, runner: PassRunner, hooks: HookBisector) -> Committed | None:
        """A lint hook may reject a file that lacks its untested fixes. The others then wait too."""
        if (separator := self._separator) is None:
            return self._try(runner, Separation(runner.steps))
        must_pass = not self._run.include_untested
        separation = separator.separate(must_pass=must_pass)
        if (committed := self._try(runner, separation)) or self.undone:
            return committed
        if not (separation.first and separation.last and hooks.accepts_whole()):
            return None
        files = {path for fix in separator.held for path in fix.paths}
        for also in ([fix for fix in runner.landed if fix.paths & files], runner.landed):
            separation = separator.separate(must_pass=must_pass, also=also)
            if committed := self._try(runner, separation):
                return committed
        return None

    def series(
        self, passes: Sequence[Pass], parent: ScratchCommit, *, is_untested: bool
    ) -> Series | None:
        run = self._run

        def stands_alone(contents: Contents, groups: list[CommitGroup]) -> bool:
            if not run.verify_commits:
                return True
            fixes = [fix for group in groups for fix in group.all_fixes]
            return self._passes(contents, fixes, f"commit {len(groups)}")

        series = CommitSeries(
            self._workspace,
            parent,
            self._with_evidence(),
            stands_alone,
            run.progress,
            is_untested=is_untested,
        )
        groups = list(commit_groups([(done.before, done.landed) for done in passes], run.grouping))
        formatted = self._formatter.format_each([group.files for group in groups])
        groups = [
            replace(group, files=files) for group, files in zip(groups, formatted, strict=True)
        ]
        if not series.build(without_empty(groups, self._formatter.formatted(passes[0].before))):
            return None
        if merged := series.merged_groups:
            run.warn(
                f"{count(merged, 'group')} could not be committed alone, and joined a neighbour"
            )
        return Series(passes, series.commits)

    def _try(self, runner: PassRunner, separation: Separation) -> Committed | None:
        tip, made = self._base, []
        for steps, is_untested in ((separation.first, False), (separation.last, True)):
            passes = list(map(Pass.of, steps))
            if not (
                series := self.series(passes, tip, is_untested=is_untested) if steps else Series()
            ):
                return None
            made.append(series)
            tip = series.commits[-1] if series.commits else tip
        passed = self._formatter.formatted(runner.passes[-1].after)
        self.undone = undone_by_hooks(runner.passes, passed, tip.contents)
        if self.undone or not self._still_passes(runner.steps, passed, tip):
            return None
        first, last = made
        is_branch = first.commits and last.commits and not self._run.include_untested
        if is_branch and not self._is_still_proved(separation, first):
            return None
        return Committed(
            first, last, self._separator, runner.steps, self._formatter, self._composer
        )

    def _with_evidence(self) -> Composer:
        assessed = self._separator.evidence if self._separator else {}
        levels = {id: it.evidence for fix, it in assessed.items() if it.evidence for id in fix.ids}
        reviews = {
            entry.id: review_for(levels.get(entry.id), entry.finding.confidence, entry.written_by)
            for entry in self._run.tracker
        }
        return replace(self._composer, evidence=levels, reviews=reviews)

    def _is_still_proved(self, separation: Separation, first: Series) -> bool:
        """A hook that fixes what it finds may have made the untested fixes itself."""
        passed, made = self._formatter.formatted(first.passes[-1].after), first.commits[-1]
        files = {path for fix in fixes_in(separation.last) for path in fix.paths}
        rewrite = Fix([], tuple(s for s in difference(passed, made.contents) if s.path in files))
        is_harmless = not rewrite.splices or rewrite in equivalent_fixes(passed, [rewrite])
        return is_harmless and self._still_passes(separation.first, passed, made)

    def _still_passes(self, steps: Sequence[Step], passed: Contents, made: ScratchCommit) -> bool:
        """A hook may have rewritten the tree that passed."""
        is_same = made.contents.overlay == passed.overlay
        return is_same or self._passes(made.contents, fixes_in(steps), "the committed tree")

    def _passes(self, contents: Contents, fixes: Sequence[Fix], label: str) -> bool:
        verifier = self._run.verifier
        return not (
            verifier and verifier.check_twice(candidate_for(contents, fixes, label)).failure
        )


def _report(run: ImplementRun, *, is_blind: bool, is_empty: bool) -> Report:
    if run.verifier is None:
        return run.report(Outcome.NOT_VERIFIED, branch=run.branch)
    if is_empty:
        return run.report(Outcome.NOTHING_LANDED, _ALL_HELD_BACK)
    report = run.report(Outcome.VERIFIED, branch=run.branch)
    if not is_blind:
        return report
    blind = run.report(Outcome.BLIND, BLIND, branch=run.branch)
    if run.include_untested:
        blind.exit_code = report.exit_code
    return blind


def _recorded_edits(committed: Committed) -> dict[str, list[RecordedEdit]]:
    """An untested fix also lists what it shares with the others, so that a revert leaves that."""
    first, last = (
        records.recorded_edits(series.passes, series.commits[-1], step) if series.commits else {}
        for series, step in ((committed.first, 0), (committed.last, len(committed.first.passes)))
    )
    for _, fixes in committed.steps if last else ():
        kept = (fix for fix in fixes if fix.ids[0] in first)
        made = {s: e for fix in kept for s, e in zip(fix.splices, first[fix.ids[0]], strict=True)}
        for fix in (fix for fix in fixes if fix.ids[0] in last):
            shared = [made[splice] for splice in fix.splices if splice in made]
            last.update({id: [*shared, *last[id]] for id in fix.ids})
    return first | last


def _note_evidence(run: ImplementRun, separator: Separator, held_on: str | None) -> None:
    run.warnings += separator.advice
    for fix, found in separator.evidence.items():
        for finding in findings_of([fix]):
            id = finding.id
            run.tracker.update(id, evidence=found.evidence, untested_lines=found.untested_lines)
            if held_on and fix in separator.held:
                why = separator.reasons.get(fix) or "no test runs all of it"
                reason = f"{why}, so it is on {held_on}"
                run.tracker.set_status(id, Status.SKIPPED, reason, cause=SkipCause.HELD_BACK)


def _with_record(
    run: ImplementRun,
    workspace: Workspace,
    report: Report,
    main: Sequence[ScratchCommit],
    rest: Sequence[ScratchCommit],
    committed: Committed,
) -> tuple[Sequence[ScratchCommit], Sequence[ScratchCommit]]:
    """Put the record's commit at the end of the first branch that there is."""
    made = _commit_record(run, workspace, (main or rest)[-1], committed.composer)
    if isinstance(made, ScratchCommit) and not (main and rest):
        return ([*main, made], rest) if main else (main, [*rest, made])
    if isinstance(made, ScratchCommit):
        committer = _Committer(
            run, workspace, committed.separator, committed.formatter, committed.composer
        )
        again = committer.series(committed.last.passes, made, is_untested=True)
        if again and _without_record(run, again.commits[-1]) == rest[-1].contents.overlay:
            return [*main, made], again.commits
        made = Failure("a commit hook changed the untested fixes again", "")
    report.warnings.append(f"the record is not on the branch, as {made.reason}: {made.output}")
    return main, rest


def _commit_record(
    run: ImplementRun, workspace: Workspace, tip: ScratchCommit, composer: Composer
) -> ScratchCommit | Failure:
    """Commit the run's record separately, so that reverting a fix's commit does not delete it."""
    contents = tip.contents.with_files(records.files_to_commit(run.writer))
    made = make_commit(workspace, tip.id, contents, composer.for_record())
    if isinstance(made, ScratchCommit) and _without_record(run, made) != tip.contents.overlay:
        return Failure("a commit hook changed the verified files again", "")
    return made


def _without_record(run: ImplementRun, made: ScratchCommit) -> dict[str, bytes | None]:
    record = records.files_to_commit(run.writer)
    return {path: data for path, data in made.contents.overlay.items() if path not in record}


def _described(commits: Sequence[ScratchCommit]) -> list[CommitReport]:
    return [CommitReport(id=c.id, subject=c.subject, findings=list(c.findings)) for c in commits]
