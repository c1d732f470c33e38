"""Pull requests and comments that wfm keeps up to date, on any forge."""

from wfm.forges.protocol import Comment, Forge, PullRequest

_MARK = "<!-- wfm -->"


def propose(
    forge: Forge,
    commit: str,
    branch: str,
    *,
    title: str,
    body: str,
    base: str,
    replaces: str | None = None,
) -> PullRequest:
    """Push `commit` to `branch`, and open its pull request or update the open one.

    The push only goes forwards, unless `replaces` names the remote commit to overwrite. Pass other
    people's words in `body` through `forges.text`.
    """
    forge.me()
    forge.remote.push(commit, branch, replaces=replaces)
    body = marked(body)
    if pulls := forge.pulls(branch, only_open=True):
        return forge.update_pull(pulls[0].number, title, body)
    return forge.open_pull(branch, base, title, body)


def marked(body: str) -> str:
    return f"{_MARK}\n\n{body}"


def is_own(pull: PullRequest) -> bool:
    """Whoever's token opened it: a person's today may be CI's tomorrow."""
    return _MARK in pull.body


def for_issue(issue: int, *, closes: bool) -> str:
    """How the body of an issue's pull request begins."""
    return f"{'Closes' if closes else 'For'} #{issue}."


def open_for_issue(forge: Forge, issue: int) -> list[PullRequest]:
    openings = [marked(for_issue(issue, closes=closes)).split() for closes in (True, False)]
    pulls = forge.pulls(only_open=True)
    return [pull for pull in pulls if pull.body.split()[: len(openings[0])] in openings]


def closing_reason(forge: Forge, pull: PullRequest) -> Comment | None:
    """The last word on a pull request from somebody with write access, as anybody may comment."""
    passers_by = set()
    for remark in reversed(forge.remarks(pull.number)):
        if remark.author in passers_by or remark.author.endswith("[bot]"):
            continue
        if forge.can_write(remark.author):
            return remark
        passers_by.add(remark.author)
    return None


def keep_comment(forge: Forge, issue: int, key: str, body: str) -> Comment:
    """Have one comment of ours under `key` on the issue, and have it say `body`."""
    me, mark = forge.me(), f"<!-- wfm:{key} -->"
    body = f"{mark}\n\n{body}"
    for comment in forge.comments(issue):
        if comment.author == me and comment.body.startswith(mark):
            is_current = comment.body.strip() == body.strip()
            return comment if is_current else forge.edit_comment(comment, body)
    return forge.comment(issue, body)
