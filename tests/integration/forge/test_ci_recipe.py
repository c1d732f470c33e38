"""The manual's CI recipe, as printed: linted, and its steps run against a real Gitea."""

import os
import re

import pytest
import yaml
from forges.hosting import BOT
from integration.actions import PAGE, example_inputs, lint, run_action
from learning.sample_runs import FLOW, play

import wfm

from helpers.delivery import Delivery
from helpers.runs import QUICK, configure, define

TEXT = re.search(r"```yaml\n(name: wfm\n.*?)```", PAGE, re.S)[1]
RECIPE = yaml.safe_load(TEXT)


def run_job(name, hosted):
    """As a runner would: in a fresh clone, with only the step's variables. Gives what failed."""
    expressions = {
        "${{ secrets.WFM_TOKEN || github.token }}": hosted.tokens[BOT],
        "${{ secrets.ANTHROPIC_API_KEY }}": "unused",
    }
    clone, failures = hosted.clone(), []
    runner = {key: value for key, value in os.environ.items() if key != "WFM_FORGE_TOKEN"}
    for step in RECIPE["jobs"][name]["steps"]:
        if "run" in step and step["name"] != "Install":
            own = {key: expressions[value] for key, value in step["env"].items()}
            done = clone.run(
                "bash", "-ec", step["run"], env=runner | RECIPE["env"] | own, text=True
            )
            failures += [done.stdout + done.stderr] if done.returncode else []
    return failures


def run_nightly(hosted, temp):
    """The action's scheduled job, where git has no identity, and then the recipe's."""
    event = {"event_name": "schedule", "token": hosted.tokens[BOT]}
    env = {"GIT_CONFIG_GLOBAL": os.devnull}
    done = run_action(hosted.clone(), event, example_inputs("implement"), temp, env=env)
    return ([done.stdout + done.stderr] if done.returncode else []) + run_job("upkeep", hosted)


@pytest.fixture
def shop(hosted):
    wfm.init(test="true", cwd=hosted.project.root)
    return Delivery(hosted)


def test_actionlint_accepts_it_and_would_see_a_slip():
    done = lint(TEXT)
    assert done.returncode == 0, done.stdout
    assert lint(TEXT.replace("exec wfm comments", "wfm ${{ github.head_ref }}")).returncode == 1


def test_no_step_has_more_than_it_needs():
    assert RECIPE["permissions"] == {}
    for step in (step for job in RECIPE["jobs"].values() for step in job["steps"]):
        assert "${{" not in step.get("run", "")
        assert "run" in step or step["with"]["persist-credentials"] is False


def test_the_scheduled_job_opens_each_pull_request_only_once(shop, hosted, tmp_path):
    shop.project.write({"src/b.py": "import os\n"})
    define(configure(shop.project, test=f"python src/b.py && {QUICK}"), FLOW)
    shop.project.git("switch", "-qc", "work")
    for _ in range(3):
        play(shop.project, refusals=1)
    shop.settle({})
    for _ in range(2):
        assert run_nightly(hosted, tmp_path) == []
        pulls = hosted.forge.pulls()
        assert len(pulls) == 3, [pull.title for pull in pulls]
    for pull in pulls:
        hosted.merge(pull.number, "squash")
    assert "import os" not in shop.on_main("src/b.py")
    assert run_nightly(hosted, tmp_path) == []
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
