"""The action `open_pull_request`."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from wfm.actions import Job, action, beyond_an_agent
from wfm.errors import WfmError
from wfm.git import history
from wfm.git.branch_tree import source_of
from wfm.store.inputs import decode
from wfm.wording import listed

if TYPE_CHECKING:
    from wfm.forges.protocol import Forge
    from wfm.git.repository import Repository


_MAX_LISTED = 50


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
)
def open_pull_request(job: Job) -> dict[str, Any]:
    """Pushes the `branch` and `commit` of `release_branch`, and opens its pull request into
    `target`, or else into the default branch. The body has the `criteria`, the checks that passed,
    any `edited_tests` and the `spec_file`; with `closes`, merging it closes the `issue`. Done
    again, it updates the one that it opened. With no forge it gives nothing, and the local branch
    serves."""
    from wfm.forges import find_forge, publishing
    from wfm.git.repository import Repository

    root = source_of(job.checkout.root)
    with beyond_an_agent():
        if not (forge := find_forge(root, job.settings())):
            return {}
        repo, commit = Repository.discover(root), str(job.inputs["commit"])
        if not repo.resolve(commit):
            raise WfmError(
                f"the release, {commit[:12]}, was made in another clone",
                "`wfm retry --phase release` makes it again",
            )
        forge.me()
        target = str(job.inputs["target"]) or forge.default_branch()
        _require_published_base(job, repo, forge, target)
        branch, earlier = _place(job, repo, forge)
        words = {"title": repo.subject(commit), "body": "\n\n".join(_body(job, commit))}
        pull = publishing.propose(forge, commit, branch, base=target, replaces=earlier, **words)
    return {"pull_request": pull.url, "pull_number": pull.number}


def _require_published_base(job: Job, repo: "Repository", forge: "Forge", target: str) -> None:
    """Or the pull request would carry commits of the user's that are no part of the run."""

    if not (tip := forge.remote.fetch(target)):
        raise WfmError(f'{forge.url} has no branch "{target}"', "push it")
    if not history.is_ancestor(repo.root, base := job.base or "", tip):
        forge.remote.deepen(target)
    if not history.is_ancestor(repo.root, base, tip):
        raise WfmError(
            f"the run began at {base[:12]}, which is not on {target} at the forge",
            "get that commit there first, or `wfm skip` to keep the local branch only",
        )


def _place(job: Job, repo: "Repository", forge: "Forge") -> tuple[str, str | None]:
    """A name at the forge that is free, or holds an earlier release of this run; and that."""
    from wfm.forges import publishing

    wanted, issue = str(job.inputs["branch"]), job.inputs["issue"]
    for pull in publishing.open_for_issue(forge, issue) if issue else ():
        tip = forge.remote.fetch(pull.head)
        if tip and history.is_release(repo.root, tip, job.base or "", job.run):
            return pull.head, tip
        if f"`{job.run}`" not in pull.body:
            raise WfmError(
                f"{pull.url} was opened for issue {issue} meanwhile",
                "close it and `wfm resume`, or `wfm skip` to keep the local branch only",
            )
    for branch in itertools.chain([wanted], (f"{wanted}-{n}" for n in itertools.count(2))):
        tip = forge.remote.fetch(branch)
        if tip is None or history.is_release(repo.root, tip, job.base or "", job.run):
            break
    return branch, tip


def _body(job: Job, commit: str) -> Iterator[str]:
    from wfm.forges import publishing, text

    given = job.inputs
    if issue := given["issue"]:
        yield publishing.for_issue(issue, closes=given["closes"])
    for heading, items in (
        ("Acceptance criteria", given["criteria"]),
        ("Existing tests that were edited", given["edited_tests"]),
    ):
        if lines := [f"- {text.plain(str(item), 500)}" for item in listed(items)[:_MAX_LISTED]]:
            yield f"## {heading}\n\n" + "\n".join(lines)
    yield "## Checks"
    if job.proven:
        yield f"wfm ran these on the tree of {commit}, and they passed:"
        yield text.block(job.redact("\n".join(job.proven)), "sh")
    else:
        yield "**No check has passed on this tree.**"
    yield f"Made by {text.plain(job.workflow)} in run `{job.run}`."
    if (path := str(given["spec_file"])) and (spec := job.checkout.show(commit, path)):
        yield f"## Specification\n\nFrom {text.plain(path)}:\n\n---"
        yield text.prose(decode(spec))
