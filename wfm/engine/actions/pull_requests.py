"""The actions `open_pull_request` and `merge_pull_request`."""

import itertools
from collections.abc import Iterator
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from wfm.config import Config
from wfm.engine.actions import ActionContext, StartContext, action, blocking_on_error
from wfm.engine.actions.release import repeat_checks, workspace_setup
from wfm.errors import InputError, WfmError
from wfm.git import commits, history
from wfm.git.merge import merge_commits
from wfm.git.origin import source_of
from wfm.git.repo import Repo
from wfm.readers import decode
from wfm.text import as_tuple, join_first

if TYPE_CHECKING:
    from wfm.forges.base import Forge, PullRequest

_MAX_LISTED = 50
_MANUAL_MERGE_HINT = "merge it yourself and `wfm resume`, or `wfm skip` to leave it open"
_MAX_ROUNDS = 3
_WITHOUT_A_FORGE = "or start with `--autonomy assist`, which stops before a release"


def _check_forge(context: StartContext) -> dict[str, Any]:
    """A forge that is down may be back in time, so only its refusals count."""
    from wfm.forges import NO_FORGE, find_forge
    from wfm.forges.base import ForgeError

    root = source_of(context.checkout.root)
    try:
        if not (forge := find_forge(root, Config.load(root))):
            context.notices.append(f"the run will open no pull request, as {NO_FORGE}")
            return {}
        forge.me()
        if "target" in context.inputs:
            _check_target(context, forge, str(context.inputs["target"]) or forge.default_branch())
    except InputError as error:
        raise InputError(error.message, f"{error.hint}; {_WITHOUT_A_FORGE}") from None
    except WfmError as error:
        if isinstance(error, ForgeError) and error.status == HTTPStatus.UNAUTHORIZED:
            raise InputError(error.message, f"{error.hint}; {_WITHOUT_A_FORGE}") from None
        context.notices.append(f"the pull request may have to wait: {error.message}")
    return {}


def _check_target(context: StartContext, forge: "Forge", target: str) -> None:
    checkout = context.checkout
    if not (tip := forge.remote.tip(target)):
        raise InputError(f'{forge.url} has no branch "{target}"', "push it, or name another")
    if checkout.resolve(tip) and not history.is_ancestor(checkout.root, checkout.head or "", tip):
        context.notices.append(
            f"the pull request will wait until the commits here are on {target} at the forge"
        )


@action(
    inputs={
        "branch": "",
        "commit": "",
        "target": "",
        "issue": 0,
        "closes": True,
        "criteria": [],
        "spec_file": "",
        "edited_tests": [],
    },
    output={"pull_request": "optional text", "pull_number": "optional number"},
    check_start=_check_forge,
)
def open_pull_request(context: ActionContext) -> dict[str, Any]:
    """Pushes the `branch` and `commit` of `release_branch`, and opens its pull request into
    `target`, or else into the default branch. The body has the `criteria`, the proof, the checks
    that passed, any `edited_tests` and the `spec_file`; with `closes`, merging it closes the
    `issue`. If repeated, it updates the one that it opened. With no forge it does nothing, and the
    work stays on the local branch."""
    from wfm.forges import find_forge, pull_requests

    root = source_of(context.checkout.root)
    with blocking_on_error():
        if not (forge := find_forge(root, context.settings())):
            return {}
        repo, commit = Repo.discover(root).require_commit(), str(context.inputs["commit"])
        if not repo.resolve(commit):
            raise WfmError(
                f"the release, {commit[:12]}, was made in another clone",
                "`wfm retry --phase release` makes it again",
            )
        forge.me()
        target = str(context.inputs["target"]) or forge.default_branch()
        target_tip = _require_published_base(context, repo, forge, target)
        branch, earlier = _choose_branch(context, repo, forge, target_tip)
        title, body = repo.subject(commit), "\n\n".join(_body(context, commit))
        pull = pull_requests.publish(
            forge, commit, branch, title=title, body=body, base=target, replaces=earlier
        )
    return {"pull_request": pull.url, "pull_number": pull.number}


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
def merge_pull_request(context: ActionContext) -> dict[str, Any]:
    """Merges pull request `number`, which must hold the release `commit` and nothing else. If its
    target has moved, that is merged in and checked first, so that what is merged is what
    passed. It then closes the issue `close_issue` and, with `delete_branch`, deletes the branch
    here and at the forge. If repeated, it continues from the pull request's current state. In a
    workflow with a `prove` gate, it leaves a change that is not proved for a person to merge."""
    from wfm.forges import find_forge

    root = source_of(context.checkout.root)
    with blocking_on_error():
        if not (forge := find_forge(root, context.settings())):
            raise WfmError("this clone has no forge", "give it its remote")
        repo, pull = Repo.discover(root).require_commit(), forge.pull(context.inputs["number"])
        verified = str(context.inputs["commit"])
        if pull.state == "closed":
            raise WfmError(f"{pull.url} was closed, and not merged", "reopen it, or `wfm abort`")
        if pull.state == "open":
            verified = _verified_head(context, repo, forge, pull)
            pull = _merge(context, forge, pull, verified)
        merged = _describe_merge(context, repo, forge, pull, verified)
        _clean_up(context, repo, forge, pull)
    return {"merged": merged, "checkout": _pull_hint(context, repo, pull.base)}


