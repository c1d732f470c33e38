"""`wfm implement`: read the findings, plan, search, commit, verify and publish."""

import enum
import functools
import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeVar

from wfm.agents import headless_agents
from wfm.checks.workspace import Workspace, open_workspace
from wfm.config import Config
from wfm.errors import InputError, UnverifiableError
from wfm.findings import intake, own_change, publish
from wfm.findings.agent_fixes import setup as agent_setup
from wfm.findings.agent_fixes.session import SELF, AcceptedPlan, SessionReplay, StoredSource
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import to_text
from wfm.findings.filters import FindingFilter
from wfm.findings.fixers import discovery, turns
from wfm.findings.formatting import Formatter, format_commands
from wfm.findings.grouping import Grouping
from wfm.findings.history import PastOutcomes
from wfm.findings.model import Severity
from wfm.findings.passes import PassRunner, first_candidate
from wfm.findings.plan import Choice, Fix, Reviewer, findings_of, order_fixes
from wfm.findings.pull_request import FixPullRequest
from wfm.findings.pull_review import PullReview, is_saved
from wfm.findings.redact import with_literals
from wfm.findings.report import Outcome, Problem, Report, checkout_change_fields
from wfm.findings.run import ImplementRun
from wfm.findings.sources import Source
from wfm.findings.tracker import Status
from wfm.findings.verify import VerifyOptions, open_verifier
from wfm.forges import NO_FORGE, find_forge
from wfm.git.repo import Repo
from wfm.runs.log import new_run_id
from wfm.text import Strings, as_tuple, count

Named = TypeVar("Named", bound=enum.StrEnum)


@dataclass(frozen=True)
class _Options:
    """The options of `implement` that an accepted plan stores, under these names."""

    cwd: str
    scan: Sequence[str]
    found_at: str | None
    group: str
    verify: Sequence[str]
    no_worse: Sequence[str]
    no_verify: bool
    allow_failing: bool
    verify_commits: bool
    setup: Sequence[str]
    copy: Sequence[str]
    timeout: float | None
    no_cache: bool
    jobs: int | None
    cluster: str | None
    severity: str
    categories: Sequence[str]
    paths: Sequence[str]
    ids: Sequence[str]
    include_low: bool
    include_untested: bool = False
    uncommitted: bool = False
    ranges: Sequence[tuple[str, str]] = ()
    """The user's own change, as pairs of commits, so that later edits do not alter the plan."""
    reply_on: str | None = None
    """The address of the pull request that is to get a reply."""
    fixer: Sequence[str] = ()
    are_tools_detected: bool = False
    may_skip_linters: bool = False
    preview: bool = True
    """Whether the scanners and fixers may run before the plan is accepted."""

    def verify_options(self) -> VerifyOptions:
        """The options that the caller gave, without the project's settings."""
        return VerifyOptions(
            verify=tuple(self.verify),
            no_worse=tuple(self.no_worse),
            allow_failing=self.allow_failing,
            skip=self.no_verify,
            setup=tuple(self.setup),
            copy=tuple(self.copy),
            timeout=self.timeout,
            cache=not self.no_cache,
            jobs=self.jobs,
            cluster=self.cluster,
            may_skip_linters=self.may_skip_linters,
        )

    def new_run(
        self,
        id: str,
        base: Contents,
        branch: str,
        config: Config,
        agent: agent_setup.FixAgentOptions | None,
    ) -> ImplementRun:
        cwd = Path(self.cwd)
        return ImplementRun(
            id=id,
            base=base,
            cwd=cwd,
            scanners=self.scan,
            fixers=self.fixer,
            are_tools_detected=self.are_tools_detected,
            selection=FindingFilter(
                severity=_member(Severity, self.severity),
                categories=self.categories,
                paths=[_from_root(pattern, base.repo.root, cwd) for pattern in self.paths],
                ids=self.ids,
                include_low=self.include_low,
                tries_manual=agent is not None,
            ),
            verification=self.verify_options().completed_from(config, base.repo, base.base),
            grouping=_member(Grouping, self.group),
            formatters=format_commands(config, base),
            branch=branch,
            verify_commits=self.verify_commits,
            include_untested=self.include_untested,
            agent=agent.name if agent else None,
        )


