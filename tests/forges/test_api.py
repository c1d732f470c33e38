"""Lost answers, rate limits, and servers that point elsewhere."""

import threading
import time

import pytest
from forges.contract import proposed
from forges.fake import Answer, Server
from forges.hosting import BOT, OUTSIDER

from wfm.errors import GitError
from wfm.forges import api, pull_requests
from wfm.forges.base import ForgeError
from wfm.paths import CONFIG_PATH


@pytest.fixture
def elsewhere():
    with Server(lambda _: Answer(401, headers={"WWW-Authenticate": "Basic"})) as server:
        yield server


@pytest.mark.parametrize(("answer", "carried_out"), [(None, True), (Answer(502), False)])
def test_a_lost_response_creates_no_duplicate(hosted, answer, carried_out):
    forge, issue = hosted.forge, hosted.add_issue("One")
    forge.comment(issue, "Same words")
    for ending in ("/pulls", "/merge_requests", "/comments", "/notes"):
        hosted.override("POST", ending, answer, carried_out=carried_out)
    hosted.override("PUT", "/merge", answer, carried_out=carried_out)
    (pull, commit), comment = proposed(hosted), forge.comment(issue, "Same words")
    assert list(hosted.pulls) == [pull.number]
    assert forge.comments(issue)[1:] == [comment]
    assert forge.merge_pull(pull.number, "squash", commit).state == "merged"


def test_a_comment_that_arrives_after_the_time_out_is_not_sent_again(github, monkeypatch):
    issue, is_due, route = github.add_issue("One"), threading.Event(), github._comment
    github._comment = lambda *args: is_due.wait() and route(*args)

    def pause(seconds):
        if seconds > 1:
            is_due.set()
            while not github.issues[issue].notes:
                time.sleep(0.01)

    monkeypatch.setattr(api, "sleep", pause)
    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 1)
    assert github.forge.comment(issue, "Slow").body == "Slow"
    assert [
        request.method for request in github.server.requests if "comments" in request.path
    ].count("POST") == 1


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, {"Retry-After": "7"}, 7),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"}, 1),
        (429, {}, 60),
    ],
)
def test_a_rate_limit_is_waited_out(github, pauses, status, headers, wait):
    github.override("GET", "/user", Answer(status, {}, headers), times=2)
    assert (github.forge.me(), pauses) == (BOT, [wait, wait])


def test_waiting_is_bounded(github, pauses):
    github.override("GET", "/user", Answer(429, {}, {"Retry-After": "3600"}))
    with pytest.raises(ForgeError, match="limiting") as refused:
        github.forge.me()
    assert (refused.value.hint, pauses) == ("try again in 60 min", [])
    github.override("GET", "/user", Answer(503), times=3)
    with pytest.raises(ForgeError, match="503"):
        github.forge.me()


def test_the_token_follows_no_redirect_or_link_to_another_server(github, elsewhere):
    forge, issue = github.forge, github.add_issue("One")
    github.override("GET", "/user", Answer(307, headers={"Location": f"{elsewhere.origin}/user"}))
    with pytest.raises(ForgeError, match="redirects"):
        forge.me()
    github.fill(issue, ["only"])
    link = {"Link": f'<{elsewhere.origin}/next?page=1>; rel="next"'}
    github.override("GET", "/issues/comments", Answer(200, [{"html_url": "x/pull/1"}], link))
    assert [comment.body for comment in forge.comments()] == ["only"]
    assert elsewhere.requests == []

    moved = {"Location": f"{elsewhere.origin}/o/r.git/info/refs?service=git-upload-pack"}
    github.override("GET", "/info/refs", Answer(302, headers=moved))
    with pytest.raises(GitError):
        forge.remote.tip("main")
    assert {request.headers["Authorization"] for request in elsewhere.requests} == {None}


def test_a_renamed_repository_is_followed(github):
    here = {"Location": f"/api/v3/repos/{github.path}"}
    github.override("GET", f"/{github.path}", Answer(301, headers=here))
    assert github.forge.default_branch() == "main"


@pytest.mark.parametrize(
    "answer",
    [Answer(200, b"<html>Sign in</html>"), Answer(400, {"message": f"token-of-{BOT}\x1b"})],
)
def test_an_odd_answer_is_an_error_that_shows_no_token(github, answer):
    github.override("GET", "/user", answer)
    with pytest.raises(ForgeError) as refused:
        github.forge.me()
    assert "token-of" not in refused.value.message
    assert refused.value.message.isprintable()


def test_a_pull_request_from_a_fork_is_never_ours(hosted):
    body = pull_requests.add_marker("")
    hosted.add_pull("wfm/change", body=body, by=OUTSIDER, from_fork=True)
    assert hosted.forge.pulls() == []
    assert proposed(hosted)[0].number == 2


def test_the_token_of_an_actions_job_has_a_name(github):
    github.is_job_token = True
    assert github.forge.me() == BOT


def test_where_ssh_fails_the_token_pushes(github, monkeypatch):
    monkeypatch.setenv("GIT_SSH_COMMAND", "false")
    github.project.git("remote", "set-url", "origin", f"git@127.0.0.1:{github.path}.git")
    github.project.commit({CONFIG_PATH: f"forge: {{url: '{github.root}'}}\n"})
    _, commit = proposed(github)
    assert github.tip("wfm/change") == commit


def test_gitlab_does_not_blame_the_token_for_a_role_that_may_not_merge(gitlab):
    pull, commit = proposed(gitlab)
    gitlab.protect("main")
    with pytest.raises(ForgeError, match=f"{BOT} may not merge"):
        gitlab.forge.merge_pull(pull.number, "merge", commit)


def test_an_empty_page_does_not_end_a_listing(gitlab):
    gitlab.fill(issue := gitlab.add_issue("One"), ["older"])
    gitlab.override("GET", "/notes", Answer(200, [], {"Link": '</notes?page=1>; rel="next"'}))
    assert [comment.body for comment in gitlab.forge.comments(issue)] == ["older"]
