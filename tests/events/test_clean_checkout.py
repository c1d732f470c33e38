"""No hook and no read-only command changes a tracked file, and summaries do not conflict."""

import os
from pathlib import Path

import pytest

import wfm
from wfm.agents import AGENTS
from wfm.events import git_hooks
from wfm.learning.learn import learn
from wfm.memory.bank import Bank

from helpers.runs import RunDriver, configure, define

BRIEF, CONTEXT = ".cline/core/projectbrief.md", ".cline/core/activeContext.md"
FAILURE = "Exit code 1\nFAILED t.py::t - AssertionError: assert 1 == 2"
READ_ONLY = """
    recall tea, status, history, workflows, explain feature, route refactor, check, doctor,
    memory verify, memory tidy --older-than 0, steps, patterns, proposals,
    dashboard --out ../page.html
"""


def finish_task(project, name):
    wfm.task_start(name, cwd=project.root)
    project.write({f"{name}.py": "x = 1\n"}).git("add", f"{name}.py")
    project.git("commit", "-qm", name)
    wfm.task_done("It works.", next_steps=f"Follow {name} up", cwd=project.root)


def merge_a_branch(project, name="merged"):
    """This leaves the summaries out of date."""
    project.git("switch", "-qc", name)
    finish_task(project, name)
    wfm.save(cwd=project.root)
    project.git("switch", "-q", "main")
    project.git("merge", "-q", name)


def unlogged_work(project):
    wfm.session_start(cwd=project.root)
    project.commit({"unlogged.py": "x = 1\n"})


def carried_summaries(project):
    finish_task(project, "carried")
    project.git("switch", "-qc", "topic")


def conflict_in_a_block(project):
    wfm.seal_memory(cwd=project.root)
    text = (project.root / CONTEXT).read_text()
    project.commit({CONTEXT: text.replace("Recent", "<<<<<<< a\n=======\n>>>>>>> b\nRecent")})


def saved_run_that_waits(project):
    RunDriver(define(configure(project), "phases: [{id: a, gates: [{approval: true}]}]")).do("a")
    learn(cwd=project.root)
    project.commit()


def killed_command(project):
    unlogged_work(project)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wfm.memory.task_log.close", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            wfm.session_end(cwd=project.root)
    assert any("work" in path for path in Bank.open(project.root).folder("task-logs"))
    project.commit()


STATES = {
    "unlogged work": unlogged_work,
    "an edit": lambda project: project.write({BRIEF: "Edited.\n"}),
    "an emptied file": lambda project: project.write({BRIEF: ""}),
    "a deleted file": lambda project: (project.root / BRIEF).unlink(),
    "a conflict": conflict_in_a_block,
    "carried summaries": carried_summaries,
    "a waiting run": saved_run_that_waits,
    "a killed command": killed_command,
}


def tracked(project):
    files = (project.root / path for path in project.git("ls-files").splitlines())
    return project.git("ls-files", "--stage"), {f: f.exists() and f.read_bytes() for f in files}


def payload(agent, name, root):
    """One event, with the keys of every agent: a failed command, and an approval as the prompt."""
    command, prompt = {"command": "pytest"}, "/workflow approve"
    if agent == "cline":
        call = {"toolName": "execute_command", "parameters": command, "result": FAILURE}
        own = {"postToolUse": call, "userPromptSubmit": {"prompt": prompt}}
        return {"hookName": name, "taskId": "one", "workspaceRoots": [root], **own}
    tool = {"cursor": "Shell", "gemini": "run_shell_command"}.get(agent, "Bash")
    outputs = dict.fromkeys(("error", "error_message", "tool_response"), FAILURE)
    call = {"tool_name": tool, "tool_input": command, **outputs}
    return {"hook_event_name": name, "session_id": "one", "cwd": root, "prompt": prompt, **call}