def implement(
    *sources: str | os.PathLike[str] | Source,
    scan: Strings = (),
    fixer: Strings = (),
    uncommitted: bool = False,
    from_branch: str | None = None,
    review: str | int | os.PathLike[str] | None = None,
    no_reply: bool = False,
    verify: Strings = (),
    no_worse: Strings = (),
    no_verify: bool = False,
    allow_failing: bool = False,
    verify_commits: bool = False,
    setup: Strings = (),
    copy: Strings = (),
    timeout: float | None = None,
    no_cache: bool = False,
    severity: str = "low",
    categories: Strings = (),
    paths: Strings = (),
    ids: Strings = (),
    include_low: bool = False,
    include_untested: bool = False,
    found_at: str | None = None,
    group: str = "category",
    branch: str | None = None,
    agent: str | None = None,
    model: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    pr: bool = False,
    yes: bool = False,
    dry_run: bool = False,
    preview: bool = True,
    cwd: str | os.PathLike[str] = ".",
    reviewer: Reviewer | None = None,
    progress: Callable[[str], None] = lambda message: None,
    announce: Callable[[str], None] | None = None,
) -> Report:
    """Land the fixes that pass the project's checks on a new branch, and name those that do not.

    `sources` are report files or `Source`s. The options are those of `wfm implement`, run in
    `cwd`. Unless `yes` is set or a `reviewer` accepts the plan, the report only holds the plan.
    With `yes`, each command that a report supplies goes to `announce`, or else to `progress`.

    With nothing to take findings from, it uses the linters and fixers that the project has
    configured. Those run only once the plan is accepted, even in a dry run. So do `scan` and
    `fixer` if `preview` is off.

    Raises `InputError` for bad input, having changed nothing, and `WfmError` if git fails.
    """
    here = Path(cwd).resolve()
    repo = Repo.discover(here).require_commit()
    config, id = Config.for_repo(repo), new_run_id()
    agent_options = agent_setup.choose_agent(agent, model, jobs, config)
    reviewed = None
    if review is not None and is_saved(str(review), here):
        sources = (*sources, str(review))
    elif review is not None:
        if scan or fixer or uncommitted or from_branch is not None or found_at:
            raise InputError(
                "--review builds on the pull request, so it takes no other change and runs no tool",
                "give reports as files, or check the pull request out and run the rest there",
            )
        progress("fetching the pull request and its comments")
        reviewed = PullReview.find(repo, config, str(review), replies=not (no_reply or dry_run))
        sources = (*sources, reviewed.fetch(repo, as_tuple(ids)))
    is_bare = not (sources or scan or fixer or uncommitted) and from_branch is None
    change = own_change.find(
        replace(repo, stated_default=config.default_branch),
        uncommitted=uncommitted,
        from_branch=from_branch,
        reports=[here / (s.name if isinstance(s, Source) else s) for s in sources],
    )
    base = reviewed.pull.commit if reviewed else change.base
    pull = None
    if pr:
        pull = _prepare_pull_request(repo, config, base, branch, agent, progress, reviewed)
    tools = discovery.ProjectTools(list(as_tuple(scan)), list(dict.fromkeys(as_tuple(fixer))))
    if is_bare:
        tools = discovery.discover(repo, base, has_setup=bool(setup or config.commands.setup))
    options = _Options(
        cwd=str(here),
        scan=tools.scanners,
        fixer=tools.fixers,
        are_tools_detected=is_bare,
        preview=preview and not is_bare,
        found_at=found_at and repo.commit_id(found_at),
        group=group,
        verify=as_tuple(verify),
        may_skip_linters=not verify,
        no_worse=as_tuple(no_worse),
        no_verify=no_verify,
        allow_failing=allow_failing,
        verify_commits=verify_commits,
        setup=as_tuple(setup),
        copy=as_tuple(copy),
        timeout=timeout,
        no_cache=no_cache,
        jobs=jobs,
        cluster=cluster,
        severity=severity,
        categories=as_tuple(categories),
        paths=as_tuple(paths),
        ids=as_tuple(ids),
        include_low=include_low,
        include_untested=include_untested,
        uncommitted=uncommitted,
        ranges=change.ranges,
        reply_on=reviewed.pull.url if reviewed and reviewed.replies else None,
    )
    branch = pull.rolling.branch if pull else repo.free_branch(branch, default=f"wfm/{id}")
    run = options.new_run(id, Contents(repo, base), branch, config, agent_options)
    run.reviewer, run.progress = None if yes else reviewer, progress
    run.announce = announce or progress
    run.review = reviewed
    run.warnings += reviewed.warnings if reviewed else change.warnings
    run.warnings += tools.warnings
    if pull:
        run.pull_request, run.replaces, run.untested_branch = pull, pull.replaces, pull.untested
        run.warnings += pull.warnings
    elif pr:
        run.warn(f"{NO_FORGE}, so the branch stays here")
    reports = (s if isinstance(s, Source) else Source.named(s, here, repo.root) for s in sources)
    return _execute(run, options, reports, agent_options, yes=yes, dry_run=dry_run)


