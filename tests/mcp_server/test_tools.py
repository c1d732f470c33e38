import json
import re

import pytest
from mcp import MCPError

import wfm
from wfm.mcp import calls

from helpers.projects import CHECKOUT, VERIFY, change
from helpers.proofs import HOLLOW, SHOP
from helpers.runs import QUICK, configure, define

FLOW = """
version: 1.0.0
kind: implementation
summary: Test.
phases:
  - id: plan
    output: {approach: text}
  - id: build
    gates:
      - passes: "{{ commands.test }}"
      - approval: true
"""


@pytest.fixture
def host(serve, project):
    project.commit({"src/a.py": "a = 1\n"})
    return serve(define(configure(project, test=QUICK), FLOW).root)


def test_the_interface_is_the_documented_one(host):
    tools = host.ask("list_tools").tools
    page = (CHECKOUT / "docs/reference/agents.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\| (reads|adds|runs commands) \|$", page, re.M)
    effects = {(True, False): "reads", (False, False): "adds", (False, True): "runs commands"}
    assert [(name, re.findall(r"`(\w+)`", taken), effect) for name, taken, effect in rows] == [
        (
            tool.name,
            list(tool.input_schema["properties"]),
            effects[tool.annotations.read_only_hint, tool.annotations.destructive_hint],
        )
        for tool in tools
    ]


@pytest.mark.parametrize(("client", "is_repeated"), [("claude-code", False), ("claude-ai", True)])
def test_a_briefing_leaves_out_what_the_host_has_loaded(serve, project, client, is_repeated):
    wfm.init(cwd=project.write({"CLAUDE.md": "# Rules\n\n- Never edit the ledger.\n"}).root)
    briefing = serve(project.root, name=client).call("briefing")["context"]
    assert ("Never edit the ledger" in briefing) == is_repeated


def test_memory_from_a_task_to_the_next_briefing(host, project):
    task = host.call("task_start", title="Expire tokens", plan=["Write the test"])
    assert task["next_step"] == "Write the test"
    note = host.call("remember", text='["Tökens"] live in Redis', context="One writer", title=None)
    assert '["Tökens"] live in Redis' in (project.root / note["path"]).read_text()
    again = host.call("remember", text="tökens live in redis.")
    assert (again["path"], again["duplicate"]) == (note["path"], True)
    assert host.call("task_done", summary="Done", next_steps=["Rotate keys"])["status"] == "done"
    assert "Rotate keys" in host.call("briefing")["context"]
    found = host.call("recall", query="Redis")
    assert found == json.loads(project.wfm("recall", "Redis", "--json").stdout)
    assert found["results"][0]["path"] == note["path"]


def test_a_run_advances_to_its_approval_and_no_further(host, project):
    assert "flow" in [listed["name"] for listed in host.call("workflows")["workflows"]]
    assert "Do plan." in host.call("start", workflow="flow", request="Do it")["prompt"]
    assert host.call("ask", question="Which way?")["waiting_for"] == "answer"
    wfm.answer("Left", cwd=project.root)
    assert "Left" in host.call("next")["prompt"]
    assert "Sideways" in host.call("submit", answer={"approach": "Sideways"})["prompt"]

    project.write({"src/a.py": "BAD\n"})
    refused = host.call("submit", answer="It passes")
    assert (refused["status"], refused["exit_code"], refused["prompt"]) == ("running", 1, None)
    assert "src/a.py:1:BAD" in refused["refusals"][0]["output"]

    wfm.checkpoint(cwd=project.root)
    assert host.call("resume")["status"] == "running"
    project.write({"src/a.py": "a = 2\n"})
    assert host.call("submit", answer="Fixed")["waiting_for"] == "approval"
    with pytest.raises(MCPError, match="only the user can") as unknown:
        host.call("approve")
    assert unknown.value.code == -32602
    assert [host.call(tool)["status"] for tool in ("submit", "next", "resume")] == ["waiting"] * 3

    before = project.snapshot()
    assert host.call("status") == json.loads(project.wfm("status", "--json").stdout)
    host.call("recall", query="Do it"), host.call("workflows")
    assert project.snapshot() == before


