"""`implement --review` on one forge. What all forges share is in forges/review_contract.py."""

import json

import pytest
from forges.fake import Answer
from forges.fixtures import github, pauses  # noqa: F401 - fixtures
from forges.hosting import BOT, MAINTAINER, OUTSIDER
from forges.review_contract import FILE, replies, suggestion, under_review

import wfm
from wfm.errors import InputError
from wfm.forges.base import ForgeError
from wfm.paths import CONFIG_PATH

from helpers.projects import VERIFY, by_id, statuses


@pytest.fixture
def hosted(request):
    return request.getfixturevalue("github")


def test_the_reply_names_the_test_that_broke_and_masks_its_output(hosted, monkeypatch):
    secret = "q8Zr4Lw9Xv2Tn7Kd5Hs3"
    monkeypatch.setenv("SHOP_API_KEY", secret)
    files = {
        "calc.py": "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return 0 - a\n",
        "test_calc.py": "import os\nfrom calc import *\n\n\ndef test_add():\n"
        "    assert add(2, 3) == 5, os.environ['SHOP_API_KEY']\n\n\n"
        "def test_neg():\n    assert neg(1) == -1\n",
    }
    number, _ = under_review(hosted, files=files)
    hosted.say_on_line(number, "calc.py", 2, suggestion("    return a * b\n"))
    hosted.say_on_line(number, "calc.py", 6, suggestion("    return -a\n"))
    done = hosted.project.wfm("implement", "--review", number, "--verify", "pytest", "--yes")
    assert done.returncode == 0, done.stderr
    assert f"Replied on {hosted.page}/pull/{number}" in done.stdout
    assert "Nothing was pushed" in done.stdout
    [reply] = replies(hosted, number)
    broke, landed = reply.body.replace("\\", "").split("### Landed")
    assert "test_calc.py::test_add" in broke
    assert "executed" in landed
    assert secret not in reply.body


def test_an_agent_gets_the_thread_and_no_comment_changes_a_sensitive_file(hosted, tmp_path):
    number, _ = under_review(hosted, files={".pre-commit-config.yaml": "repos: []\n"})
    prose = hosted.say_on_line(number, FILE, 2, "Spell it out.")
    hosted.say_in_thread(number, prose, "In English, please.")
    hosted.say_in_thread(number, prose, suggestion("v2 = 'planted'\n"), OUTSIDER)
    asks = hosted.say_on_line(number, ".pre-commit-config.yaml", 1, "Drop the hooks.")
    suggests = hosted.say_on_line(number, ".pre-commit-config.yaml", 1, suggestion("repos: [x]\n"))
    (tmp_path / "agent.sh").write_text(
        f"cat > {tmp_path}/$WFM_FINDING\n"
        f"if [ $WFM_FINDING = review-{prose} ]; then echo \"v2 = 'two'\" >> {FILE}\n"
        "else echo '{}' > .pre-commit-config.yaml; fi\n"
    )
    report = hosted.project.implement(review=number, agent=f"cmd:sh {tmp_path}/agent.sh")
    assert by_id(report, f"review-{prose}").status == "resolved"
    for id in (asks, suggests):
        assert "decides what git's hooks run" in by_id(report, f"review-{id}").reason
    assert hosted.project.git("diff", "--name-only", report.base, report.branch) == FILE
    prompt = (tmp_path / f"review-{prose}").read_text()
    assert all(part in prompt for part in ("+v2 = 2", "Spell it out.", "In English", MAINTAINER))
    assert "planted" not in prompt


def test_the_calling_agents_fixes_get_a_reply_once_all_are_in(hosted):
    hosted.project.commit({CONFIG_PATH: "{}"})
    number, _ = under_review(hosted)
    hosted.say_on_line(number, FILE, 2, "Spell it out.")
    command = ("implement", "--review", number, "--agent", "self", "--verify", VERIFY)
    assert (
        "Spell it out." in json.loads(hosted.project.wfm(*command, "-y", "--json").stdout)["prompt"]
    )
    assert not replies(hosted, number)
    answer = {"edits": [{"file": FILE, "old": "v2 = 2\n", "new": "v2 = 'two'\n"}]}
    end = wfm.submit(json.dumps(answer), cwd=hosted.project.root)
    assert end.results["branch"] in replies(hosted, number)[0].body


def test_an_address_chooses_among_the_remotes(hosted):
    number, _ = under_review(hosted)
    id = hosted.say_on_line(number, FILE, 2, suggestion("v2 = 22\n"))
    hosted.project.git("remote", "rename", "origin", "upstream")
    hosted.project.git("remote", "add", "origin", f"{hosted.root}/{BOT}/app.git")
    report = hosted.project.implement(review=f"{hosted.page}/pull/{number}#top", dry_run=True)
    assert statuses(report) == {f"review-{id}": "resolved"}


def test_what_is_no_open_pull_request_of_this_project_is_bad_input(hosted):
    number, _ = under_review(hosted)
    hosted.close(number)
    problems = {
        number: "is closed",
        99: "shows no pull request 99",
        "comments.json": "neither a pull request nor a file",
        "": "neither a pull request nor a file",
        f"{hosted.root}/other/app/pull/{number}": "is not one of",
    }
    for review, problem in problems.items():
        with pytest.raises(InputError, match=problem):
            hosted.project.implement(review=review)
    assert not any("/other/" in request.path for request in hosted.server.requests)


def test_a_refused_query_stops_the_run_and_a_refused_reply_keeps_the_branch(hosted):
    number, _ = under_review(hosted)
    hosted.say_on_line(number, FILE, 2, suggestion("v2 = 22\n"))
    hosted.override("POST", "/graphql", Answer(200, {"errors": [{"message": "Not accessible"}]}))
    with pytest.raises(ForgeError, match="Not accessible"):
        hosted.project.implement(review=number)
    hosted.override("POST", "/comments", Answer(403, {"message": "Locked"}))
    report = hosted.project.implement(review=number)
    assert (report.exit_code, report.reviewed.reply) == (1, None)
    assert report.branch in report.error.hint
    assert report.branch in hosted.project.branches()