def replay_session(repo: Repo, replay: SessionReplay) -> Report:
    """Land a plan that was accepted with `--agent self`, with the agent's answers so far."""
    accepted, config = replay.accepted, Config.for_repo(repo)
    options, base = _Options(**accepted.options), Contents(repo, accepted.plan.base)
    agent_options = agent_setup.FixAgentOptions(SELF, None, 1, config.limits, replay)
    run = options.new_run(replay.id, base, accepted.plan.branch, config, agent_options)
    run.replaces, run.untested_branch = replay.replaces, replay.untested
    if options.reply_on:
        run.review = PullReview.resume(repo, config, options.reply_on)
    planned = {each.command for each in accepted.plan.commands}
    run.formatters = [each for each in run.formatters if each.template in planned]
    reports = [stored.to_source() for stored in accepted.sources]
    return _execute(run, options, reports, agent_options, yes=True, dry_run=False)


def _execute(
    run: ImplementRun,
    options: _Options,
    sources: Iterable[Source],
    agent: agent_setup.FixAgentOptions | None,
    *,
    yes: bool,
    dry_run: bool,
) -> Report:
    reports = [with_literals(report, run.base) for report in sources]
    intake.read_own_change(run, options.ranges)
    intake.read_reports(run, reports, options.found_at)
    is_for_session = agent and agent.name == SELF and not agent.replay
    reports = reports if is_for_session else []  # Nothing else holds them, and they may be large.
    _warn_of_uncommitted_work(run, options)
    asked = options.verify_options()
    with ExitStack() as stack:
        try:
            choice = _choice_before_tools(run, options, yes=yes, dry_run=dry_run)
            if isinstance(choice, Report):
                report = choice
            elif dry_run:
                report = _dry_run(run, stack, asked)
            elif isinstance(decided := _plan(run, stack, asked, choice), Report):
                report = _update_pull_request(run, decided)
            elif is_for_session:
                report = _save_for_session(run, options, reports)
            else:
                report = _update_pull_request(run, _land(run, stack, agent, *decided))
                if run.review and not (agent and agent.replay and agent.replay.questions):
                    run.review.reply(report, run.record_redactor, run.redact)
        except UnverifiableError as error:
            run.reset_statuses()
            run.warnings += agent_setup.saved_drafts_hint(run)
            report = run.record(run.report(Outcome.UNVERIFIABLE, Problem.of(error)))
        except KeyboardInterrupt:
            if hints := agent_setup.saved_drafts_hint(run):
                raise agent_setup.StoppedError("interrupted", hints[0]) from None
            raise
    if options.uncommitted and report.branch:
        report.warnings.append(
            "your uncommitted work is left as it is; `git stash -u` sets it aside before a merge"
        )
    return report.model_copy(update=checkout_change_fields(run.checkout, report.error))


def _warn_of_uncommitted_work(run: ImplementRun, options: _Options) -> None:
    if not options.uncommitted and run.base.repo.has_uncommitted_edits():
        hint = "; --uncommitted takes them too" if options.ranges else ""
        run.warn(f"uncommitted changes are left as they are, and are not on the branch{hint}")


def _save_for_session(run: ImplementRun, options: _Options, reports: Sequence[Source]) -> Report:
    """Store the accepted plan for the `fix_findings` workflow, which lands it."""
    assert run.plan
    # The commands are stored as they were accepted, even if the settings change later.
    names = ("verify", "no_worse", "setup", "copy")
    stored = asdict(options) | {name: getattr(run.verification, name) for name in names}
    sources = list(map(StoredSource.from_source, reports))
    AcceptedPlan(id=run.id, plan=run.plan, sources=sources, options=stored).save(run.base.repo)
    return run.report(Outcome.ACCEPTED)


