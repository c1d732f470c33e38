"""Every command's exit code, JSON and plain output. `pytest --snapshot-update` rewrites them.

A change to a `[plain]` file is one of wording. A change to a `[json]` file can break a program.
"""

import json
import re
from pathlib import Path

import pytest
from cli.transcript import Transcript
from forges.fake_github import FakeGitHub
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

import wfm

from helpers.delivery import Delivery
from helpers.projects import CHECKOUT, change
from helpers.proofs import BROKEN, HOLLOW, SHOP

WITHOUT_SNAPSHOT = {
    "mcp": "it is a server, which tests/mcp_server/ talks to",
    "completion": "click writes the script, and test_completion.py runs it",
}
SETTINGS = "commands:\n  test: '! grep -rn BAD src'\n"
REPAIR = """\
---
name: repair
version: 1.0.0
summary: Repair one thing.
examples: [repair the greeting]
phases:
  - id: look
    output: {cause: text}
  - id: edit
    gates:
      - passes: "{{ commands.test }}"
      - approval: true
---
## look
Find the cause: {{ request }}

## edit
Make the tests pass.
"""
SMALL = """\
---
name: NAME
version: 1.0.0
summary: Do NAME.
phases: [id: work]
---
## work
Do this: {{ request }}
"""
AGENT = """\
cat >/dev/null
case $WFM_PHASE in
look) echo '{"cause": "A typo"}' ;;
edit) echo hello > src/a.txt; echo Edited ;;
*) exit 1 ;;
esac
"""


