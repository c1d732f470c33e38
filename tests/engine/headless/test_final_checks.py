"""A run completes only on what its branch holds, and after the team's hooks have seen that."""

import json
from pathlib import Path

import pytest

import wfm
from wfm.paths import CONFIG_PATH

from helpers.headless_runs import agent, prompts_sent, run_headless, run_json
from helpers.projects import require
from helpers.runs import define

NO_BAD = "! git diff --cached | grep '^+BAD'"
TWO = "phases: [id: a, id: b]"


def gated(command, *more):
    return json.dumps({"phases": [{"id": "a", "gates": [{"passes": command}, *more]}]})[1:-1]


def if_told(words, phase, then, otherwise="true"):
    return f'if grep -q "{words}" "$OUT/{phase}.prompts"; then {then}; else {otherwise}; fi'


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_is_hidden_from_git_is_committed(project, mark):
    define(project.write({"f": "old\n"}), gated("grep new f"))
    now = run_headless(project, {"a": f"git update-index {mark} f; echo new > f"})
    assert (now.status, project.show(now.branch, "f")) == ("completed", b"new\n")


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_a_hidden_edit_that_keeps_the_size_and_the_second_is_committed(project, mark):
    """git notices such an edit by its content, but not once it has rewritten a marked entry."""
    define(project.write({"f": "old\n"}), gated("grep new f"))
    same_second = "touch -t 202001010000 f"
    edit = (
        f"git config core.trustctime false; {same_second}; git update-index --refresh; "
        f"git update-index {mark} f; echo new > f; {same_second}"
    )
    now = run_headless(project, {"a": edit})
    assert (now.status, project.show(now.branch, "f")) == ("completed", b"new\n")


@pytest.mark.parametrize("then", ["true", "git add in; git commit -qm in"])
def test_a_nested_repository_is_refused(project, then):
    nest = f"git init -q in; touch in/f; git -C in add f; git -C in commit -qm f; {then}"
    flatten = "git rm -q --cached in; rm -rf in/.git; git commit -qm out; true"
    define(project, gated("cat in/f"))
    now = run_headless(project, {"a": if_told("repository of its own", "a", flatten, nest)})
    assert (now.status, project.show(now.branch, "in/f")) == ("completed", b"")


def test_a_file_that_a_gate_wrote_and_needs_becomes_part_of_the_work(project):
    define(project, gated("test -f golden || { echo 1 > golden; exit 1; }"))
    now = run_headless(project, {"a": "true"})
    assert (now.status, project.show(now.branch, "golden")) == ("completed", b"1\n")
    assert "a check made golden" in prompts_sent(project, "a")


def test_an_agents_text_in_a_gates_file_is_committed_and_other_output_is_not(project):
    define(project, gated("touch notes; echo $$ > report; test -f work"))
    now = run_headless(project, {"a": "[ ! -f notes ] || { echo mine > notes; touch work; }"})
    assert (now.status, project.show(now.branch, "notes")) == ("completed", b"mine\n")
    assert "report" not in project.git("ls-tree", "--name-only", now.branch)


def test_an_ignored_file_from_between_turns_cannot_make_a_run_complete(project):
    define(project.write({".gitignore": "local\n"}), gated("cat local"))
    now = run_headless(project, {"a": "exit 1"})
    Path(now.work_tree, "local").touch()
    script = if_told("git ignores local", "a", ": > .gitignore; echo ours > local")
    now = wfm.resume(agent=agent(project, a=script), cwd=project.root)
    assert (now.status, project.show(now.branch, "local")) == ("completed", b"ours\n")


def test_an_edit_to_what_the_setup_made_cannot_make_a_gate_pass(project):
    settings = {"commands": {"setup": "mkdir -p gen; echo old > gen/f.py"}}
    project.write({".gitignore": "gen/\n", CONFIG_PATH: json.dumps(settings)})
    define(project, "phases: [{id: a, attempts: 1, gates: [passes: grep new gen/f.py]}]")
    assert run_headless(project, {"a": "echo new > gen/f.py"}).status == "failed"


def test_what_a_phases_command_built_serves_later_gates(project):
    flow = "phases: [{id: build, run: touch built}, {id: a, gates: [passes: cat built]}]"
    now = run_headless(define(project.write({".gitignore": "built\n"}), flow), {"a": "touch work"})
    assert now.status == "completed"


def test_only_what_a_phases_command_built_stays_for_the_last_check(project):
    build = "{id: build, run: 'mkdir out; touch out/built'}"
    flow = f"phases: [{build}, {{id: a, gates: [passes: cat out/built out/data]}}]"
    script = if_told("git ignores out/data,", "a", "exit 1", "touch work out/data")
    now = run_headless(define(project.write({".gitignore": "out/\n"}), flow), {"a": script})
    assert (now.status, Path(now.work_tree, "out/built").exists()) == ("paused", True)


def plain(project):
    project.hook("pre-commit", NO_BAD)


def lefthook(project):
    require("lefthook")
    command = {"run": "sh -c '! grep BAD \"$@\"' - {staged_files}"}
    project.commit({"lefthook.yml": json.dumps({"pre-commit": {"commands": {"own": command}}})})
    project.run("lefthook", "install", check=True)


