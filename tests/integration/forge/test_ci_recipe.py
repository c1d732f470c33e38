"""The manual's CI recipe, as printed: linted, and its steps run against a real Gitea."""

import os
import re
import subprocess

import pytest
import yaml
from forges.hosting import BOT
from integration.gitea import ACTIONLINT
from learning.sample_runs import FLOW, play

import wfm
from wfm.paths import CONFIG_PATH

from helpers.delivery import Delivery
from helpers.projects import CHECKOUT, require
from helpers.runs import QUICK, configure, define

PAGE = (CHECKOUT / "docs/reference/forges.md").read_text()
TEXT = re.search(r"```yaml\n(name: wfm\n.*?)```", PAGE, re.S)[1]
RECIPE = yaml.safe_load(TEXT)


def lint(text):
    require(str(ACTIONLINT))
    path = f"{ACTIONLINT.parent}{os.pathsep}{os.environ['PATH']}"  # For shellcheck.
    options = {"input": text, "capture_output": True, "text": True, "env": {"PATH": path}}
    return subprocess.run([ACTIONLINT, "-"], **options)


def run_job(name, hosted, branch="main", base=""):
    """As a runner would: in a fresh clone, with only the step's variables. Gives what failed."""
    expressions = {
        "${{ secrets.WFM_TOKEN || github.token }}": hosted.tokens[BOT],
        "${{ secrets.ANTHROPIC_API_KEY }}": "unused",
        "${{ github.event.pull_request.base.sha }}": base,
    }
    clone, failures = hosted.clone("--branch", branch), []
    runner = {key: value for key, value in os.environ.items() if key != "WFM_FORGE_TOKEN"}
    for step in RECIPE["jobs"][name]["steps"]:
        if "run" in step and step["name"] != "Install":
            own = {key: expressions[value] for key, value in step["env"].items()}
            done = clone.run(
                "bash", "-ec", step["run"], env=runner | RECIPE["env"] | own, text=True
            )
            failures += [done.stdout + done.stderr] if done.returncode else []
    return failures


@pytest.fixture
def shop(hosted):
    wfm.init(test="true", cwd=hosted.project.root)
    return Delivery(hosted)


def test_actionlint_accepts_it_and_would_see_a_slip():
    done = lint(TEXT)
    assert done.returncode == 0, done.stdout
    assert lint(TEXT.replace('"$BASE"', '"${{ github.head_ref }}"')).returncode == 1


def test_no_step_has_more_than_it_needs():
    assert (RECIPE["permissions"], RECIPE["jobs"]["check"]["permissions"]) == (
        {},
        {"contents": "read"},
    )
    for step in (step for job in RECIPE["jobs"].values() for step in job["steps"]):
        assert "${{" not in step.get("run", "")
        assert "run" in step or step["with"]["persist-credentials"] is False


def test_the_check_fails_only_a_pull_request_that_breaks_something(shop, hosted):
    base = shop.project.git("rev-parse", "HEAD")
    shop.project.commit({"src/b.txt": "more\n"})
    hosted.push("topic")
    assert run_job("check", hosted, "topic", base) == []
    shop.project.commit({CONFIG_PATH: "commands: ["})
    hosted.push("topic")
    assert CONFIG_PATH in run_job("check", hosted, "topic", base)[0]


def test_the_scheduled_job_opens_each_pull_request_only_once(shop, hosted):
    shop.project.write({"src/b.py": "import os\n"})
    define(configure(shop.project, test=f"python src/b.py && {QUICK}"), FLOW)
    shop.project.git("switch", "-qc", "work")
    for _ in range(3):
        play(shop.project, refusals=1)
    shop.settle({})
    for _ in range(2):
        assert run_job("upkeep", hosted) == []
        pulls = hosted.forge.pulls()
        assert len(pulls) == 3, [pull.title for pull in pulls]
    for pull in pulls:
        hosted.merge(pull.number, "squash")
    assert "import os" not in shop.on_main("src/b.py")
    assert run_job("upkeep", hosted) == []
    assert [p.head for p in hosted.forge.pulls(only_open=True) if "seal" not in p.head] == []


def test_comments_take_an_issue_to_a_merge(shop, hosted):
    shop.settle({".faber.config.toml": "workflow.auto_merge = true\n"})
    number = shop.issue()
    for command in ("/wfm run", "/wfm approve"):
        shop.say(number, command)
        assert run_job("comments", hosted) == []
    assert [pull.state for pull in hosted.forge.pulls()] == ["merged"]
    assert wfm.status(cwd=hosted.clone().root).run is None
    assert run_job("upkeep", hosted) == []
