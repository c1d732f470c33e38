"""`wfm implement`: read, plan, search, commit, prove, publish."""

import enum
import functools
import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from wfm.checks.workspace import Workspace, open_workspace
from wfm.config import Config
from wfm.errors import InputError, UnverifiableError
from wfm.findings import gather, publish
from wfm.findings.agent_fixes import setup as agent_setup
from wfm.findings.agent_fixes.session import SELF, SessionReplay
from wfm.findings.commit import Grouping
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import to_text
from wfm.findings.filters import FindingFilter
from wfm.findings.history import PastOutcomes
from wfm.findings.model import Severity
from wfm.findings.passes import PassRunner, first_candidate
from wfm.findings.plan import Choice, Fix, Reviewer, findings_of
from wfm.findings.pull_request import FixPullRequest
from wfm.findings.redact import with_literals
from wfm.findings.report import Outcome, Problem, Report, checkout_change_fields
from wfm.findings.run import ImplementRun
from wfm.findings.sources import Source, read
from wfm.findings.tracker import Status
from wfm.findings.verify import VerifyOptions, open_verifier
from wfm.forges import NO_FORGE, find_forge
from wfm.git.repo import Repo
from wfm.runs.log import new_run_id
from wfm.text import Strings, as_tuple, count

Named = TypeVar("Named", bound=enum.StrEnum)


