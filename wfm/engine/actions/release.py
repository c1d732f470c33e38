"""The action `release_branch`."""

import contextlib
import itertools
import re
import shlex
import textwrap
from typing import TYPE_CHECKING, Any

from wfm.engine.actions import ActionContext, action
from wfm.engine.actions.files import read_original
from wfm.errors import InputError, WfmError
from wfm.git import commits, history, merge, snapshot, submodules
from wfm.git.branch_tree import BranchTree
from wfm.text import as_tuple, did_you_mean, slug

if TYPE_CHECKING:
    from wfm.checks.workspace import Workspace, WorkspaceSetup
    from wfm.git.repo import Repo


# MERGED actions._proving: Repeats a run's checks on a commit that is about to be published.


def workspace_setup(job: ActionContext) -> "WorkspaceSetup":
    from wfm.checks.workspace import WorkspaceSetup

    config = job.settings()
    return WorkspaceSetup(config.limits.timeout, as_tuple(config.commands.setup), config.copy_files)


def repeat_checks(job: ActionContext, workspace: "Workspace", tree: str, hint: str) -> None:
    """The checkout has files that the commit lacks, so what passed there proves nothing of it."""
    from wfm.checks.checkout_watch import CheckoutWatch
    from wfm.checks.result import Result, classify

    watch = CheckoutWatch(workspace.repo.root)
    for command in job.proven:
        with watch.watching():
            done = workspace.run(command, {"WFM_RUN": job.run})
        outcome = "rewrote" if workspace.clean_up() and done.succeeded else classify(done)
        result = Result(outcome=outcome, exit_code=done.exit_code, output=done.output)
        if written := watch.error():
            raise written
        if outcome != "passed":
            problem = f"`{command}` {result.describe()} on {tree}"
            raise WfmError(problem, hint, detail=workspace.redact(done.output))


_PLACEHOLDERS = ("work_id", "issue_id", "slug", "work_type")
_BAD_IN_A_REF = re.compile(r"[\x00-\x20\x7f~^:?*[\\{}]|\.\.|//|/\.|\.lock(?:/|$)|^[-./]|[./]$|^$")
_ISSUE = re.compile(r"(?:(?<!\w)#|\b(?i:issue|ticket) |^(?:\S*/)?(?=\d+(?:[-_.]\S*)?$))(\d{1,9})\b")
_KINDS = {"feature": "feat", "bug": "fix", "patch": "fix"}
_KINDS |= {kind: kind for kind in ("refactor", "docs", "test")}
_BY_HAND = "or ask the user to `wfm skip` the release and commit by hand"


@action(
    inputs={
        "naming": "wfm/{work_id}-{slug}",
        "title": "",
        "work_type": "",
        "notes": [],
        "issue": 0,
    },
    output={"branch": "text", "commit": "text", "checkout": "optional text"},
)
def release_branch(job: ActionContext) -> dict[str, Any]:
    """Publishes the run's own changes as one commit on a new local branch, through the team's hooks
    and signing. The checkout stays as it is. `naming` may hold {work_id}, {issue_id}, {slug} and
    {work_type}; `title`, `notes` and `issue` make the commit's message. `checkout` tells the user
    how to get onto the branch."""
    from wfm.checks.workspace import open_workspace
    from wfm.findings.commit import ScratchCommit, make_commit
    from wfm.findings.contents import Contents
    from wfm.git.repo import Repo

    if not (base := job.base):
        raise InputError("the run began before the first commit", "commit by hand, and `wfm skip`")
    repo, wanted = Repo.discover(job.checkout.root).require_commit(), _name(job)
    repo.require_identity()
    candidate = _own_changes(job, repo, base)
    tree = BranchTree.at(repo.root)
    with (
        tree.isolated.original_configuration() if tree else contextlib.nullcontext(),
        open_workspace(repo, candidate, workspace_setup(job), job.proven) as workspace,
    ):
        made = make_commit(workspace, base, Contents(repo, candidate), _message(job))
        if not isinstance(made, ScratchCommit):
            raise WfmError(f"the release was not committed: {made.reason}", detail=made.output)
        lacking = "the user's uncommitted work and " if job.unrelated else ""
        cause = f"lacks {lacking}all ignored files"
        cause = "a commit hook has rewritten" if made.contents.overlay else cause
        hint = f"make the change stand by itself, {_BY_HAND}"
        repeat_checks(job, workspace, f"the tree to be released, which {cause}", hint)
    if tree:
        tree.export(made.id)
        repo = Repo.discover(tree.source).require_commit()
    published = _publish(job, repo, base, wanted, made.id)
    return published | {"checkout": _way_on(job, published["branch"])}