def pre_commit(project):
    hook = {"id": "own", "name": "own", "language": "pygrep", "entry": "^BAD"}
    project.commit(
        {".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})}
    )
    project.run("pre-commit", "install", check=True)


@pytest.mark.parametrize("install", [plain, lefthook, pre_commit])
def test_a_hook_sees_the_whole_change_and_the_agent_gets_its_rejection(project, install):
    install(define(project, TWO))
    now = run_headless(project, {"a": "echo BAD > f", "b": if_told("BAD", "b", "echo ok > f")})
    assert (now.status, project.show(now.branch, "f")) == ("completed", b"ok\n")


def test_an_agent_that_ignores_the_hook_fails_and_its_output_is_in_no_commit(project, monkeypatch):
    monkeypatch.setattr("wfm.engine.gates.verify.MAX_RECHECK_FAILURES", 2)
    define(project, "phases: [id: a]").hook("pre-commit", f"echo hook-$((6*7)); echo; {NO_BAD}")
    project.hook("commit-msg", "exit 1")
    now = run_headless(project, {"a": "echo BAD > f"})
    assert (now.status, "hook-42" in prompts_sent(project, "a")) == ("failed", True)
    assert "hook-42" not in project.git("log", "-p", now.branch)


def test_gates_are_judged_on_what_a_hook_rewrote_before_a_person_approves(project):
    define(project, gated(f"cat f >> {project.root.parent}/seen", {"approval": True}))
    project.hook("pre-commit", "! grep -q ugly f || { echo neat > f; exit 1; }")
    now = run_headless(project, {"a": "echo ugly > f"})
    assert (now.status, project.show(now.branch, "f")) == ("waiting", b"neat\n")
    assert (project.root.parent / "seen").read_text().split() == ["ugly", "neat"]
    assert run_json(project, "approve")[1]["status"] == "completed"


def test_a_hook_may_format_a_frozen_test(project):
    flow = "phases: [{id: a, gates: [fails: '! test -f tests/t || test -f f']}, id: b]"
    define(project, flow).hook("pre-commit", "echo neat > tests/t; git add tests/t")
    now = run_headless(project, {"a": "mkdir tests; echo ugly > tests/t", "b": "touch f"})
    assert (now.status, project.show(now.branch, "tests/t")) == ("completed", b"neat\n")


@pytest.mark.parametrize("name", ["pre-commit", "commit-msg"])
def test_a_hook_that_rejects_everything_is_disclosed_and_reported(project, name):
    define(project, TWO).hook(name, "exit 1")
    shown = []
    now = run_headless(
        project, {"a": "touch f"}, confirm=lambda commands: shown.extend(commands) or True
    )
    assert now.status == "completed"
    assert any(f"{name} hook rejects" in notice for notice in now.notices)
    assert any(str(project.root / ".git/hooks" / name) in line for line in shown)


def test_a_hook_that_needs_a_staged_file_is_not_taken_to_reject_the_base(project):
    define(project, TWO).hook("pre-commit", f"git diff --cached | grep -q . && {NO_BAD}")
    now = run_headless(project, {"a": "echo BAD > f", "b": if_told("BAD", "b", "echo ok > f")})
    assert project.show(now.branch, "f") == b"ok\n"


def test_nothing_is_released_before_the_hook_accepts_it(project):
    out = project.root.parent / "released"
    flow = f"phases: [id: a, {{id: ship, release: true, run: cp f {out}}}]"
    define(project, flow).hook("pre-commit", NO_BAD)
    scripts = {"a": "echo BAD > f", "ship": "echo ok > f"}
    assert run_headless(project, scripts, autonomy="autonomous").status == "completed"
    assert out.read_text() == "ok\n"


@pytest.mark.parametrize("then", ["true", "git add f; git commit -nqm mine"])
def test_no_commit_keeps_what_the_hook_rejected(project, then):
    define(project, TWO).hook("pre-commit", NO_BAD)
    now = run_headless(
        project, {"a": f"echo BAD > f; {then}", "b": if_told("BAD", "b", "echo ok > f")}
    )
    assert (now.status, project.show(now.branch, "f")) == ("completed", b"ok\n")
    assert project.git("rev-parse", f"{now.branch}^") == project.git("rev-parse", "main")
    assert "BAD" not in project.git("log", "--all", "-p", "--", "f")


def test_a_persons_commit_outlasts_the_squash_without_what_was_rejected(project):
    define(project, "phases: [{id: a, gates: [approval: true]}, id: b]").hook("pre-commit", NO_BAD)
    now = run_headless(project, {"a": "echo BAD > f", "b": if_told("BAD", "b", "sed -i /BAD/d f")})
    project.git("switch", "-q", now.branch)
    project.write({"f": "BAD\nmore\n", "theirs": "1"}).git("add", "f", "theirs")
    project.git("commit", "-qm", f"Mine\n\nWfm-Run: {now.run}", "--author", "P <p@p>")
    project.git("switch", "-q", "main")
    assert run_json(project, "approve")[1]["status"] == "completed"
    theirs = project.git("log", "--format=%an %s", "--name-only", f"main..{now.branch}^")
    assert theirs.split() == ["P", "Mine", "f", "theirs"]
    assert project.show(now.branch, "f") == project.show(f"{now.branch}^", "f") == b"more\n"
