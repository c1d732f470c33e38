"""action.yml, as the manual uses it: linted, and its steps run against a fake GitHub."""

import shutil
import sys

import pytest
import yaml
from forges.fixtures import github  # noqa: F401 - a fixture
from forges.hosting import BOT
from integration import actions
from integration.actions import ACTION, EXAMPLE, example_inputs, lint, pull_request, run_action

from wfm.paths import CONFIG_PATH

from helpers.projects import CHECKOUT
from helpers.proofs import DISCOUNT, DISCOUNT_TEST, SHOP, UNTESTED

FORK = pull_request("stranger/shop")


@pytest.fixture
def forge(request):
    fake = request.getfixturevalue("github")
    fake.project.commit(SHOP | {"AGENTS.md": "Prices are computed in `shop.py`.\n"})
    fake.push()
    return fake


def propose(forge, files, *, fork=False):
    """Gives the job's checkout, and what its context has of the pull request."""
    clone = forge.clone()
    clone.git("switch", "-q", "--detach")
    clone.commit(files)
    number = forge.propose(clone, fork)
    event = FORK if fork else pull_request()
    return clone, event | {"ref": f"refs/pull/{number}/merge", "token": forge.tokens[BOT]}


def test_actionlint_accepts_the_example_and_the_steps(project):
    shutil.copy(CHECKOUT / "action.yml", project.root)
    (project.root / ".github/workflows").mkdir(parents=True)
    (project.root / "a.yml").touch()

    def lint_in_project(text):
        return lint(text, "-stdin-filename", "a.yml", cwd=project.root)

    example = EXAMPLE.replace(actions.PLACEHOLDER, "./")
    assert lint_in_project(example).stdout == ""
    assert lint_in_project((CHECKOUT / ".github/workflows/prove.yml").read_text()).stdout == ""
    assert '"argumnts" is not defined' in lint_in_project(example.replace("ments", "mnts")).stdout

    # Of an action it reads only the metadata, so the steps are given as a reusable workflow's.
    steps = ACTION["runs"]["steps"]
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    text = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"it": job}})
    assert (lint(text).stdout, lint(text.replace("inputs.token", "inputs.t")).returncode) == ("", 1)
    assert [step["name"] for step in steps if "${{" in step["run"]] == []


def test_it_installs_wfm_and_proves_a_forks_change_with_no_token(forge, tmp_path):
    plant = f"open({str(tmp_path / 'planted')!r}, 'w')"
    clone, event = propose(forge, DISCOUNT | DISCOUNT_TEST, fork=True)
    clone.write({"venv.py": plant, ".git/info/exclude": "venv.py\n"})
    seen, programs = tmp_path / "seen", tmp_path / "wfm/bin"
    inputs = {"python": sys.executable, "arguments": "--budget=0.001"}
    done = run_action(clone, event, example_inputs("prove") | inputs, tmp_path, installs=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "test_many" in done.stdout
    assert (forge.pulls[1].notes, (tmp_path / "planted").exists()) == ([], False)

    # A stand-in shows what wfm's own process gets, since its tests could read that.
    (programs / "wfm").write_text(f'#!/bin/sh\nenv >{seen}; printf "%s\\n" "$@"\n')
    words = ["--verify=a $(touch ran) 'b'; `c` *", "--jobs=2"]
    leaks = dict.fromkeys(("GH_TOKEN", "GITHUB_TOKEN", "WFM_FORGE_TOKEN"), event["token"])
    inputs = {"arguments": "\n\n".join(words) + "\n"}
    done = run_action(clone, event, inputs, tmp_path, env=leaks)
    assert done.stdout.splitlines() == ["prove", "--base=refs/remotes/origin/main", *words]
    assert event["token"] not in seen.read_text()
    assert str(programs) not in seen.read_text()
    run_action(clone, event | pull_request(), {"command": "check"}, tmp_path)
    assert event["token"] not in seen.read_text()


def test_a_members_change_gets_a_comment_and_is_checked_for_drift(forge, tmp_path):
    clone, event = propose(forge, UNTESTED)
    assert run_action(clone, event, example_inputs("check"), tmp_path).returncode == 0
    done = run_action(clone, event, example_inputs("prove"), tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "refund" in forge.pulls[1].notes[0].body

    clone.git("mv", "shop.py", "store.py")
    clone.commit({CONFIG_PATH: "commands: ["})
    done = run_action(clone, event, example_inputs("check"), tmp_path)
    assert done.returncode == 1
    assert "AGENTS.md:1" in done.stdout
    assert CONFIG_PATH in done.stdout


@pytest.mark.parametrize(
    ("event", "inputs", "setting", "reason"),
    [
        ({"event_name": "pull_request_target"}, {}, "", "not run on pull_request_target"),
        ({"event_name": "workflow_run"}, {"command": "check"}, "", "not run on workflow_run"),
        (pull_request(), {"command": "implement"}, "", "not run on pull_request"),
        (FORK, {"command": "$(touch ran)"}, "", "must be prove, check or implement"),
        (FORK, {}, "http.https://github.com/.extraheader", "persist-credentials: false"),
        (FORK, {}, "core.sshCommand", "persist-credentials: false"),
        (FORK, {"python": "false"}, "", "Python 3.11 or newer"),
    ],
)
def test_an_unfit_job_is_refused_before_anything_is_installed(
    project, tmp_path, event, inputs, setting, reason
):
    if setting:
        project.git("config", setting, "a stand-in")
    done = run_action(project, event, inputs, tmp_path, installs=True)
    assert (done.returncode, reason in done.stdout) == (2, True), done.stdout
    assert not (tmp_path / "wfm").exists()
    assert not (project.root / "ran").exists()


def test_a_shallow_clone_is_refused(project, tmp_path):
    project.write({".git/shallow": f"{project.commit()}\n"})
    assert "fetch-depth: 0" in run_action(project, FORK, {}, tmp_path).stdout