def implement(
    *sources: str | os.PathLike[str] | Source,
    scan: Strings = (),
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
    found_at: str | None = None,
    group: str = "category",
    branch: str | None = None,
    agent: str | SessionReplay | None = None,
    model: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    pr: bool = False,
    yes: bool = False,
    dry_run: bool = False,
    cwd: str | os.PathLike[str] = ".",
    reviewer: Reviewer | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Report:
    """Land the fixes that pass the project's checks on a new branch, and name those that do not.

    `sources` are report files or `Source`s. The options are those of `wfm implement`, run in
    `cwd`. Unless `yes` is set or a `reviewer` accepts the plan, the report only holds the plan.

    Raises `InputError` for bad input, having changed nothing, and `WfmError` if git fails.
    """
    here = Path(cwd).resolve()
    repo = Repo.discover(here).require_commit()
    config, landing = (
        Config.of_repository(repo),
        agent if isinstance(agent, SessionReplay) else None,
    )
    base = landing.plan.base if landing else repo.commit_id("HEAD")
    id = landing.id if landing else new_run_id()
    agent_options = agent_setup.choose_agent(agent, model, jobs, config)
    if not (sources or scan):
        raise InputError("no findings were given", "name a report file, - for stdin, or --scan CMD")
    proposal = _prepare_proposal(repo, config, base, branch, agent, progress) if pr else None
    branch, replaces = _branch(repo, branch, id, landing, proposal)
    asked = VerifyOptions(
        verify=as_tuple(verify),
        no_worse=as_tuple(no_worse),
        allow_failing=allow_failing,
        skip=no_verify,
        setup=as_tuple(setup),
        copy=as_tuple(copy),
        timeout=timeout,
        cache=not no_cache,
        jobs=jobs,
        cluster=cluster,
    )
    run = ImplementRun(
        id=id,
        base=Contents(repo, base),
        cwd=here,
        scanners=as_tuple(scan),
        selection=FindingFilter(
            severity=_member(Severity, severity),
            categories=as_tuple(categories),
            paths=[_from_root(pattern, repo.root, here) for pattern in as_tuple(paths)],
            ids=as_tuple(ids),
            include_low=include_low,
            tries_manual=agent_options is not None,
        ),
        verification=asked.completed_from(config, repo, base),
        grouping=_member(Grouping, group),
        branch=branch,
        verify_commits=verify_commits,
        reviewer=None if yes else reviewer,
        progress=progress,
        agent=agent_options.name if agent_options else None,
        replaces=replaces,
        proposal=proposal,
    )
    if pr:
        run.warnings += proposal.warnings if proposal else [f"{NO_FORGE}, so the branch stays here"]
    reports = [s if isinstance(s, Source) else Source.named(s, here, repo.root) for s in sources]
    reports = [with_literals(report, run.base) for report in reports]
    batches, found_at = list(map(read, reports)), found_at and repo.commit_id(found_at)
    gather.read_reports(run, batches, found_at)
    if repo.has_uncommitted_edits():
        run.warn("uncommitted changes are left as they are, and are not on the branch")
    hand_over = (
        functools.partial(agent_setup.save_for_session, run, reports, found_at)
        if agent == SELF
        else None
    )
    report = _carry_out(run, asked, agent_options, hand_over, yes=yes, dry_run=dry_run)
    return report.model_copy(update=checkout_change_fields(run.checkout, report.error))


def _carry_out(
    run: ImplementRun,
    asked: VerifyOptions,
    agent_options: agent_setup.AgentOptions | None,
    hand_over: Callable[[], Report] | None,
    *,
    yes: bool,
    dry_run: bool,
) -> Report:
    with ExitStack() as stack:
        try:
            if dry_run:
                return _dry_run(run, stack, asked)
            if isinstance(decided := _plan(run, stack, asked, accepted=yes), Report):
                return _proposed(run, decided)
            if hand_over:
                return hand_over()
            return _proposed(run, _land(run, stack, agent_options, *decided))
        except UnverifiableError as error:
            run.reset_statuses()
            run.warnings += agent_setup.saved_drafts_hint(run)
            return run.record(run.report(Outcome.UNVERIFIABLE, Problem.of(error)))
        except KeyboardInterrupt:
            if kept := agent_setup.saved_drafts_hint(run):
                raise agent_setup.StoppedError("interrupted", kept[0]) from None
            raise


def _prepare_proposal(
    repo: Repo,
    config: Config,
    base: str,
    branch: str | None,
    agent: str | SessionReplay | None,
    progress: Callable[[str], None],
) -> FixPullRequest | None:
    if agent == SELF:
        raise InputError("--pr cannot wait for --agent self", "name an agent that wfm starts")
    if (forge := find_forge(repo.root, config)) is None:
        return None
    progress(f"looking at {forge.url}")
    return FixPullRequest.prepare(forge, repo, base, branch)


def _branch(
    repo: Repo,
    name: str | None,
    id: str,
    landing: SessionReplay | None,
    proposal: FixPullRequest | None,
) -> tuple[str, str]:
    """Its name, and the commit that it is at if it is rebuilt."""
    if landing:
        return landing.plan.branch, landing.replaces
    if proposal:
        return proposal.standing.branch, proposal.replaces
    return repo.free_branch(name, default=f"wfm/{id}"), ""


def _proposed(run: ImplementRun, report: Report) -> Report:
    if run.proposal is None:
        return report
    return run.proposal.finish(report, run.tracker, run.record_redactor, run.redact)


def _dry_run(run: ImplementRun, stack: ExitStack, asked: VerifyOptions) -> Report:
    if run.scanners:
        run.workspace = stack.enter_context(_preview_workspace(run, asked))
        gather.first_scan(run, run.workspace)
    if not ((fixes := gather.queue_first_pass(run)) or run.for_agent):
        return _nothing_landed(run)
    run.build_plan(fixes)
    if run.for_agent:
        left = count(len(run.for_agent), "finding")
        run.warn(f"a dry run starts no agent, so the patch lacks the {left} that it would get")
    fixer = _fixer(run)
    fixer.run(run.base, fixes)
    gather.warn_of_new_findings(run, fixer.passes)
    return run.report(Outcome.DRY_RUN, patch=to_text(fixer.passes[-1].after.patch()))


def _plan(
    run: ImplementRun, stack: ExitStack, asked: VerifyOptions, *, accepted: bool
) -> Report | tuple[list[Fix], Choice]:
    """A report, if there is nothing to go on with."""
    if run.scanners and accepted:
        gather.first_scan(run, _workspace(run, stack))
    elif run.scanners:
        with _preview_workspace(run, asked) as preview:
            gather.first_scan(run, preview)
    if not ((fixes := gather.queue_first_pass(run)) or run.for_agent):
        report = _nothing_landed(run)
        return run.record(report) if report.findings else report
    waiting, plan = [*findings_of(fixes), *run.for_agent], run.build_plan(fixes)
    run.verification.require_checks(waiting)
    run.base.repo.require_identity()
    if not (accepted or run.reviewer):
        return run.report(Outcome.WAITING)
    choice = Choice.PROCEED
    if run.reviewer:
        choice = run.reviewer.choose(plan, waiting, len(run.tracker.entries) - len(waiting))
    if choice is Choice.SKIP:
        return run.report(Outcome.DECLINED)
    return fixes, choice


def _land(
    run: ImplementRun,
    stack: ExitStack,
    agent_options: agent_setup.AgentOptions | None,
    fixes: list[Fix],
    choice: Choice,
) -> Report:
    run.author = agent_setup.open_fixer(run, agent_options, stack) if agent_options else None
    workspace = _workspace(run, stack)
    run.log_start()
    if not run.verification.skip:
        run.verifier = open_verifier(
            stack, workspace, run.verification, run.log_check, run.progress, run.warn
        )
        # No fix runs before a person who asked to review it has done so.
        run.verifier.check_base(
            first_candidate(run.base, fixes) if choice is Choice.PROCEED else ()
        )
        if failing := run.verifier.accepted_failures:
            run.warn(f"{count(len(failing), 'test')} failed before any fix, such as {failing[0]}")
    fixer = replace(
        _fixer(run),
        verifier=run.verifier,
        workspace=workspace,
        reviewer=run.reviewer,
        choice=choice,
        author=run.author,
    )
    if run.verifier:
        fixer.hint = PastOutcomes(run.base.repo, run.base.base, run.verifier.cached_since).hint
    fixer.run(run.base, fixes)
    if commits := publish.commit_fixes(run, workspace, fixer):
        gather.warn_of_new_findings(run, fixer.passes)
        return publish.publish(run, workspace, fixer, commits)
    return run.record(_nothing_landed(run))


def _fixer(run: ImplementRun) -> PassRunner:
    rescan = functools.partial(gather.queue_next_pass, run)
    return PassRunner(run.tracker, rescan, functools.partial(gather.find_faults, run))


def _workspace(run: ImplementRun, stack: ExitStack) -> Workspace:
    if run.workspace is None:
        how = run.verification
        own = dict.fromkeys(run.own_commands.values())
        commands = [*run.scanners, *how.verify, *how.no_worse, *own]
        run.progress("preparing a scratch work tree")
        opened = open_workspace(run.base.repo, run.base.base, how.workspace_setup, commands)
        stack.enter_context(run.checkout.watching())
        run.workspace = stack.enter_context(opened)
    return run.workspace


@contextmanager
def _preview_workspace(run: ImplementRun, asked: VerifyOptions) -> Iterator[Workspace]:
    """Until a plan is accepted, only commands that the caller gave may run: none from a file."""
    setup = replace(run.verification.workspace_setup, commands=asked.setup)
    opened = open_workspace(run.base.repo, run.base.base, setup, run.scanners)
    with run.checkout.watching(), opened as workspace:
        yield workspace


def _nothing_landed(run: ImplementRun) -> Report:
    total, manual = len(run.tracker.entries), len(run.tracker.having(Status.MANUAL))
    if not total:
        return run.report(Outcome.NO_FINDINGS)
    problem = Problem(message="no fix landed", hint="each finding gives its reason")
    if manual and manual + len(run.tracker.having(Status.SKIPPED)) == total:
        problem = Problem(
            message=f"nothing to apply: {count(manual, 'finding')} with no mechanical fix",
            hint="pass --agent claude, codex, gemini or self to have an agent write the fixes; or "
            "fix them by hand, or give each a current_code and its exact replacement as "
            "suggested_fix, or a unified diff",
        )
    return run.report(Outcome.NOTHING_LANDED, problem)


def _from_root(pattern: str, root: Path, here: Path) -> str:
    """A path typed in a subdirectory is relative to it. A bare `*.py` matches at any depth."""
    if "/" not in pattern and "*" in pattern:
        return pattern
    relative = posixpath.relpath(here / pattern, root)
    return "*" if relative == "." else f"/{relative}"


def _member(kind: type[Named], name: str) -> Named:
    if name.upper() not in kind.__members__:
        known = ", ".join(member.lower() for member in kind)
        raise InputError(f'"{name}" is no {kind.__name__.lower()}', f"choose from {known}")
    return kind[name.upper()]