@pytest.mark.parametrize("prepare", STATES.values(), ids=STATES)
@pytest.mark.usefixtures("shared_training")
def test_no_hook_and_no_read_only_command_changes_a_tracked_file(
    bank, client, monkeypatch, prepare
):
    monkeypatch.chdir(bank.root)
    merge_a_branch(bank)
    prepare(bank)
    before = tracked(bank)
    for agent in AGENTS.values():
        for subscription in agent.subscriptions:
            client.raw(agent.name, payload(agent.name, subscription.event, str(bank.root)))
            assert tracked(bank) == before, (agent.name, subscription.event)
    assert list(Path(".cline/errors").iterdir())
    message = os.fspath(bank.report(b"Work\n", "message"))
    arguments = {"prepare-commit-msg": (message, "message"), "commit-msg": (message,)}
    for event, handler in git_hooks.HANDLERS.items():
        handler(*arguments.get(event, ()))
        assert tracked(bank) == before, event
    for command in READ_ONLY.split(","):
        assert bank.wfm(*command.split()).returncode in (0, 1, 3), command
        assert tracked(bank) == before, command


def test_a_hook_names_the_command_that_repairs(bank, client):
    bank.write({BRIEF: ""})
    context = client.context("SessionStart")
    assert (f"{BRIEF} is empty" in context, "Run `wfm session start`" in context) == (True, True)
    assert wfm.session_start(cwd=bank.root).repairs[0].startswith(f"Restored {BRIEF}")


def test_a_start_that_only_logs_the_last_session_changes_no_tracked_file(bank):
    unlogged_work(bank)
    assert "was not ended" in wfm.session_start(cwd=bank.root).repairs[0]
    assert bank.git("diff", "--name-only") == ""


@pytest.mark.parametrize("how", ["--rebase", "--ff-only"])
def test_a_pull_works_after_a_failed_command_and_a_note(bank, client, how):
    ours = bank.clone()
    merge_a_branch(bank)
    ours.git("pull", "-q")
    assert "Recorded in" in client.ran("pytest", FAILURE, cwd=str(ours.root))
    wfm.remember("Tea is hot", cwd=ours.root)
    finish_task(bank, "theirs")
    wfm.save(cwd=bank.root)
    ours.git("pull", "-q", how)
    assert (ours.git("diff", "--name-only"), wfm.verify_memory(cwd=ours.root).problems) == ("", [])


@pytest.mark.parametrize("has_remote", [False, True])
def test_branches_made_with_commit_a_merge_with_no_driver(bank, has_remote):
    ours = bank.clone() if has_remote else bank
    for name in ("left", "right"):
        finish_task(ours, name)
        ours.git("switch", "-qc", name)
        ours.git("commit", "-qam", "All", "--allow-empty")
        ours.git("switch", "-q", "main")
    finish_task(bank, "meanwhile")
    wfm.save(cwd=bank.root)
    for name in ("left", "right"):
        bank.git("pull", "-q", "--no-rebase", "--no-edit", str(ours.root), name)
    finish_task(bank, "later")
    wfm.save(cwd=bank.root)
    assert "later" in (bank.root / ".cline/core/progress.md").read_text()


def test_the_summaries_stop_waiting_for_a_branch_that_was_squashed(bank):
    carried_summaries(bank)
    bank.git("commit", "-qam", "All")
    bank.git("switch", "-q", "main")
    bank.git("merge", "--squash", "topic")
    bank.commit()
    finish_task(bank, "later")
    assert "later" in (bank.root / ".cline/core/progress.md").read_text()


def test_with_a_remote_a_save_commits_fresh_summaries_or_leaves_none(bank):
    ours = bank.clone()
    finish_task(ours, "cart")
    ours.hook("pre-commit", "exit 1")
    with pytest.raises(wfm.WfmError, match="did not make the commit"):
        wfm.save(cwd=ours.root)
    assert (ours.git("diff", "HEAD"), wfm.verify_memory(cwd=ours.root).problems) == ("", [])
    ours.hook("pre-commit", "exit 0")
    wfm.save(cwd=ours.root)
    assert b"cart" in ours.show("HEAD", ".cline/core/progress.md")
    assert ours.git("status", "--porcelain") == ""
