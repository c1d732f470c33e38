"""`wfm prove`: finds the change and the tests, and makes or reuses the proof."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from wfm import cache
from wfm.checks.checkout_watch import CheckoutWatch
from wfm.checks.evidence import Evidence
from wfm.checks.fingerprint import Files
from wfm.checks.suite import ChangeSuite
from wfm.checks.work import nested_warnings
from wfm.checks.workspace import open_workspace
from wfm.config import Config
from wfm.errors import InputError, UnverifiableError, WfmError
from wfm.findings.contents import Contents
from wfm.findings.report import Problem
from wfm.findings.verify import VerifyOptions, open_verifier
from wfm.git import changes, history
from wfm.git.repo import Repo
from wfm.jobs import is_unattended, publish
from wfm.memory import failures
from wfm.paths import CONFIG_PATH
from wfm.proof import sarif as sarif_report
from wfm.proof import store, summary
from wfm.proof.change import ChangeSet
from wfm.proof.outputs import read_change
from wfm.proof.patches import masked_patches
from wfm.proof.prover import Prover
from wfm.proof.report import Change, Proof, Requirement
from wfm.proof.uncollected import Uncollected
from wfm.redaction.redact import Redactor
from wfm.text import Strings, as_tuple

if TYPE_CHECKING:
    from wfm.proof.pull_request import ProofComment

_CHECK = "wfm prove"


def prove(
    *,
    base: str | None = None,
    verify: Strings = (),
    require: Requirement = "executed",
    budget: float | None = None,
    setup: Strings = (),
    copy: Strings = (),
    timeout: float | None = None,
    no_cache: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    pr: bool = False,
    sarif: str | os.PathLike[str] | None = None,
    cwd: str | os.PathLike[str] = ".",
    progress: Callable[[str], None] = lambda message: None,
) -> Proof:
    """Find out which parts of the change in the checkout its tests hold.

    The options are those of `wfm prove`, run in `cwd`. Nothing is written to the repository.

    Raises `InputError` if there is no repository, no such base, no change or no test.
    """
    _check_options(require, budget)
    repo = Repo.discover(cwd).require_commit()
    config = Config.for_repo(repo)
    repo = replace(repo, stated_default=config.default_branch)
    report = None if sarif is None else sarif_report.check_target(Path(cwd, sarif))
    warnings: list[str] = []
    comment = _find_comment(repo, config, warnings) if pr else None
    start = comment.base() if comment and base is None else find_base(repo, base)
    work = read_change(repo, start)
    if not work.entries:
        hint = "for work that is committed already, pass --base REV, such as --base HEAD~1"
        detail = "\n".join(nested_warnings(work)) or None
        raise InputError(f"nothing has changed since {start[:12]}", hint, detail=detail)
    change = ChangeSet(Contents(repo, start), changes.work_files(repo, start, work))
    asked = VerifyOptions(
        verify=as_tuple(verify),
        setup=as_tuple(setup),
        copy=as_tuple(copy),
        timeout=timeout,
        cache=not no_cache,
        jobs=jobs,
        cluster=cluster,
    )
    # A change that deletes the last test has weakened the tests, and is no bad input.
    how = asked.completed_from(config, repo, start, change.after.overlay)
    commands = how.verify or asked.completed_from(config, repo, start).verify
    how = replace(how, verify=commands, no_worse=())
    if not how.verify:
        hint = f"pass --verify CMD, or set commands.test in {CONFIG_PATH}"
        raise InputError("no tests were found in this project", hint)
    proof = Proof(base=start, tree=work.tree, commands=list(how.verify), test_source=how.stated_in)
    proof.warnings += nested_warnings(work)
    watch = CheckoutWatch(repo.root)
    with watch.watching():
        proof = _collect_or_make(proof, change, how, budget, progress).judged(require)
    if written := watch.error():
        proof.warnings.append(f"{written.message}; the proof is of the files as they were")
    else:
        _note_result(repo, proof, ran_all_tests=not asked.verify)
    proof.warnings += warnings
    proof.patches = masked_patches(change, proof, Redactor.for_checkout(repo.root))
    if report:
        sarif_report.write(proof, repo.root, report)
    if comment:
        progress(f"commenting on {comment.pull.url}")
        _post(comment, proof)
    return proof


def _note_result(repo: Repo, proof: Proof, *, ran_all_tests: bool) -> None:
    """Keep `wfm task done` from scoring the files as passing if they are not proved."""
    failures.clear(repo, [_CHECK], tests=proof.green and ran_all_tests)
    if not proof.proved:
        what = f"`wfm prove` said: {summary.verdict(proof)}"
        failures.record(repo, _CHECK, what, is_test=not proof.green)


def _find_comment(repo: Repo, config: Config, warnings: list[str]) -> "ProofComment | None":
    """Trouble with the forge costs the comment, and never the proof."""
    from wfm.proof.pull_request import ProofComment

    try:
        return ProofComment.find(repo, config)
    except WfmError as error:
        warnings.append(_no_comment(error))
        return None


def _post(comment: "ProofComment", proof: Proof) -> None:
    try:
        comment.post(proof)
        proof.commented_on = comment.pull.url
    except WfmError as error:
        proof.warnings.append(_no_comment(error))


def _no_comment(error: WfmError) -> str:
    return f"no comment was posted: {error.describe()}"


def find_base(repo: Repo, named: str | None) -> str:
    """While a merge is under way, the work tree holds the other side's commits too."""
    assert repo.head
    if named is not None:
        sides = filter(None, [repo.head, repo.merging])
        return changes.merge_base(repo, repo.commit_id(named), *sides, names=f"{named} and HEAD")
    base = changes.default_merge_base(repo)
    if repo.merging and not repo.on_default_branch:
        with suppress(InputError):  # The other side may share no history with the default branch.
            theirs = changes.default_merge_base(repo, repo.merging)
            return theirs if history.is_ancestor(repo.root, base, theirs) else base
    return base