class TextFile(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture
def recorded(snapshot):
    return snapshot.use_extension(TextFile)


@pytest.fixture(params=["json", "plain"])
def form(request, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")  # Or the length of a path decides where a line wraps.
    return request.param


@pytest.fixture
def cli(project, form):
    return Transcript(project, form)


@pytest.fixture
def workflows(project):
    small = {f"specs/meta/{n}_workflow.md": SMALL.replace("NAME", n) for n in ("tidy", "sweep")}
    files = {"specs/meta/wfm.yaml": SETTINGS, "specs/meta/repair_workflow.md": REPAIR}
    project.commit({"src/a.txt": "helo\n", **files, **small})


def test_memory(project, cli, recorded):
    project.commit({"src/pay.py": "retries = 0\n"})
    cli("init --test true")
    cli("focus Payments --next 'Pick the delays'")
    cli("task start 'Retry payments' --goal 'Lose none' --step 'Add retries'")
    cli("task resume")
    cli("remember 'Retries are set in `src/pay.py`'")
    cli("error 'TimeoutError: the bank did not answer' --resolved 'Waited longer'")
    cli("error 'TimeoutError: the bank did not answer'")
    cli("recall retries --limit 1")
    cli("task done 'Added retries' --next 'Add backoff'")
    cli("session end 'Payments retry'")
    cli("steps")
    cli("save")
    cli("session start")
    (project.root / ".cline/core/techContext.md").unlink()
    cli("memory verify")
    cli("memory restore .cline/core/techContext.md")
    project.write({".cline/core/techContext.md": "# Tech\n\nPython.\n"})
    cli("memory seal")
    cli("memory verify")
    cli("memory tidy")
    assert cli.text() == recorded


def test_implement(project, cli, recorded):
    project.with_values().report([change(0), change(1, "BAD"), change(2, confidence="LOW")])
    implement = "implement ../report.json --verify 'sh check.sh' --jobs 1"
    cli(f"{implement} --dry-run")
    cli(implement)
    cli(f"{implement} --yes --branch fixes")
    project.git("merge", "-q", "fixes")
    cli("revert F9 --yes")
    cli("revert F0 --yes --branch undone")
    assert cli.text() == recorded


def test_prove(project, cli, recorded):
    project.commit(SHOP)
    cli("prove")
    project.write(HOLLOW)
    cli("prove")
    cli("prove --require pinned --pr")
    project.write({"test_shop.py": SHOP["test_shop.py"], **BROKEN})
    cli("prove")
    # The order of the search is no part of the interface.
    assert re.sub(r"(?m)^\[stderr\] wfm: run \d.*\n", "", cli.text()) == recorded


@pytest.mark.usefixtures("workflows")
def test_decisions(project, cli, recorded):
    cli("start repair 'The greeting'")
    cli("ask 'Which greeting?'")
    cli("answer 'The first'")
    cli("submit '{}'")
    cli("""submit '{"cause": "A typo"}'""")
    project.write({"src/a.txt": "BAD\n"})
    cli("submit Edited")
    cli("checkpoint")
    cli("resume")
    cli("modify 'Keep it short'")
    project.write({"src/a.txt": "hello\n"})
    cli("submit Edited")
    cli("status")
    cli("reject --why 'Add a comma'")
    cli("next")
    project.write({"src/a.txt": "hello,\n"})
    cli("submit Edited")
    cli("approve")
    cli("start repair 'The farewell'")
    cli("skip --why Known")
    cli("retry --phase look")
    cli("switch tidy")
    cli("abort --why Enough")
    cli("history")
    assert cli.text() == recorded


@pytest.mark.usefixtures("workflows")
def test_run(project, cli, recorded):
    project.commit({"agent.sh": AGENT})
    cli("run 'The greeting' --workflow repair --agent 'cmd:sh agent.sh' --yes")
    cli("approve")
    assert cli.text() == recorded


@pytest.mark.usefixtures("workflows")
def test_learning(project, cli, recorded):
    cli("route 'repair the greeting'")
    cli("route 'polish the brass' --correct tidy")
    for workflow in ("tidy", "sweep"):
        for _ in range(3):
            cli(f"start {workflow} It", is_shown=False)
            cli("ask 'Are tests included?'", is_shown=False)
            cli("answer No", is_shown=False)
            cli("submit Done", is_shown=False)
    cli("patterns")
    pattern = json.loads(project.wfm("patterns", "--json").stdout)["patterns"][0]["id"]
    cli(f"patterns dismiss {pattern} --why Noise")
    cli(f"patterns confirm {pattern}")
    cli(f"explain {pattern}")
    cli("learn")
    cli("proposals")
    first, second = sorted(proposal.id for proposal in wfm.proposals(cwd=project.root).proposals)
    cli(f"proposals show {first}")
    advice = "<advice>Leave the tests out of it.</advice>"
    cli(f"proposals reword {first} --agent 'cmd:echo \"{advice}\"'")
    cli(f"proposals defer {first}")
    cli(f"proposals approve {first}")
    project.commit()
    cli(f"proposals open {second}")
    cli("proposals sync")
    cli(f"proposals reject {second} --why Needless")
    project.commit()
    cli("dashboard --out ../board.html")
    cli("prune --older-than 0 --dry-run")
    assert cli.text() == recorded


@pytest.mark.usefixtures("workflows")
def test_upkeep(project, cli, recorded):
    wfm.init(cwd=project.root)
    project.commit()
    cli("hooks install")
    cli("connect cursor")
    cli("doctor")
    call = {"tool_name": "Bash", "tool_input": {"command": "wfm approve"}}
    event = {"hook_event_name": "PreToolUse", "cwd": str(project.root), **call}
    cli("hook claude", json.dumps(event))
    cli("connect cursor --undo")
    cli("hooks uninstall")
    cli("check repair")
    cli("explain repair")
    cli("explain gates")
    cli("explain actions")
    project.write(
        {"review.md": "# Review\n\n## Phase 1: Read\nRead.\n\n## Phase 2: Report\nSay.\n"}
    )
    cli("workflows import review.md --name reading")
    cli("workflows")
    project.write({"specs/meta/tidy_workflow.md": "---\nname: tidy\nphases: 3\n---\n"})
    cli("check tidy")
    cli("prune")
    assert cli.text() == recorded


def test_comments(form, tmp_path, monkeypatch, recorded):
    with FakeGitHub(tmp_path, monkeypatch) as github:
        shop, cli = Delivery(github), Transcript(github.project, form)
        shop.issue()
        shop.say(1, "/wfm status")
        cli("comments --dry-run")
        cli("comments")
    assert cli.text() == recorded


def test_usage_errors(project, cli, recorded):
    project.commit()
    cli("--version")
    cli("aprove")
    cli("status --nonsense")
    cli("start")
    cli("start tddd It")
    cli("status")
    cli("approve")
    cli("history --limit many")
    cli("implement missing.json")
    cli("recall tea")
    cli("run It --workflow documentation --agent clod")
    assert cli.text() == recorded


@pytest.mark.parametrize("suffix", ["[json].txt", "[plain].txt"])
def test_every_command_has_a_snapshot(suffix):
    """test_reference.py holds the manual's list to the commands that exist."""
    manual = (CHECKOUT / "docs/reference/commands.md").read_text()
    commands = set(re.findall(r"(?m)^#+ `?wfm ([a-z ]+)`?$", manual))
    files = Path(__file__).with_name("__snapshots__").glob("test_snapshots/*")
    text = "".join(file.read_text() for file in files if file.name.endswith(suffix))
    missing = {name for name in commands if not re.search(rf"(?m)^\$ wfm {name}\b", text)}
    assert missing == WITHOUT_SNAPSHOT.keys()
