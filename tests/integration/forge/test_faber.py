"""From an issue to a merged pull request, on a real Gitea."""

import json
import signal
import subprocess
import sys
import time

import pytest
from forges.hosting import BOT, MAINTAINER, OUTSIDER

import wfm
from wfm.extras.issue_comments.answer import answer_comments
from wfm.forges.base import ForgeError

from helpers.delivery import MERGING, Delivery, DeliveryTests
from helpers.projects import wait_until


@pytest.fixture
def shop(hosted, pauses_briefly):
    return Delivery(hosted)


@pytest.fixture
def pauses_briefly(monkeypatch):
    """Gitea needs a moment after a push to see that it can merge."""
    monkeypatch.setattr("wfm.forges.api.sleep", lambda seconds: time.sleep(seconds / 2))


class TestDelivery(DeliveryTests):
    pass


def test_an_issue_becomes_a_merged_pull_request_by_the_command_line(shop, hosted):
    cases = {"tests/run.sh": "cat tests/cases/* | sh -e\n", "tests/cases/a": "true\n"}
    shop.settle(MERGING | cases)
    test = "echo 'echo hello | cmp src/hello.txt' >tests/cases/b"
    shop.script(build=f"echo hello >src/hello.txt; {test}; echo Built")
    number = hosted.add_issue("Greet people", "Say hello.", labels=["Kind/Bug"])
    done = shop.project.wfm("run", number, "--workflow", "faber", "--agent", shop.agent, "--json")
    assert (done.returncode, hosted.forge.pulls()) == (3, []), done.stdout + done.stderr
    done = shop.project.wfm("approve", "--json")
    now = json.loads(done.stdout)
    assert (done.returncode, now["status"]) == (0, "completed"), now["message"]
    (pull,) = hosted.forge.pulls()
    assert (pull.state, pull.title, pull.author) == ("merged", "fix: add a greeting", BOT)
    assert hosted.forge.issue(number).state == "closed"
    assert hosted.forge.remote.tip(pull.head) is None
    clone = hosted.clone()
    verified = shop.project.git("rev-parse", f"{now['results']['commit']}^{{tree}}")
    assert clone.git("rev-parse", "HEAD^{tree}") == verified
    assert wfm.status(cwd=clone.root).run is None


def test_a_branch_that_needs_a_review_holds_the_merge_until_it_has_one(shop, hosted):
    hosted.call("POST", "branch_protections", rule_name="main", required_approvals=1)
    now = shop.run_headless(number := shop.issue(), auto_merge=True)
    assert (now.status, now.phase, now.exit_code) == ("paused", "merge", 3)
    assert "approvals" in now.message
    assert "wfm resume" in now.message
    assert hosted.forge.issue(number).state == "open"
    (pull,) = hosted.forge.pulls()
    hosted.call("POST", f"pulls/{pull.number}/reviews", MAINTAINER, event="APPROVED")
    assert wfm.resume(cwd=shop.root).status == "completed"
    assert hosted.forge.pull(pull.number).state == "merged"


def test_a_pending_check_holds_the_merge_until_it_has_passed(shop, hosted):
    rule = {"enable_status_check": True, "status_check_contexts": ["ci"]}
    hosted.call("POST", "branch_protections", rule_name="main", **rule)
    now = shop.run_headless(shop.issue(), auto_merge=True)
    assert (now.status, now.phase) == ("paused", "merge")
    (pull,) = hosted.forge.pulls()
    hosted.call("POST", f"statuses/{pull.commit}", state="success", context="ci")
    assert wfm.resume(cwd=shop.root).results["merged"].endswith("the tree that was verified")


def test_the_issues_text_closes_no_other_issue_and_refers_to_none(shop, hosted):
    other = hosted.add_issue("Another")
    words = f"Fixes #{other} and closes #{other} for @{MAINTAINER}"
    shop.script(title=words, spec=words, decision=words)
    assert shop.run_headless(shop.issue(words), auto_merge=True).status == "completed"
    hosted.clone()
    assert hosted.forge.issue(other).state == "open"
    timeline = hosted.call("GET", f"issues/{other}/timeline")
    assert [event["user"]["login"] for event in timeline] == [MAINTAINER]


@pytest.mark.parametrize("command", ["resume", "skip"])
def test_a_refused_merge_is_taken_up_by_a_comment_in_a_fresh_clone(shop, hosted, command):
    shop.settle({".faber.config.toml": 'defaults.preset = "software-autonomous"\n'})
    hosted.call("POST", "branch_protections", rule_name="main", required_approvals=1)
    shop.say(number := shop.issue(), "/wfm run")
    assert [(each.status, each.phase) for each in shop.job()] == [("paused", "merge")]
    (pull,) = hosted.forge.pulls()
    hosted.call("POST", f"pulls/{pull.number}/reviews", MAINTAINER, event="APPROVED")
    shop.say(number, f"/wfm {command}")
    assert [each.status for each in shop.job()] == ["completed"]
    assert hosted.forge.pull(pull.number).state == ("merged" if command == "resume" else "open")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_job_that_is_terminated_midway_is_resumed(shop, hosted, ending):
    shop.script(build="sleep 600")
    shop.say(number := shop.issue(), "/wfm run")
    clone = hosted.clone()
    with subprocess.Popen([sys.executable, "-m", "wfm", "comments"], cwd=clone.root) as job:
        try:
            wait_until(lambda: shop.heard("build"))
        finally:
            job.send_signal(ending)
    shop.script()
    if ending == signal.SIGTERM:
        shop.say(number, "/wfm resume")
        clone = hosted.clone()
    assert [each.status for each in answer_comments(cwd=clone.root).comments] == ["waiting"]
    assert shop.heard("frame").count("# faber: frame") == 1
    assert sum(post.startswith("<!-- wfm:run:") for post in shop.posts(number)) == 1


def test_a_read_only_team_does_not_count_as_writers(hosted):
    call, path = hosted.server.call, "repos/acme/app"
    call("POST", "orgs", username="acme")
    url = call("POST", "orgs/acme/repos", name="app")["clone_url"]
    hosted.project.git("remote", "set-url", "origin", url)
    call("PUT", f"{path}/collaborators/{BOT}", permission="write")
    assert [hosted.forge.can_write(user) for user in (MAINTAINER, OUTSIDER)] == [True, False]
    reading = {"permission": "read", "units": ["repo.code", "repo.issues", "repo.pulls"]}
    team = call("POST", "orgs/acme/teams", name="all", includes_all_repositories=True, **reading)
    call("PUT", f"teams/{team['id']}/members/{OUTSIDER}")
    with pytest.raises(ForgeError, match="does not tell"):
        hosted.forge.can_write(OUTSIDER)
    call("PUT", f"{path}/collaborators/{BOT}", permission="admin")
    assert [hosted.forge.can_write(user) for user in (MAINTAINER, OUTSIDER)] == [True, False]