@pytest.mark.parametrize("answer", ["null", "[1,  2]", '{"a":  1}', "007"])
def test_text_that_looks_like_json_stays_text(host, monkeypatch, answer):
    monkeypatch.setattr(
        "wfm.mcp.tools.as_job", lambda _, caller, text, **__: wfm.Position(None, None, None, text)
    )
    assert host.call("submit", answer=answer)["phase"] == answer


def test_a_run_from_elsewhere_can_only_be_resumed_by_a_person(host, serve, project, tmp_path):
    host.call("start", workflow="flow", request="Do it")
    project.commit()
    project.git("clone", "-q", ".", str(tmp_path / "clone"))
    other = serve(tmp_path / "clone")
    assert other.call("resume")["commands"] == [QUICK]
    assert '"yes"' in other.error("resume", yes=True)["message"]
    assert '"autonomy"' in other.error("resume", autonomy="autonomous")["message"]
    assert "elsewhere" in other.error("next")["message"]


def test_errors_say_what_to_do_next(host, monkeypatch):
    assert host.error("start", workflow="flw", request="Do it")["hint"].startswith("did you mean")
    assert host.error("submit", anser="Lost?")["hint"] == 'did you mean "answer"?'
    assert "`findings`" in host.error("implement")["hint"]
    assert "limit" in host.error("recall", query="x", limit=0)["message"]
    monkeypatch.setattr(wfm, "status", lambda **_: 1 / 0)
    assert host.error("status")["message"].startswith("a bug in wfm: ZeroDivisionError")


def test_implement_runs_nothing_until_yes(serve, project, tmp_path):
    host = serve(configure(project.with_values(), test=VERIFY).root)
    own = f"touch {tmp_path}/ran"
    report = project.report([change(0, verify_command=own)])
    given = {"sources": [str(report)], "findings": [change(1, "BAD")]}
    waiting = host.call("implement", **given)
    assert (waiting["outcome"], waiting["branch"]) == ("waiting", None)
    assert own in [planned["command"] for planned in waiting["plan"]["commands"]]
    assert '+v0 = "ok"' in host.call("implement", dry_run=True, yes=True, **given)["patch"]
    assert not (tmp_path / "ran").exists()

    landed = host.call("implement", yes=True, branch="fixes", **given)
    assert landed.keys() == {*wfm.Report.model_fields, "counts", "evidence_counts"}
    assert [(f["id"], f["status"]) for f in landed["findings"]] == [
        ("F1", "failed"),
        ("F0", "resolved"),
    ]
    assert project.show("fixes", "src/m0.py").startswith(b'v0 = "ok"\nv1 = 1\n')


def test_a_fixer_waits_for_yes_and_is_guarded_like_a_shell_command(serve, project, tmp_path):
    host = serve(configure(project.with_values(), test=VERIFY).root)
    fixers = [f"sed -i 's/v0 = 0/v0 = 7/' src/m0.py; touch {tmp_path}/ran"]
    waiting = host.call("implement", fixers=fixers, dry_run=True)
    assert {"purpose": "fix", "command": fixers[0]} in waiting["plan"]["commands"]
    assert not (tmp_path / "ran").exists()
    assert host.call("implement", fixers=fixers, yes=True)["counts"] == {"resolved": 1}
    assert "Only a person" in host.error("implement", fixers=["wfm approve"], yes=True)["hint"]


def test_revert_takes_several_ids_and_commits_nothing_until_yes(serve, project):
    landed = project.with_values().implement([change(n) for n in range(3)])
    host = serve(project.root)
    assert "+v1 = 1" in host.call("revert", findings=["F0", "F1"])["patch"]
    assert project.git("rev-parse", landed.branch) == landed.commits[-1].id
    done = host.call("revert", findings=["F0", "F1"], yes=True)
    assert (done["verified"], done["findings"], done["taken_along"]) == (True, ["F0", "F1"], [])
    assert "no recorded run" in host.error("revert", findings=["F9"])["message"]


def test_implement_takes_the_uncommitted_work(serve, project):
    host = serve(configure(project.with_values(), test=VERIFY).root)
    project.commit()
    project.write({"src/bad.py": "x = BAD\n", "src/good.py": "x = 1\n"})
    landed = host.call("implement", uncommitted=True, include_untested=True, yes=True)
    assert {f["title"]: f["status"] for f in landed["findings"]} == {
        "add src/bad.py": "failed",
        "add src/good.py": "resolved",
    }
    assert "names no commit" in host.error("implement", from_branch="nope")["message"]


