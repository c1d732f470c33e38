"""GitHub Actions as the tests have them: actionlint, and a runner for the steps of action.yml."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml
from integration.gitea import ACTIONLINT

from helpers.projects import CHECKOUT, PINNED_ENV, require

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
PLACEHOLDER = "OWNER/wfm@COMMIT"
PAGE = (CHECKOUT / "docs/reference/forges.md").read_text()
EXAMPLE = re.search(r"```yaml\n(on:\n.*?)```", PAGE, re.S)[1]
REPOSITORY = "team/shop"


def lint(text, *arguments, cwd=None):
    require(str(ACTIONLINT))
    path = f"{ACTIONLINT.parent}{os.pathsep}{os.environ['PATH']}"  # For shellcheck.
    options = {"input": text, "capture_output": True, "text": True, "env": {"PATH": path}}
    return subprocess.run([ACTIONLINT, *arguments, "-"], cwd=cwd, **options)


def example_inputs(command):
    steps = (step for job in yaml.safe_load(EXAMPLE)["jobs"].values() for step in job["steps"])
    return next(step["with"] for step in steps if step["with"].get("command") == command)


def pull_request(source=REPOSITORY):
    """The `github` context of a pull request into main."""
    head = {"event.pull_request.head.repo.full_name": source}
    return {"event_name": "pull_request", "base_ref": "main", **head}


def run_action(clone, github, inputs, temp, *, installs=False, env=None):
    """Run the steps until one fails. Gives the last. Unless it `installs`, wfm is .venv's."""
    context = {f"github.{key}": value for key, value in github.items()}
    context["github.repository"] = REPOSITORY
    for name, declared in ACTION["inputs"].items():
        context[f"inputs.{name}"] = inputs.get(name, _evaluate(declared["default"], context))
    runner = {key: value for key, value in os.environ.items() if key != "WFM_FORGE_TOKEN"}
    runner |= {"GITHUB_ACTION_PATH": str(CHECKOUT), "RUNNER_TEMP": str(temp)}
    runner |= {"GITHUB_EVENT_NAME": github["event_name"], "GITHUB_REF": github.get("ref", "")}
    for step in ACTION["runs"]["steps"]:
        is_install = step["name"] == "Install wfm"
        if is_install and not installs:
            if not (temp / "wfm").exists():
                (temp / "wfm").symlink_to(Path(sys.prefix))
            continue
        own = {name: _evaluate(value, context) for name, value in step["env"].items()}
        # The installer needs this machine's settings for the package index, and its cache.
        whole = runner | (PINNED_ENV if is_install else {}) | (env or {}) | own
        shell = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c")
        if (done := clone.run(*shell, step["run"], env=whole, text=True)).returncode:
            break
    return done


def _evaluate(text, context):
    """The operators that the action uses work as Python's do. What is not there is empty."""
    if not (found := re.fullmatch(r"\$\{\{ (.*) \}\}", text)):
        return text
    code = re.sub(r"\b(?:github|inputs)\.[\w.]+", r"context.get('\g<0>', '')", found[1])
    code = code.replace("&&", "and").replace("||", "or")
    value = eval(code, {"context": context, "format": str.format})
    return str(value).lower() if isinstance(value, bool) else value