def _prepare_pull_request(
    repo: Repo,
    config: Config,
    base: str,
    branch: str | None,
    agent: str | None,
    progress: Callable[[str], None],
    reviewed: PullReview | None,
) -> FixPullRequest | None:
    if agent == SELF:
        raise InputError("--pr cannot wait for --agent self", "name an agent that wfm starts")
    if reviewed:
        return reviewed.prepare_pull_request(repo, branch)
    if (forge := find_forge(repo.root, config)) is None:
        return None
    progress(f"looking at {forge.url}")
    return FixPullRequest.prepare(forge, repo, base, branch)


def _update_pull_request(run: ImplementRun, report: Report) -> Report:
    if run.pull_request is None:
        return report
    return run.pull_request.finish(report, run.tracker, run.record_redactor, run.redact)


def _choice_before_tools(
    run: ImplementRun, options: _Options, *, yes: bool, dry_run: bool
) -> Report | Choice | None:
    """How the plan is accepted before any tool runs, or the final report if it must be and is not.

    `None` leaves the question until the tools have given their findings.
    """
    if yes:
        return Choice.PROCEED
    if options.preview or not run.tool_commands:
        return None
    if not dry_run:
        run.verification.require_checks()
    plan = run.build_plan(order_fixes(run.tracker))
    if run.reviewer is None:
        return run.report(Outcome.WAITING)
    choice = run.reviewer.choose(plan, [run.tracker[id].finding for id in plan.findings], 0)
    return run.report(Outcome.DECLINED) if choice is Choice.SKIP else choice


def _dry_run(run: ImplementRun, stack: ExitStack, asked: VerifyOptions) -> Report:
    if run.tool_commands:
        run.workspace = run.fixer_workspace = stack.enter_context(_preview_workspace(run, asked))
        intake.first_scan(run, run.workspace, run.workspace)
    if not ((fixes := intake.queue_first_pass(run)) or run.for_agent):
        return _nothing_landed(run)
    run.build_plan(fixes)
    if run.for_agent:
        left = count(len(run.for_agent), "finding")
        run.warn(f"a dry run starts no agent, so the patch lacks the {left} that it would get")
    runner = _pass_runner(run)
    runner.run(run.base, fixes)
    intake.warn_of_new_findings(run, runner.passes, runner.passes[-1].after)
    return run.report(Outcome.DRY_RUN, patch=to_text(runner.passes[-1].after.patch()))


def _plan(
    run: ImplementRun, stack: ExitStack, asked: VerifyOptions, choice: Choice | None
) -> Report | tuple[list[Fix], Choice]:
    """The fixes to land and the reviewer's choice, or the final report if the run stops here.

    `choice` is given if the plan is accepted already.
    """
    if run.tool_commands and choice:
        workspace = _workspace(run, stack)
        intake.first_scan(run, workspace, run.fixer_workspace or workspace)
    elif run.tool_commands:
        with _preview_workspace(run, asked) as preview:
            intake.first_scan(run, preview, preview)
    if not ((fixes := intake.queue_first_pass(run)) or run.for_agent):
        report = _nothing_landed(run)
        return run.record(report) if report.findings else report
    waiting, plan = [*findings_of(fixes), *run.for_agent], run.build_plan(fixes)
    run.verification.require_checks(waiting)
    run.base.repo.require_identity()
    if choice:
        run.announce_report_commands(fixes)
    elif run.reviewer:
        choice = run.reviewer.choose(plan, waiting, len(run.tracker.entries) - len(waiting))
    else:
        return run.report(Outcome.WAITING)
    if choice is Choice.SKIP:
        return run.report(Outcome.DECLINED)
    return fixes, choice


