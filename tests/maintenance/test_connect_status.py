import json
import shutil

import wfm
from wfm.agents import settings


def test_doctor_names_what_is_broken_and_connecting_repairs_it(repo):
    agents = ("claude", "codex", "gemini", "cline", "cursor")
    repo.connect(*agents)
    (repo.root / ".mcp.json").unlink()
    repo.edit(".codex/hooks.json", '"timeout": 3\n', '"timeout": 1\n')
    repo.edit(".gemini/settings.json", "{", "{,")
    (repo.root / ".clinerules/hooks/PreToolUse").chmod(0o644)

    done = repo.wfm("doctor", "--json")

    assert done.returncode == 1
    found = {one["agent"]: " ".join(one["problems"]) for one in json.loads(done.stdout)["agents"]}
    assert found["claude"] == ".mcp.json: MCP server missing; run `wfm connect claude`"
    assert found["codex"].startswith(".codex/hooks.json: hooks out of date")
    assert found["gemini"].startswith(".gemini/settings.json:1: not valid JSON")
    assert "not executable" in found["cline"]
    assert found["cursor"] == ""
    repo.edit(".gemini/settings.json", "{,", "{")
    repo.connect(*agents)
    done = repo.wfm("doctor")
    assert (done.returncode, done.stdout.count("connected")) == (0, 5)


def test_hooks_that_are_switched_off_are_reported_and_left_off(repo):
    repo.write({".claude/settings.json": '{\n  "disableAllHooks": true\n}'})
    off = ".claude/settings.json:2: disableAllHooks turns all hooks off"
    assert off in repo.connect("claude").warnings
    assert repo.agents()["claude"].problems == [off]


def test_it_warns_of_a_missing_bank_and_of_wfm_off_the_path(repo, tmp_path, monkeypatch):
    assert "`wfm init`" in repo.connect("claude").warnings[0]
    wfm.init(cwd=repo.root)
    assert repo.connect("claude").warnings == []
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "not on PATH" in repo.connect("claude").warnings[0]
    assert "not on PATH" in repo.agents()["claude"].problems[0]


def test_an_older_wording_of_the_skill_is_a_note_and_not_a_problem(repo):
    skill = ".claude/skills/wfm/SKILL.md"
    repo.connect("claude")
    repo.write({skill: settings.GeneratedFile(skill, role="skill", content="Older\n").add_to(None)})
    status = repo.agents()["claude"]
    assert status.problems == []
    assert status.notes == [f"{skill}: skill out of date; run `wfm connect claude`"]