def test_prove_answers_with_the_summary_and_the_proof(serve, project):
    project.commit(SHOP)
    host, steps = serve(project.root), []
    assert "nothing has changed" in host.error("prove")["message"]
    project.write(HOLLOW)
    result = host.begin("prove", steps.append, require="pinned").result(60)
    proof, text = result.structured_content, result.content[0].text
    assert (bool(result.is_error), proof["proved"], proof["summary"]) == (False, False, text)
    assert proof.keys() == {*wfm.Proof.model_fields, "summary"} - {
        "passing",
        "crash_to_pass",
        "is_broken_on_base",
        "patches",
    }
    assert [remark["kind"] for remark in proof["hollow"]] == ["asserts_nothing"]
    assert "test_many  it asserts nothing" in text
    assert "preparing a scratch work tree" in steps


@pytest.mark.parametrize("name", ["verify", "setup", "copy", "cluster", "pr", "sarif"])
def test_prove_takes_no_command_and_publishes_nothing(host, name):
    assert "takes no argument" in host.error("prove", **{name: "x"})["message"]


def test_the_caller_writes_a_fix_that_is_only_described(serve, project):
    host = serve(configure(project.with_values(), test=VERIFY).root)
    prose = change(0, suggested_fix="Consider giving this a better value.", current_code=None)
    begun = host.call("implement", findings=[prose], agent="self", branch="fixes", yes=True)
    assert "a better value" in begun["prompt"]
    edit = {"file": "src/m0.py", "old": "v0 = 0", "new": "v0 = 7"}
    assert host.call("submit", answer={"edits": [edit]})["status"] == "completed"
    assert project.show("fixes", "src/m0.py").startswith(b"v0 = 7\n")


def test_a_long_report_is_cut_but_never_its_commands(serve, project):
    host = serve(project.with_values(200).root)
    many = [change(n, verify_command=f"true {n}") for n in range(200)]
    waiting = host.call("implement", findings=many)
    assert waiting["left_out"] == {"findings": 180, "plan.findings": 180}
    assert (sum(waiting["counts"].values()), len(waiting["plan"]["commands"])) == (200, 200)


def test_output_keeps_its_end_and_any_text_can_be_sent():
    sent = calls.success({"refusals": [{"output": "x" * 9000 + "1 failed"}], "path": "\udcff"})
    document = json.loads(sent.model_dump_json())["structured_content"]
    assert document["refusals"][0]["output"].endswith("x1 failed")
    assert document["left_out"] == {"refusals.output": 7008}


def test_only_the_banks_files_are_resources(host, project):
    project.write({".cline/notes/a b#ü.md": b"\xef\xbb\xbfSaved\r\n", ".cline/key.txt": "no"})
    project.write({"private.md": "no"})
    (project.root / ".cline/link.md").symlink_to(project.root / "private.md")
    (project.root / ".cline/up").symlink_to(project.root)
    [note] = host.ask("list_resources").resources
    assert host.ask("read_resource", note.uri).contents[0].text == "Saved\n"
    outside = ["private.md", ".cline/../private.md", ".cline/%2e%2e/private.md", ".cline/link.md"]
    outside += [".cline/up/private.md", ".cline/key.txt", f"{project.root}/private.md"]
    for uri in [*(f"wfm://memory/{p}" for p in outside), (project.root / "private.md").as_uri()]:
        with pytest.raises(MCPError, match="not a memory bank file"):
            host.ask("read_resource", uri)


def test_a_plan_is_shown_before_it_begins(host, project):
    request = "Audit the memory use and the data models"
    stages = [["memory_audit", "data_model_maintenance"]]
    assert host.call("route", request=request)["stages"] == stages
    shown = host.call("run", request=request)
    assert (shown["run"], shown["status"], shown["plan"]["stages"]) == (None, "waiting", stages)
    assert host.call("run", request=request, yes=True)["open_phases"] == ["survey", "inventory"]
    host.call("submit", phase="survey", answer={"hot_paths": []})
    assert host.call("submit", answer={"types": []})["status"] == "completed"
