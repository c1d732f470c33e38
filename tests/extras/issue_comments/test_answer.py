"""`wfm comments` when jobs fail, race or get bad input. helpers/delivery.py has the usual case."""

import json
from datetime import timedelta

import pytest
from forges.fake import Answer
from forges.hosting import BOT, MAINTAINER

import wfm
from wfm.engine import definitions
from wfm.engine.headless import launch
from wfm.extras.issue_comments import answer
from wfm.extras.issue_comments.answer import answer_comments
from wfm.forges.github import GitHub

from helpers.delivery import Delivery, outcomes

SHORT = 'workflow.phases = ["build", "release"]\n'


@pytest.fixture
def shop(github):
    shop = Delivery(github)
    shop.settle({".faber.config.toml": SHORT})
    shop.issue()
    return shop


def here(shop, **options):
    return answer_comments(cwd=shop.root, **options).comments


def test_what_cannot_be_done_is_answered_once(shop, github):
    for body in ("/wfm status", "/wfm aprove", "/wfm run autonomous", "/wfm run dry-run"):
        shop.say(1, body)
    assert {each.outcome for each in here(shop, dry_run=True)} == {"pending"}
    assert shop.posts(1) == []
    done = shop.project.wfm("comments", "--json", cwd="src")
    told = [each["outcome"] for each in json.loads(done.stdout)["comments"]]
    assert (done.returncode, told) == (0, ["refused"] * 3 + ["obeyed"])
    wanted = ("has no run", 'did you mean "approve"', "cannot raise", "nothing was run")
    assert all(words in post for words, post in zip(wanted, shop.posts(1), strict=True))
    assert (shop.job(), github.bare.branches(), shop.heard("build")) == ([], ["main"], "")


def test_old_comments_the_own_account_and_an_agent_are_not_obeyed(shop, github, monkeypatch):
    shop.say(1, "/wfm run")
    github.issues[1].notes[0].at -= timedelta(days=8)
    shop.say(1, "/wfm status", BOT)
    assert outcomes(here(shop)) == [("status", "ignored")]
    assert outcomes(here(shop, own_account=True)) == [("status", "refused")]
    monkeypatch.setenv("WFM_RUN", "any")
    with pytest.raises(wfm.WfmError, match="cannot act on comments"):
        here(shop)


def test_nothing_that_was_pushed_on_top_of_a_run_is_run(shop, github):
    shop.say(1, "/wfm run")
    (started,) = shop.job()
    shop.meanwhile({"src/extra.txt": "more\n"}, f"wfm/faber-{started.run}")
    shop.say(1, "/wfm approve")
    (refused,) = shop.job()
    assert ("is not as wfm left it" in refused.reason, github.pulls) == (True, {})


def test_a_question_a_failure_and_a_cancellation_from_shallow_clones(shop, github):
    def job(body):
        shop.say(1, body)
        (handled,) = answer_comments(cwd=github.clone("--depth=1").root).comments
        return handled.status or handled.reason

    phases = '[workflow]\nphases = ["build", "evaluate", "release"]\n'
    shop.settle({".faber.config.toml": f"{phases}max_evaluate_retries = 1"})
    shop.script(build="""echo '{"ask": "In English?"}'""")
    assert job("/wfm run") == "waiting"
    assert "In English?" in shop.posts(1)[-1]
    shop.script(build="echo BAD > src/hello.txt")
    assert job("/wfm answer In French") == "failed"
    assert "In English? In French" in shop.heard("build")
    shop.script(build="echo salut > src/hello.txt")
    shop.meanwhile({"src/theirs.txt": "more\n"})
    assert job("/wfm retry") == "waiting"
    assert "still waiting" in job("/wfm run")
    assert job("/wfm cancel Not now") == "aborted"


def test_a_run_at_a_terminal_is_approved_only_as_it_asked(shop, github):
    shop.settle({".faber.config.toml": ""})
    driver = shop.play(1, "guarded")
    shop.say(1, "/wfm approve")
    assert "in another clone" in shop.job()[0].reason
    shop.say(1, "/wfm approve")
    shop.project.write({"src/hello.txt": "other\n"})
    assert "the code has changed" in here(shop)[0].reason
    shop.say(1, "/wfm approve")
    shop.project.write({"src/hello.txt": "hello\n"})
    assert here(shop)[0].status == "completed"
    assert [event.get("person") for event in driver.events("approved")] == [MAINTAINER]
    assert not any(branch.startswith("wfm/") for branch in github.bare.branches())


def test_the_card_shows_where_an_assisted_run_has_stopped(shop):
    shop.say(1, "/wfm run assist")
    here(shop)
    assert any("| ✓ | paused |  |  |" in post for post in shop.posts(1))


def test_of_two_concurrent_jobs_only_one_runs_the_command(shop, monkeypatch):
    def overtaken(forge, number, body):
        monkeypatch.setattr(GitHub, "comment", comment)
        other.extend(shop.job())
        return comment(forge, number, body)

    shop.say(1, "/wfm run")
    comment, other = GitHub.comment, []
    monkeypatch.setattr(GitHub, "comment", overtaken)
    assert outcomes([*here(shop), *other]) == [("run", "pending"), ("run", "obeyed")]
    assert (shop.heard("build").count("# faber: build"), here(shop)) == (1, [])


def test_a_failed_push_is_retried_without_a_second_run(shop, github, monkeypatch):
    shop.say(1, "/wfm run")
    github.override("POST", "git-receive-pack", Answer(503))
    assert outcomes(here(shop)) == [("run", "failed")]
    assert outcomes(shop.job()) == [("run", "pending")]
    (handled,) = here(shop)
    assert (handled.status, shop.heard("build").count("# faber: build")) == ("waiting", 1)
    shop.say(1, "/wfm approve")
    assert shop.job()[0].status == "completed"
    shop.say(1, "/wfm status")
    assert here(shop)[0].status == "completed"


def test_another_clone_takes_over_from_a_killed_job_in_time(shop, monkeypatch):
    def killed(*args):
        raise KeyboardInterrupt

    shop.say(1, "/wfm run")
    with monkeypatch.context() as patch:
        patch.setattr(launch, "launch", killed)
        with pytest.raises(KeyboardInterrupt):
            shop.job()
    monkeypatch.setattr(answer, "LEASE", timedelta(0))
    assert [each.status for each in shop.job()] == ["waiting"]
    assert sum("wfm:reply" in post for post in shop.posts(1)) == 1


def test_after_an_upgrade_that_changes_its_workflow_a_run_can_be_cancelled(shop, monkeypatch):
    shop.say(1, "/wfm run")
    assert shop.job()[0].status == "waiting"
    monkeypatch.setattr(definitions, "_hash", lambda definition: "another")
    shop.say(1, "/wfm approve")
    assert outcomes(shop.job()) == [("approve", "refused")]
    assert "neither installed nor in git" in shop.posts(1)[-1]
    shop.say(1, "/wfm cancel")
    assert shop.job()[0].status == "aborted"
