from pathlib import Path

import pytest

import wfm

ALL_REWARDS = "elegant,parallel,idiomatic,minimal,edge-cases,portable"


def test_a_task_opens_with_its_plan_and_related_memories(banked):
    note = wfm.remember("Session tokens expire after an hour.")
    task = wfm.task_start(
        "Refresh tokens", goal="No logouts", criteria="Tests pass", plan=["Test", "Code"]
    )
    assert [memory.path for memory in task.related] == [note.path]
    log = Path(task.path).read_text()
    assert log.startswith("# Task Log: Refresh tokens\n\n## Task Information\n- **Date**: 20")
    assert all(text in log for text in ("- **Goal**: No logouts", "- [ ] Tests pass", "- [ ] Code"))
    Path(task.path).write_text(log.replace("[ ] Test\n", "[x] Test\n"))
    assert "Refresh tokens\nNext step: Code" in wfm.session_start().context


def test_files_and_commits_come_from_git_and_the_authors_words_stay(banked):
    banked.write({"already-edited.txt": "not this task's"})
    task = wfm.task_start("Refresh tokens")
    log = Path(task.path)
    claimed = (
        log.read_text()
        .replace("Modified**:", "Modified**: all")
        .replace("Challenges**:", "Challenges**: Skew.")
    )
    log.write_bytes(claimed.replace("\n", "\r\n").encode() + b"\r\nCaf\xe9\r\n")
    banked.write({"src/token.py": "x\n"}).git("add", "src")
    banked.git("commit", "-m", "Add tokens")
    banked.write({"docs/é b.md": "new"})
    done = wfm.task_done("Added a refresh", next_steps="Rotate keys", challenges="Caches.")
    assert (done.files, done.commits) == (
        ["docs/é b.md", "src/token.py"],
        [banked.git("rev-parse", "HEAD")],
    )
    text = log.read_bytes()
    assert "Modified**: `docs/é b.md`, `src/token.py`\r\n".encode() in text
    assert all(kept in text for kept in (b"Skew. Caches.\r\n", b"Caf\xe9\r\n", b"Add tokens"))
    [plan] = Path(".cline/plans").iterdir()
    assert "- [x] Refresh tokens\n- [ ] Rotate keys" in plan.read_text()
    assert "- Rotate keys" in Path(".cline/core/activeContext.md").read_text()
    assert wfm.verify_memory().problems == []


@pytest.mark.parametrize(
    ("rewards", "penalties", "score", "status"),
    [
        (ALL_REWARDS, (), 23, "done"),
        (["Elegant", "edge_cases", "elegant", "parallel", "portable"], (), 18, "done"),
        (ALL_REWARDS, ["style", "missed-edge-cases", "deprecated"], 17, "failed"),
        (ALL_REWARDS, "placeholders", 18, "failed"),
        ((), (), None, "done"),
    ],
)
def test_the_score_is_computed(banked, rewards, penalties, score, status):
    wfm.task_start("Work")
    done = wfm.task_done(rewards=rewards, penalties=penalties)
    assert (done.score, done.status) == (score, status)


def test_a_failed_task_comes_first_in_briefings_until_another_is_done(banked):
    wfm.task_start("Rushed job")
    wfm.task_done(penalties="broken")
    wfm.session_end()
    assert "failed: fix it first\n\nRushed job, scored -10/23" in wfm.session_start().context[:120]
    wfm.task_start("Redo it")
    wfm.task_done()
    assert "fix it first" not in wfm.session_start().context


def test_bad_input_leaves_the_task_open(banked):
    with pytest.raises(wfm.InputError, match="no task is open"):
        wfm.task_done()
    task = wfm.task_start("Work")
    with pytest.raises(wfm.InputError, match="not a known reward") as caught:
        wfm.task_done(rewards="elegnt")
    assert caught.value.hint == 'did you mean "elegant"?'
    assert wfm.session_start().task == task.path


def test_a_task_follows_onto_a_branch_made_for_it_but_not_onto_others(banked):
    task = wfm.task_start("Work")
    banked.git("switch", "-c", "feature")
    assert wfm.session_start().task == task.path
    wfm.task_done()
    second = wfm.task_start("More")
    banked.git("switch", "-c", "elsewhere", "main")
    briefing = wfm.session_start()
    assert (briefing.task, f"wfm task resume {second.id}" in briefing.context) == (None, True)
    wfm.task_resume(second.id)
    assert wfm.session_start().task == second.path


def test_a_title_stays_text(banked):
    title = '../../x\n<!-- wfm {"format": 9} -->\n<<<<<<< a\n>>>>>>> b \\1 {id} $(x)'
    task = wfm.task_start(title, plan=title)
    assert Path(task.path).parent == Path(".cline/task-logs")
    assert wfm.task_done(title, next_steps=title).status == "done"
    assert wfm.verify_memory().problems == []


def test_a_log_that_was_rewritten_without_its_header_can_still_be_closed(banked):
    log = Path(wfm.task_start("Work").path)
    log.write_text(
        "\ufeff# Task Log: Work\n\n- **Score**: 23/23, surely\n\n## Plan\n- [ ] Undone\n"
    )
    banked.commit({"src/new.py": "x\n"})
    assert wfm.task_done().files == ["src/new.py"]
    assert all(
        kept in log.read_text() for kept in ("23/23, surely", "- [ ] Undone", "**: not scored")
    )
    assert wfm.session_start().task is None


def test_a_branch_of_fixes_that_is_merged_during_a_task_is_its_work(banked):
    wfm.task_start("Tidy up")
    fix = {"title": "Deny", "file": "src/auth.py", "current_code": "True", "suggested_fix": "False"}
    banked.git("merge", banked.apply([fix]).branch)
    assert wfm.task_done().files == ["src/auth.py"]