def check_naming(naming: str) -> None:
    for name in re.findall(r"\{(\w*)\}", naming):
        if name not in _PLACEHOLDERS:
            raise InputError(f'undefined variable "{name}"', did_you_mean(name, _PLACEHOLDERS))
    if _BAD_IN_A_REF.search(re.sub(r"\{\w+\}", "x", naming)):
        raise InputError(f'"{naming}" gives no valid branch name', 'try "feat/{issue_id}-{slug}"')


def _name(job: ActionContext) -> str:
    check_naming(naming := str(job.inputs["naming"]))
    work_id, issue = job.run.rpartition("_")[2], _ISSUE.search(job.request)
    return naming.format(
        work_id=work_id,
        issue_id=job.inputs["issue"] or (issue[1] if issue else work_id),
        slug=slug(_title(job), 40) or "work",
        work_type=slug(str(job.inputs["work_type"]), 40) or "work",
    )


def _title(job: ActionContext) -> str:
    return str(job.inputs["title"] or job.request.partition("\n")[0])


def _message(job: ActionContext) -> str:
    """No line of the body begins with the user's text, which could pass for a trailer."""
    from wfm.forges.text import in_commit

    title = re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), _title(job))
    kind = _KINDS.get(job.inputs["work_type"], "chore")
    subject = in_commit(f"{kind}: {title}", 72).rstrip(".")
    said = (in_commit(str(note), 500) for note in as_tuple(job.inputs["notes"]))
    notes = (textwrap.fill(note, 72, initial_indent="- ", subsequent_indent="  ") for note in said)
    refs = f"Refs: #{issue}\n" if (issue := job.inputs["issue"]) else ""
    return "\n\n".join(filter(None, [subject, "\n".join(notes), f"{refs}Wfm-Run: {job.run}\n"]))


def _own_changes(job: ActionContext, repo: "Repo", base: str) -> str:
    """A commit of them. Where the agent has committed makes no difference to the working tree."""

    changed = set(job.changed)
    now = snapshot.take(job.checkout, base, without=(), is_litter=lambda path: path not in changed)
    entries = {path: entry for path, entry in now.files.items() if path in changed}
    if unfinished := submodules.with_uncommitted_work(repo.root, entries):
        raise WfmError(
            f"the run has uncommitted work in the submodule {unfinished[0]}",
            f"commit it there first, {_BY_HAND}",
        )
    shared = [path for path in job.unrelated if entries.get(path, snapshot.GONE) != snapshot.GONE]
    committed, contents = repo.read(base, shared), {}
    for path in shared:
        copy, file, is_apart = read_original(job, path), repo.root / path, False
        if path in committed and copy is not None and not file.is_symlink():
            contents[path], is_apart = merge.merge_text(copy, committed[path], file.read_bytes())
        if not is_apart:
            raise WfmError(
                f"the run's changes to {path} cannot be told from the user's uncommitted work",
                f"undo the run's changes to it, {_BY_HAND}",
            )
    candidate = commits.commit_snapshot(repo.root, base, entries, contents)
    if repo.tree_id(candidate) == repo.tree_id(base):
        raise WfmError("the run has changed nothing to release", "make the change, or `wfm abort`")
    return candidate


def _way_on(job: ActionContext, branch: str) -> str:
    """Once the index agrees with the branch, `git switch` has no file to write or to object to."""
    if not job.checkout.status().keys() & job.changed:
        return ""
    name = shlex.quote(branch)
    return (
        "The same changes are still uncommitted here, so `git switch` and `git merge` would abort. "
        "This takes you onto the branch, and changes no file:\n"
        f"  git read-tree -m -i HEAD {name} && git switch {name}"
    )


def _publish(
    job: ActionContext, repo: "Repo", base: str, wanted: str, commit: str
) -> dict[str, Any]:
    """A branch that this run made before a kill is used again. Anyone else's is left alone."""

    for number in itertools.count(1):
        branch = wanted if number == 1 else f"{wanted}-{number}"
        if not repo.tip(branch):
            branch = repo.free_branch(None, default=branch)
        tip = repo.tip(branch)
        if tip is None or history.is_release(repo.root, tip, base, job.run):
            break
    if tip and repo.tree_id(tip) == repo.tree_id(commit):
        return {"branch": branch, "commit": tip}
    if tip and repo.is_checked_out(branch):
        raise WfmError(f'"{branch}" is out of date, and checked out', "switch to another branch")
    repo.publish(branch, commit, replaces=tip or "")
    return {"branch": branch, "commit": commit}
