"""Finds the open pull request that a checkout is for, also in CI, where HEAD is detached."""

import os
import re

from wfm.errors import InputError
from wfm.forges.base import Forge, PullRequest
from wfm.git import history
from wfm.git.repo import Repo


def find_current_pull(forge: Forge, repo: Repo) -> PullRequest:
    """The one that CI names, that of the branch, or else the one whose tip is HEAD."""
    assert repo.head
    if number := _number_in_ci():
        pull = forge.pull(number)
        # HEAD is often a trial merge. A job for an older push must not speak for the newer one.
        if pull.state == "open" and history.is_ancestor(repo.root, pull.commit, repo.head):
            return pull
        if not repo.branch:
            state = "has a tip that HEAD does not contain" if pull.state == "open" else "has ended"
            raise InputError(f"{pull.url} {state}", "run the job for its latest push")
    pulls = forge.pulls(repo.branch, only_open=True)
    if not (pulls := [pull for pull in pulls if repo.branch or pull.commit == repo.head]):
        subject = f"the branch {repo.branch}" if repo.branch else f"commit {repo.head[:12]}"
        raise InputError(f"{forge.url} has no open pull request for {subject}", "open one first")
    if len({pull.head for pull in pulls}) > 1:
        problem = f"several open pull requests end at commit {repo.head[:12]}"
        raise InputError(problem, "check out the branch of the one that you mean")
    return pulls[0]


def _number_in_ci() -> int | None:
    """Actions has it in a ref, on GitHub, Gitea and Forgejo. GitLab CI has it alone."""
    in_ref = re.fullmatch(r"refs/pull/(\d+)/(?:merge|head)", os.environ.get("GITHUB_REF", ""))
    number = in_ref[1] if in_ref else os.environ.get("CI_MERGE_REQUEST_IID", "")
    return int(number) if number.isdecimal() else None