def _collect_or_make(
    proof: Proof,
    change: ChangeSet,
    how: VerifyOptions,
    budget: float | None,
    progress: Callable[[str], None],
) -> Proof:
    """Take over the proof of a job that lost its caller, or leave one for the next call."""
    publish(base=proof.base, tree=proof.tree)
    options = [how.verify, how.setup, how.copy, how.timeout, how.cache, how.jobs, how.cluster]
    slot = Uncollected(change.before.repo, [proof.base, proof.tree, budget, *options])
    if left := slot.load():
        progress("collecting the result of an earlier call")
    proof = left or make_or_reuse(proof, change, how, budget, progress, slot.depend_on)
    if is_unattended():
        slot.save(proof)
    else:
        slot.delete()
    return proof


def make_or_reuse(
    proof: Proof,
    change: ChangeSet,
    how: VerifyOptions,
    budget: float | None,
    progress: Callable[[str], None],
    depend_on: Callable[[Files], None] = lambda files: None,
) -> Proof:
    repo = change.before.repo

    def warn(warning: str) -> None:
        proof.warnings += [] if warning in proof.warnings else [warning]

    with ExitStack() as stack:
        progress("preparing a scratch work tree")
        workspace = stack.enter_context(
            open_workspace(repo, proof.base, how.workspace_setup, how.verify)
        )
        given = [proof.base, proof.commands, how.timeout, budget, how.jobs, how.cluster]
        given += filter(None, [proof.test_source])
        start = [workspace.check_out({})] if how.earlier else []
        settings = cache.digest([*given, *start, workspace.fingerprint])
        depend_on(workspace.outside_files)
        stored = store.load(repo, proof.tree, settings) if how.cache and not how.cluster else None
        if stored and stored["green"] and not stored["flaky_tests"]:
            return Proof.model_validate(stored | {"cached": True, "verify_runs": 0, "tests_run": 0})
        verifier = open_verifier(
            stack, workspace, how, lambda *_: None, progress, warn, ChangeSuite
        )
        try:
            Prover(change, verifier, proof, workspace.redact).run(budget)
        except UnverifiableError as error:
            proof.green, proof.error = False, Problem.of(error)
    proof.not_code = sorted(change.not_code)
    for path, entry in change.not_carried.items():
        if path in change.not_code:
            continue
        proof.warnings.append(f"the tests ran without the change to {path}: {entry.reason}")
        proof.changes.append(
            Change(path=path, line_start=1, line_end=1, evidence=Evidence.UNTESTED)
        )
    store.save(repo, proof.tree, settings, proof.judged("executed").in_full())
    return proof


def _check_options(require: str, budget: float | None) -> None:
    if require not in get_args(Requirement):
        raise InputError(f'"{require}" cannot be required', "choose executed or pinned")
    if budget is not None and not budget >= 0:
        raise InputError("--budget must be 0 or more", "give it in seconds")