def _land(
    run: ImplementRun,
    stack: ExitStack,
    agent_options: agent_setup.FixAgentOptions | None,
    fixes: list[Fix],
    choice: Choice,
) -> Report:
    run.agent_fixer = agent_setup.open_fixer(run, agent_options, stack) if agent_options else None
    workspace = _workspace(run, stack)
    run.log_start()
    if not run.verification.skip:
        run.verifier = open_verifier(
            stack, workspace, run.verification, run.log_check, run.progress, run.warn
        )
        # No fix runs before a person who asked to review it has done so.
        is_next = choice is Choice.PROCEED and not run.tool_commands
        run.verifier.check_base(first_candidate(run.base, fixes) if is_next else ())
        if failing := [name for suite in run.verifier.suites for name in suite.failing_on_base]:
            run.warn(f"{count(len(failing), 'test')} failed before any fix, such as {failing[0]}")
    run.save_checks()
    formatter = Formatter(workspace, run.base, run.planned_formatters, run.warn)
    runner = replace(
        _pass_runner(run),
        formatted=formatter.formatted,
        find_undone=formatter.find_undone,
        verifier=run.verifier,
        workspace=workspace,
        reviewer=run.reviewer,
        choice=choice,
        agent_fixer=run.agent_fixer,
    )
    if run.verifier:
        runner.prior = PastOutcomes(run.base.repo, run.base.base, run.verifier.cached_since).prior
    runner.run(run.base, fixes)
    if committed := publish.commit_fixes(run, workspace, runner, formatter):
        tip = [*committed.first.commits, *committed.last.commits][-1]
        intake.warn_of_new_findings(run, runner.passes, tip.contents)
        return publish.publish(run, workspace, committed)
    return run.record(_nothing_landed(run))


def _pass_runner(run: ImplementRun) -> PassRunner:
    rescan = functools.partial(intake.queue_next_pass, run)
    runner = PassRunner(run.tracker, rescan, functools.partial(intake.find_faults, run))
    return replace(runner, max_passes=turns.MAX_PASSES) if run.fixers else runner


def _workspace(run: ImplementRun, stack: ExitStack) -> Workspace:
    if run.workspace is None:
        how = run.verification
        own = dict.fromkeys(run.own_commands.values())
        commands = [*run.scanners, *how.verify, *how.no_worse, *own]
        run.progress("preparing a scratch work tree")
        opened = open_workspace(run.base.repo, run.base.base, how.workspace_setup, commands)
        stack.enter_context(run.checkout.watching())
        run.workspace = stack.enter_context(opened)
        if run.fixers:
            opened = open_workspace(run.base.repo, run.base.base, how.workspace_setup, run.fixers)
            run.fixer_workspace = stack.enter_context(opened)
    return run.workspace


@contextmanager
def _preview_workspace(run: ImplementRun, asked: VerifyOptions) -> Iterator[Workspace]:
    """A workspace for use before the plan is accepted. It runs no setup command from a file."""
    setup = replace(run.verification.workspace_setup, commands=asked.setup)
    opened = open_workspace(run.base.repo, run.base.base, setup, run.tool_commands)
    with run.checkout.watching(), opened as workspace:
        yield workspace


def _nothing_landed(run: ImplementRun) -> Report:
    total, manual = len(run.tracker.entries), len(run.tracker.having(Status.MANUAL))
    if not total:
        return run.report(Outcome.NO_FINDINGS)
    problem = Problem(message="no fix landed", hint="each finding gives its reason")
    is_own = any(entry.finding.is_own or entry.made_from for entry in run.tracker)
    if manual and not is_own and manual + len(run.tracker.having(Status.SKIPPED)) == total:
        problem = Problem(
            message=f"nothing to apply: {count(manual, 'finding')} with no mechanical fix",
            hint=f"pass --agent {', '.join(headless_agents())} or self to have an agent write "
            "the fixes; or fix them by hand, or give each a current_code and its exact "
            "replacement as suggested_fix, or a unified diff",
        )
    return run.report(Outcome.NOTHING_LANDED, problem)


def _from_root(pattern: str, root: Path, here: Path) -> str:
    """Anchor a `--path` pattern at the root. A bare `*.py` matches at any depth."""
    if "/" not in pattern and "*" in pattern:
        return pattern
    relative = posixpath.relpath(here / pattern, root)
    return "*" if relative == "." else f"/{relative}"


def _member(kind: type[Named], name: str) -> Named:
    if name.upper() not in kind.__members__:
        known = ", ".join(member.lower() for member in kind)
        raise InputError(f'"{name}" is not a {kind.__name__.lower()}', f"choose from {known}")
    return kind[name.upper()]