def _require_published_base(context: ActionContext, repo: Repo, forge: "Forge", target: str) -> str:
    """The target's tip. It must contain the run's base, or unrelated commits would be proposed."""
    if not (tip := forge.remote.fetch(target)):
        raise WfmError(f'{forge.url} has no branch "{target}"', "push it")
    if not history.is_ancestor(repo.root, base := context.base or "", tip):
        forge.remote.deepen(target)
    if not history.is_ancestor(repo.root, base, tip):
        raise WfmError(
            f"the run began at {base[:12]}, which is not on {target} at the forge",
            "get that commit there first, or `wfm skip` to keep the local branch only",
        )
    return tip


def _choose_branch(
    context: ActionContext, repo: Repo, forge: "Forge", target_tip: str
) -> tuple[str, str | None]:
    """A branch name on the forge that is free or holds this run's earlier release, and its tip."""
    from wfm.forges import pull_requests

    def is_earlier_release(tip: str) -> bool:
        return pull_requests.is_own_branch(
            repo.root, tip, [target_tip], lambda commit: context.run in commit.trailers("Wfm-Run")
        )

    wanted, issue = str(context.inputs["branch"]), context.inputs["issue"]
    for pull in pull_requests.find_issue_pulls(forge, issue) if issue else ():
        tip = forge.remote.fetch(pull.head)
        if tip and is_earlier_release(tip):
            return pull.head, tip
        if f"`{context.run}`" not in pull.body:
            raise WfmError(
                f"{pull.url} was opened for issue {issue} meanwhile",
                "close it and `wfm resume`, or `wfm skip` to keep the local branch only",
            )
    for branch in itertools.chain([wanted], (f"{wanted}-{n}" for n in itertools.count(2))):
        tip = forge.remote.fetch(branch)
        if tip is None or is_earlier_release(tip):
            break
    return branch, tip


def _body(context: ActionContext, commit: str) -> Iterator[str]:
    from wfm.forges import pull_requests, text

    given = context.inputs
    if issue := given["issue"]:
        yield pull_requests.issue_reference(issue, closes=given["closes"])
    for heading, items in (
        ("Acceptance criteria", given["criteria"]),
        ("Existing tests that were edited", given["edited_tests"]),
    ):
        if lines := [f"- {text.plain(str(item), 500)}" for item in as_tuple(items)[:_MAX_LISTED]]:
            yield f"## {heading}\n\n" + "\n".join(lines)
    if proof := context.proof:
        yield "## Evidence"
        yield f"**{text.plain(context.redact(proof.verdict), 1000)}**"
        yield from [text.block(context.redact(proof.evidence))] if proof.evidence else []
    yield "## Checks"
    if context.proven:
        excused = ", apart from any test that failed before" * bool(context.may_have_failures)
        yield f"wfm ran these on the tree of {commit}, and they passed{excused}:"
        yield text.block(context.redact("\n".join(context.proven)), "sh")
    else:
        yield "**No check has passed on this tree.**"
    yield f"Made by {text.plain(context.workflow)} in run `{context.run}`."
    if (path := str(given["spec_file"])) and (spec := context.checkout.show(commit, path)):
        yield f"## Specification\n\nFrom {text.plain(path)}:\n\n---"
        yield text.prose(decode(spec))


