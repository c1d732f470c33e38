"""The action `merge_pull_request`."""

from typing import TYPE_CHECKING, Any

from wfm.actions import Job, action, beyond_an_agent
from wfm.actions._proving import furnishing, prove
from wfm.errors import WfmError
from wfm.git import commits, history
from wfm.git.branch_tree import source_of
from wfm.wording import some

if TYPE_CHECKING:
    from wfm.forges.protocol import Forge, PullRequest
    from wfm.git.repository import Repository


_BY_HAND = "merge it yourself and `wfm resume`, or `wfm skip` to leave it open"
_MAX_ROUNDS = 3


@action(
    inputs={
        "number": 0,
        "branch": "",
        "commit": "",
        "method": "squash",
        "close_issue": 0,
        "delete_branch": True,
    },
    output={"merged": "text", "checkout": "optional text"},
)
def merge_pull_request(job: Job) -> dict[str, Any]:
    """Merges pull request `number`, which must hold the release `commit` and nothing else. If its
    target has moved on, the two are joined and checked again first, so that what is merged is what
    passed. It then closes the issue `close_issue` and, with `delete_branch`, deletes the branch
    here and at the forge. Done again, it carries on from where the pull request stands."""
    from wfm.forges import find_forge
    from wfm.git.repository import Repository

    root = source_of(job.checkout.root)
    with beyond_an_agent():
        if not (forge := find_forge(root, job.settings())):
            raise WfmError("this clone has no forge", "give it its remote")
        repo, pull = Repository.discover(root), forge.pull(job.inputs["number"])
        verified = str(job.inputs["commit"])
        if pull.state == "closed":
            raise WfmError(f"{pull.url} was closed, and not merged", "reopen it, or `wfm abort`")
        if pull.state == "open":
            verified = _verified_head(job, repo, forge, pull)
            pull = _merge(job, forge, pull, verified)
        merged = _outcome(job, repo, forge, pull, verified)
        _clear_up(job, repo, forge, pull)
    return {"merged": merged, "checkout": _way_on(job, repo, pull.base)}


def _verified_head(job: Job, repo: "Repository", forge: "Forge", pull: "PullRequest") -> str:
    """Its branch, once that contains its target: every way of merging then gives the same tree."""
    from wfm.checks.workspace import open_workspace

    if not job.proven:
        raise WfmError(f"no check has passed on {pull.url}, so wfm does not merge it", _BY_HAND)
    head, target = forge.remote.fetch(pull.head), forge.remote.fetch(pull.base) or ""
    if not (head and _holds_only_the_release(job, repo, head, target)):
        raise WfmError(f"{pull.url} no longer holds just what this run has verified", _BY_HAND)
    if head == job.inputs["commit"] and history.is_ancestor(repo.root, target, head):
        return head
    for _ in range(_MAX_ROUNDS):
        joined = _joined(job, repo, pull, head, target)
        with open_workspace(repo, joined, furnishing(job), job.proven) as workspace:
            prove(job, workspace, f"{pull.url} together with what {pull.base} has gained", _BY_HAND)
        if (latest := forge.remote.fetch(pull.base) or "") == target:
            forge.remote.push(joined, pull.head)
            return joined
        target = latest
    raise WfmError(f"{pull.base} keeps moving on while the checks run", _BY_HAND)


def _holds_only_the_release(job: Job, repo: "Repository", head: str, target: str) -> bool:
    """It may have been brought up to date, by wfm or with the forge's button."""

    commit, shared = repo.resolve(job.inputs["commit"]), [head, target]
    if not (commit and (base := history.common_ancestor(repo.root, shared))):
        return False
    return repo.merged_tree(commit, base)[0] == repo.tree_id(head)


def _joined(job: Job, repo: "Repository", pull: "PullRequest", head: str, target: str) -> str:

    if history.is_ancestor(repo.root, target, head):
        return head
    tree, conflicts = repo.merged_tree(head, target)
    if tree is None:
        problem = f"{pull.url} conflicts with {pull.base} in {some(conflicts, 5)}"
        raise WfmError(problem, f"resolve that, {_BY_HAND}")
    message = f"Merge {pull.base} into {pull.head}\n\nWfm-Run: {job.run}\n"
    return commits.commit_tree(repo.root, tree, [head, target], message)


def _merge(job: Job, forge: "Forge", pull: "PullRequest", head: str) -> "PullRequest":
    from wfm.forges.protocol import ForgeError

    try:
        pull = forge.merge_pull(pull.number, job.inputs["method"], head)
    except ForgeError as error:
        if error.status is None or error.status >= 500:
            raise
        raise WfmError(
            f"{forge.name} refuses to merge {pull.url} ({error.message})",
            f"`wfm resume` once its checks and reviews allow that, or {_BY_HAND}",
        ) from None
    if pull.state != "merged":
        raise WfmError(f"{forge.name} has not merged {pull.url} yet", "`wfm resume` when it has")
    return pull


def _outcome(
    job: Job, repo: "Repository", forge: "Forge", pull: "PullRequest", verified: str
) -> str:
    """No forge holds the target still for a merge, and a person may have merged something else."""

    tip, commit = forge.remote.fetch(pull.base), repo.resolve(verified)
    if (
        tip
        and commit
        and repo.tree_id(commit) in history.trees_since(repo.root, job.base or "", tip)
    ):
        return f"into {pull.base}, as the tree that was verified"
    return f"into {pull.base}, but as a tree that this run has not verified: check {pull.base}"


def _clear_up(job: Job, repo: "Repository", forge: "Forge", pull: "PullRequest") -> None:

    if (issue := job.inputs["close_issue"]) and forge.issue(issue).state == "open":
        forge.close_issue(issue)
    if job.inputs["delete_branch"]:
        # What somebody has pushed since the merge would be lost.
        if (tip := forge.remote.tip(pull.head)) == pull.commit:
            forge.delete_branch(pull.head)
        if tip in (pull.commit, None):
            forge.remote.forget(pull.head)
        repo.drop_branch(job.inputs["branch"], job.inputs["commit"])


def _way_on(job: Job, repo: "Repository", target: str) -> str:
    checkout, commit = job.checkout, repo.resolve(job.inputs["commit"])
    is_behind = checkout.branch == target and checkout.head == job.base
    if not (commit and is_behind and checkout.status().keys() & job.changed):
        return ""
    return (
        "The same changes are still uncommitted here, so `git pull` would abort. This catches up:\n"
        f"  git read-tree -m -i HEAD {commit[:12]} && git pull --ff-only"
    )
