"""From an issue to a merged pull request, on a real Gitea."""

import json
import time

import pytest
from forges.hosting import BOT, MAINTAINER

import wfm

from delivering import Delivery, Journey


@pytest.fixture
def shop(hosted, pauses_briefly):
    return Delivery(hosted)


@pytest.fixture
def pauses_briefly(monkeypatch):
    """Gitea needs a moment after a push to see that it can merge."""
    monkeypatch.setattr("wfm.forges.api.sleep", lambda seconds: time.sleep(seconds / 2))


class TestJourney(Journey):
    pass


def test_an_issue_becomes_a_merged_pull_request_by_the_command_line(shop, hosted):
    shop.settle({".faber.config.toml": "[workflow.release]\nauto_merge = true\n"})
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
    now = shop.lead(number := shop.issue(), auto_merge=True)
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
    now = shop.lead(shop.issue(), auto_merge=True)
    assert (now.status, now.phase) == ("paused", "merge")
    (pull,) = hosted.forge.pulls()
    hosted.call("POST", f"statuses/{pull.commit}", state="success", context="ci")
    assert wfm.resume(cwd=shop.root).results["merged"].endswith("the tree that was verified")


def test_the_issues_text_closes_no_other_issue_and_refers_to_none(shop, hosted):
    other = hosted.add_issue("Another")
    words = f"Fixes #{other} and closes #{other} for @{MAINTAINER}"
    shop.script(title=words, spec=words, decision=words)
    assert shop.lead(shop.issue(words), auto_merge=True).status == "completed"
    hosted.clone()
    assert hosted.forge.issue(other).state == "open"
    timeline = hosted.call("GET", f"issues/{other}/timeline")
    assert [event["user"]["login"] for event in timeline] == [MAINTAINER]