def _verified_head(context: ActionContext, repo: Repo, forge: "Forge", pull: "PullRequest") -> str:
    """Merge the target into the branch and verify it, so every merge method gives that tree."""
    from wfm.checks.workspace import open_workspace

    if not context.proven:
        raise WfmError(
            f"no check has passed on {pull.url}, so wfm does not merge it", _MANUAL_MERGE_HINT
        )
    if context.proof and not context.proof.proved:
        raise WfmError(
            f"{pull.url} is not proved, so wfm does not merge it",
            _MANUAL_MERGE_HINT,
            detail=context.proof.verdict,
        )
    head, target = forge.remote.fetch(pull.head), forge.remote.fetch(pull.base) or ""
    if not (head and _holds_only_the_release(context, repo, head, target)):
        raise WfmError(
            f"{pull.url} no longer holds just what this run has verified", _MANUAL_MERGE_HINT
        )
    if head == context.inputs["commit"] and history.is_ancestor(repo.root, target, head):
        return head
    for _ in range(_MAX_ROUNDS):
        joined = _merge_target(context, repo, pull, head, target)
        with open_workspace(repo, joined, workspace_setup(context), context.proven) as workspace:
            repeat_checks(
                context,
                workspace,
                context.proven,
                f"{pull.url} together with what {pull.base} has gained",
                _MANUAL_MERGE_HINT,
            )
        if (latest := forge.remote.fetch(pull.base) or "") == target:
            forge.remote.push(joined, pull.head)
            return joined
        target = latest
    raise WfmError(f"{pull.base} keeps changing while the checks run", _MANUAL_MERGE_HINT)


def _holds_only_the_release(context: ActionContext, repo: Repo, head: str, target: str) -> bool:
    """Whether `head` is the release, possibly updated from its target."""
    commit, shared = repo.resolve(context.inputs["commit"]), [head, target]
    if not (commit and (base := history.common_ancestor(repo.root, shared))):
        return False
    return merge_commits(repo, commit, base)[0] == repo.tree_id(head)


def _merge_target(
    context: ActionContext, repo: Repo, pull: "PullRequest", head: str, target: str
) -> str:
    if history.is_ancestor(repo.root, target, head):
        return head
    tree, conflicts = merge_commits(repo, head, target)
    if tree is None:
        problem = f"{pull.url} conflicts with {pull.base} in {join_first(conflicts, 5)}"
        raise WfmError(problem, f"resolve that, {_MANUAL_MERGE_HINT}")
    message = f"Merge {pull.base} into {pull.head}\n\nWfm-Run: {context.run}\n"
    return commits.commit_tree(repo.root, tree, [head, target], message)


def _merge(context: ActionContext, forge: "Forge", pull: "PullRequest", head: str) -> "PullRequest":
    from wfm.forges.base import ForgeError

    try:
        pull = forge.merge_pull(pull.number, context.inputs["method"], head)
    except ForgeError as error:
        if error.status is None or error.status >= 500:
            raise
        raise WfmError(
            f"{forge.name} refuses to merge {pull.url} ({error.message})",
            f"`wfm resume` once its checks and reviews allow that, or {_MANUAL_MERGE_HINT}",
        ) from None
    if pull.state != "merged":
        raise WfmError(f"{forge.name} has not merged {pull.url} yet", "`wfm resume` when it has")
    return pull


def _describe_merge(
    context: ActionContext, repo: Repo, forge: "Forge", pull: "PullRequest", verified: str
) -> str:
    """Say whether the verified tree was merged. The target can move, or a person can merge more."""
    tip, commit = forge.remote.fetch(pull.base), repo.resolve(verified)
    if (
        tip
        and commit
        and repo.tree_id(commit) in history.trees_since(repo.root, context.base or "", tip)
    ):
        return f"into {pull.base}, as the tree that was verified"
    return f"into {pull.base}, but as a tree that this run has not verified: check {pull.base}"


def _clean_up(context: ActionContext, repo: Repo, forge: "Forge", pull: "PullRequest") -> None:
    if (issue := context.inputs["close_issue"]) and forge.issue(issue).state == "open":
        forge.close_issue(issue)
    if context.inputs["delete_branch"]:
        # What somebody has pushed since the merge would be lost.
        if (tip := forge.remote.tip(pull.head)) == pull.commit:
            forge.delete_branch(pull.head)
        if tip in (pull.commit, None):
            forge.remote.forget(pull.head)
        repo.drop_branch(context.inputs["branch"], context.inputs["commit"])


def _pull_hint(context: ActionContext, repo: Repo, target: str) -> str:
    checkout, commit = context.checkout, repo.resolve(context.inputs["commit"])
    is_behind = checkout.branch == target and checkout.head == context.base
    if not (commit and is_behind and checkout.status().keys() & context.changed):
        return ""
    return (
        "The same changes are still uncommitted here, so `git pull` would abort. This catches up:\n"
        f"  git read-tree -m -i HEAD {commit[:12]} && git pull --ff-only"
    )
