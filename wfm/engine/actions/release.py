"""The action `release_branch`, which commits a run's work to a new branch."""

import contextlib
import itertools
import re
import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wfm.engine.actions import ActionContext, StartContext, action, omitted
from wfm.errors import InputError, WfmError
from wfm.git import commits, history, merge, snapshot, submodules
from wfm.git.branch_tree import BranchTree
from wfm.git.repo import Repo
from wfm.text import as_tuple, did_you_mean, join_first, slug

if TYPE_CHECKING:
    from wfm.checks.result import Result
    from wfm.checks.workspace import Workspace, WorkspaceSetup

_PLACEHOLDERS = ("work_id", "issue_id", "slug", "work_type")
_BAD_IN_A_REF = re.compile(r"[\x00-\x20\x7f~^:?*[\\{}]|\.\.|//|/\.|\.lock(?:/|$)|^[-./]|[./]$|^$")
_ISSUE = re.compile(r"(?:(?<!\w)#|\b(?i:issue|ticket) |^(?:\S*/)?(?=\d+(?:[-_.]\S*)?$))(\d{1,9})\b")
_KINDS = {"feature": "feat", "bug": "fix", "patch": "fix"}
_KINDS |= {kind: kind for kind in ("refactor", "docs", "test")}
_BY_HAND = "or ask the user to `wfm skip` the release and commit by hand"


def workspace_setup(context: ActionContext) -> "WorkspaceSetup":
    from wfm.checks.workspace import WorkspaceSetup

    config = context.settings()
    commands = as_tuple(config.commands.setup)
    return WorkspaceSetup(config.limits.timeout, commands, config.copy_files, start=context.base)


def repeat_checks(
    context: ActionContext, workspace: "Workspace", commands: Sequence[str], tree: str, hint: str
) -> None:
    """The checkout has files that the commit lacks, so a pass there does not verify the commit."""
    from wfm.checks.checkout_watch import CheckoutWatch

    watch = CheckoutWatch(workspace.repo.root)
    for command in commands:
        with watch.watching():
            result = _run(context, workspace, command)
            problem = _failure(context, workspace.repo, command, result)
        if written := watch.error():
            raise written
        if problem:
            raise WfmError(f"`{command}` {problem} on {tree}", hint, detail=result.output)


def _run(context: ActionContext, workspace: "Workspace", command: str) -> "Result":
    from wfm.checks.recording import Request
    from wfm.checks.suite import ChangeSuite
    from wfm.checks.time_limit import NO_LIMIT

    workspace.env["WFM_RUN"] = context.run
    request = Request(on_failure="continue") if command in context.may_have_failures else Request()
    ran, _ = ChangeSuite(command).execute(workspace, request, NO_LIMIT)
    return ran.after_edits(workspace.clean_up()).result(workspace.redact)


def _failure(context: ActionContext, repo: Repo, command: str, result: "Result") -> str | None:
    """Why `result` is no pass. The run's base is tested only if that could excuse it."""
    from wfm.checks.suite import ChangeSuite
    from wfm.checks.workspace import open_workspace

    if result.outcome == "passed":
        return None
    if not (context.base and result.recording.having("failed")):
        return result.describe()
    suite = ChangeSuite(command)
    with open_workspace(repo, context.base, workspace_setup(context), [command]) as before:
        suite.set_base(_run(context, before, command))
    if new := [test.name for test in suite.failing(result)]:
        return f"newly fails {join_first(new, 3)}"
    return suite.failure_reason(result)


def _check_release(context: StartContext) -> dict[str, Any]:
    context.checkout.require_commit().require_identity()
    check_naming(naming := str(context.inputs.get("naming", "x")))
    return {"branch": naming}


@action(
    inputs={
        "naming": "wfm/{work_id}-{slug}",
        "title": "",
        "work_type": "",
        "notes": [],
        "issue": 0,
    },
    output={"branch": "text", "commit": "text", "checkout": "optional text"},
    check_start=_check_release,
    for_record=lambda answer, _: answer | {"checkout": omitted(answer["checkout"])},
)
def release_branch(context: ActionContext) -> dict[str, Any]:
    """Publishes the run's own changes as one commit on a new local branch, through the team's hooks
    and signing. The checkout stays as it is. `naming` may hold {work_id}, {issue_id}, {slug} and
    {work_type}; `title`, `notes` and `issue` make the commit's message. `checkout` tells the user
    how to get onto the branch."""
    from wfm.checks.workspace import open_workspace
    from wfm.findings.commit import ScratchCommit, make_commit
    from wfm.findings.contents import Contents

    if not (base := context.base):
        raise InputError("the run began before the first commit", "commit by hand, and `wfm skip`")
    repo, wanted = Repo.discover(context.checkout.root).require_commit(), _branch_name(context)
    repo.require_identity()
    candidate = _own_changes(context, repo, base)
    setup = replace(workspace_setup(context), changed=context.changed)
    tree = BranchTree.at(repo.root)
    with (
        tree.isolated.original_configuration() if tree else contextlib.nullcontext(),
        open_workspace(repo, candidate, setup, context.proven) as workspace,
    ):
        made = make_commit(workspace, base, Contents(repo, candidate), _message(context))
        if not isinstance(made, ScratchCommit):
            raise WfmError(f"the release was not committed: {made.reason}", detail=made.output)
        lacking = "the user's uncommitted work and " if context.unrelated else ""
        cause = f"lacks {lacking}ignored files that are not generated"
        cause = "a commit hook has rewritten" if made.contents.overlay else cause
        hint = f"make the change self-contained, {_BY_HAND}"
        passed = context.proof.passed_alone if context.proof and not made.contents.overlay else ()
        left = [command for command in context.proven if command not in passed]
        repeat_checks(context, workspace, left, f"the tree to be released, which {cause}", hint)
    if tree:
        tree.export(made.id)
        repo = Repo.discover(tree.source).require_commit()
    published = _publish(context, repo, base, wanted, made.id)
    return published | {"checkout": _switch_hint(context, published["branch"])}


def check_naming(naming: str) -> None:
    for name in re.findall(r"\{(\w*)\}", naming):
        if name not in _PLACEHOLDERS:
            raise InputError(f'undefined variable "{name}"', did_you_mean(name, _PLACEHOLDERS))
    if _BAD_IN_A_REF.search(re.sub(r"\{\w+\}", "x", naming)):
        raise InputError(f'"{naming}" gives no valid branch name', 'try "feat/{issue_id}-{slug}"')


def _branch_name(context: ActionContext) -> str:
    check_naming(naming := str(context.inputs["naming"]))
    work_id, issue = context.run.rpartition("_")[2], _ISSUE.search(context.request)
    return naming.format(
        work_id=work_id,
        issue_id=context.inputs["issue"] or (issue[1] if issue else work_id),
        slug=slug(_title(context), 40) or "work",
        work_type=slug(str(context.inputs["work_type"]), 40) or "work",
    )


def _title(context: ActionContext) -> str:
    return str(context.inputs["title"] or context.request.partition("\n")[0])


def _message(context: ActionContext) -> str:
    """The commit message. No line begins with the user's text, which could pass for a trailer."""
    from wfm.forges.text import in_commit

    title = re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), _title(context))
    kind = _KINDS.get(context.inputs["work_type"], "chore")
    title = title.removeprefix(f"{kind} ")  # Not "fix: fix the crash".
    subject = in_commit(f"{kind}: {title}", 72).rstrip(".")
    lines = (in_commit(str(note), 500) for note in as_tuple(context.inputs["notes"]))
    notes = (textwrap.fill(note, 72, initial_indent="- ", subsequent_indent="  ") for note in lines)
    refs = f"Refs: #{issue}\n" if (issue := context.inputs["issue"]) else ""
    return "\n\n".join(filter(None, [subject, "\n".join(notes), f"{refs}Wfm-Run: {context.run}\n"]))


def _own_changes(context: ActionContext, repo: Repo, base: str) -> str:
    """Commit the run's changes alone on `base`, whether or not the agent has committed them."""

    changed = set(context.changed)
    now = snapshot.take(
        context.checkout, base, without=(), is_artifact=lambda path: path not in changed
    )
    entries = {path: entry for path, entry in now.files.items() if path in changed}
    if unfinished := submodules.with_uncommitted_work(repo.root, entries):
        raise WfmError(
            f"the run has uncommitted work in the submodule {unfinished[0]}",
            f"commit it there first, {_BY_HAND}",
        )
    shared = [
        path for path in context.unrelated if entries.get(path, snapshot.GONE) != snapshot.GONE
    ]
    committed, contents = repo.read(base, shared), {}
    for path in shared:
        copy, file, is_separable = context.original(path), repo.root / path, False
        if path in committed and copy is not None and not file.is_symlink():
            contents[path], is_separable = merge.merge_text(
                copy, committed[path], file.read_bytes()
            )
        if not is_separable:
            raise WfmError(
                f"the run's changes to {path} cannot be separated from the user's uncommitted work",
                f"undo the run's changes to it, {_BY_HAND}",
            )
    candidate = commits.commit_snapshot(repo.root, base, entries, contents)
    if repo.tree_id(candidate) == repo.tree_id(base):
        raise WfmError("the run has changed nothing to release", "make the change, or `wfm abort`")
    return candidate


def _switch_hint(context: ActionContext, branch: str) -> str:
    """How to get onto the branch. Once the index matches it, `git switch` has no file to write."""
    if not context.checkout.status().keys() & context.changed:
        return ""
    name = shlex.quote(branch)
    return (
        "The same changes are still uncommitted here, so `git switch` and `git merge` would abort. "
        "This takes you onto the branch, and changes no file:\n"
        f"  git read-tree -m -i HEAD {name} && git switch {name}"
    )


def _publish(
    context: ActionContext, repo: Repo, base: str, wanted: str, commit: str
) -> dict[str, Any]:
    """Create the branch. One that this run made before a kill is reused, and any other is left."""

    for number in itertools.count(1):
        branch = wanted if number == 1 else f"{wanted}-{number}"
        if not repo.tip(branch):
            branch = repo.free_branch(None, default=branch)
        tip = repo.tip(branch)
        if tip is None or history.is_release(repo.root, tip, base, context.run):
            break
    if tip and repo.tree_id(tip) == repo.tree_id(commit):
        return {"branch": branch, "commit": tip}
    if tip and repo.is_checked_out(branch):
        raise WfmError(f'"{branch}" is out of date, and checked out', "switch to another branch")
    repo.publish(branch, commit, replaces=tip or "")
    return {"branch": branch, "commit": commit}
