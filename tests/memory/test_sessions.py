import subprocess
import sys
from pathlib import Path

import pytest

import wfm

from helpers.projects import Project


def logs():
    return sorted(Path(".cline/task-logs").iterdir())


def work(project, name):
    project.write({f"src/{name}.py": "x = 1\n"}).git("add", "src")
    project.git("commit", "-m", f"Add {name}")


def test_on_a_healthy_bank_with_no_work_nothing_is_written_not_even_in_git(banked):
    def everything():
        return {file: file.stat().st_mtime_ns for file in banked.root.rglob("*")}

    before = everything()
    wfm.session_start()
    wfm.session_start()
    assert wfm.session_end().path is None
    assert everything() == before


def test_the_first_start_sets_the_bank_up(repo):
    assert "Shop sells tea" in wfm.session_start().context
    assert wfm.verify_memory().problems == []


def test_an_agent_that_never_touches_the_bank_is_logged_and_informed(banked):
    for name in ("cart", "tax", "stock"):
        wfm.session_start()
        work(banked, name)
        log = Path(wfm.session_end().task_log).read_text()
        assert (f"Task Log: Add {name}" in log, f"**: `src/{name}.py`\n" in log) == (True, True)
    assert "activeContext.md is behind: 3 tasks" in wfm.session_start().context
    with Path(".cline/core/activeContext.md").open("a") as context:
        context.write("\nStock is next.\n")
    assert "is behind" not in wfm.session_start().context


def test_the_next_start_makes_up_for_a_missed_end_once(banked):
    wfm.session_start()
    work(banked, "cart")
    assert "was not ended" in wfm.session_start().repairs[0]
    assert (wfm.session_start().repairs, len(logs())) == ([], 2)


def test_work_that_a_task_has_logged_is_not_logged_again_when_it_is_committed(banked):
    wfm.session_start()
    wfm.task_start("Cart")
    banked.write({"src/cart.py": "x\n"})
    wfm.task_done()
    banked.commit()
    ended = wfm.session_end("Went well.", next_steps="Tax")
    assert (ended.task_log, len(logs())) == (None, 2)
    assert "Went well. Done: Cart." in Path(".cline/core/activeContext.md").read_text()
    assert wfm.session_end().path is None


def test_an_open_task_stays_open_and_is_offered_again(banked):
    wfm.session_start()
    task = wfm.task_start("Cart", plan="Add totals")
    work(banked, "cart")
    assert wfm.session_end().task_log is None
    assert f"Next step: Add totals\nResume it from {task.path}" in wfm.session_start().context


def test_the_briefing_tells_what_happened_since_and_what_is_unsaved(banked):
    work(banked, "cart")
    banked.write({"src/auth.py": "edited"})
    context = wfm.session_start().context
    assert ("Add cart" in context, "Uncommitted: src/auth.py" in context) == (True, True)
    note = wfm.remember("A note")
    assert note.path in wfm.session_start().context.partition("Unsaved")[2]


@pytest.mark.parametrize("squash", [False, True])
def test_twenty_branches_merge_without_a_conflict_and_are_all_remembered(banked, tmp_path, squash):
    for n in range(20):
        banked.git("switch", "-c", f"topic{n}", "main")
        context = wfm.session_start().context
        assert ("wfm focus" in context, "seal" in context) == (True, False)
        wfm.task_start("Same title")
        work(banked, f"part{n}")
        wfm.task_done(next_steps=f"Step {n}")
        wfm.remember(f"Fact about zebra{n}")
        wfm.set_focus(f"Focus {n}")
        wfm.session_end()
        assert f"Focus: Focus {n}" in wfm.session_start().context
        wfm.save()
        assert banked.git("diff", "--name-only", "--diff-filter=a", "main") == ""
    banked.git("clone", "--branch", "main", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    for n in range(20):
        clone.git("merge", "--squash" if squash else "--no-ff", f"origin/topic{n}")
        clone.commit()
        wfm.remember(f"Merged {n}", cwd=clone.root)
        wfm.save(cwd=clone.root)
    briefing = wfm.session_start(cwd=clone.root)
    assert (briefing.repairs, briefing.problems) == ([], [])
    assert all(f"zebra{n}" in wfm.recall(f"zebra{n}", cwd=clone.root)[0].excerpt for n in range(20))


def test_a_note_from_a_linked_work_tree_is_known_after_the_merge_and_not_before(banked, tmp_path):
    banked.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    note = wfm.remember("The kettle is shared.", cwd=tmp_path / "side")
    wfm.save(cwd=tmp_path / "side")
    assert wfm.recall("kettle") == []
    banked.git("merge", "side")
    assert [memory.path for memory in wfm.recall("kettle")] == [note.path]


def test_a_branch_older_than_the_bank_gets_no_second_one(banked):
    banked.git("switch", "-c", "old", "main~")
    assert "merge main" in wfm.session_start().context
    assert banked.git("status", "--porcelain") == ""


def test_writers_at_once_lose_nothing(banked):
    writers = [
        subprocess.Popen([sys.executable, "-m", "wfm", "remember", f"Note {n}"]) for n in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert Path(".cline/memory-index.md").read_text().count("/notes/") == 8


def test_it_works_where_no_cache_can_be_written(banked, no_cache):
    banked.git("switch", "-c", "topic")
    wfm.session_start()
    wfm.task_start("Cart")
    work(banked, "cart")
    assert wfm.task_done().files == ["src/cart.py"]
    assert wfm.session_end().task_log is None
    assert wfm.verify_memory().problems == []


def test_a_briefing_imports_none_of_the_heavy_libraries(banked):
    done = banked.run(
        sys.executable, "-X", "importtime", "-m", "wfm", "session", "start", text=True
    )
    assert done.stdout.startswith("# Briefing")
    assert not [name for name in ("pydantic", "pygit2", "rich", "filelock") if name in done.stderr]


def test_work_before_a_task_and_on_a_branch_made_in_mid_session_is_logged(banked):
    wfm.session_start()
    banked.git("switch", "-c", "topic")
    work(banked, "early")
    wfm.task_start("Cart")
    work(banked, "cart")
    wfm.task_done()
    wfm.session_start()
    [made_up] = [log.read_text() for log in logs() if "add-early" in log.name]
    assert "Modified**: `src/early.py`\n" in made_up


def test_pulled_and_rebased_commits_are_not_this_sessions_work(banked, tmp_path):
    banked.git("clone", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    wfm.task_start("Mine", cwd=clone.root)
    work(clone, "mine")
    work(banked, "theirs")
    clone.git("pull", "--rebase")
    assert wfm.task_done(cwd=clone.root).files == ["src/mine.py"]
    wfm.session_end(cwd=clone.root)
    wfm.save(cwd=clone.root)
    wfm.session_start(cwd=clone.root)
    work(banked, "more")
    clone.git("pull", "--rebase")
    assert wfm.session_start(cwd=clone.root).repairs == []


def test_a_merged_focus_gives_way_to_a_later_edit_of_the_context(banked):
    banked.git("switch", "-c", "topic")
    wfm.set_focus("Postgres")
    wfm.save()
    banked.git("switch", "main")
    banked.git("merge", "topic")
    assert "Focus: Postgres" in wfm.session_start().context
    banked.commit({".cline/core/activeContext.md": "Release 2.0\n"})
    assert "Postgres" not in wfm.session_start().context


def test_work_left_on_another_branch_is_logged_there_later_and_once(banked):
    wfm.session_start()
    work(banked, "trunk")
    banked.git("switch", "-c", "topic")
    work(banked, "topic")
    for branch in ("topic", "main", "topic", "main"):
        banked.git("switch", branch)
        wfm.session_end()
        wfm.save()
        assert wfm.session_start().repairs == []
    every = banked.git("log", "--all", "--format=", "--name-only", "--", ".cline/task-logs")
    assert (every.count("add-trunk"), every.count("add-topic")) == (1, 1)


def test_a_reworded_commit_and_an_open_tasks_commits_are_not_recorded_again(banked):
    wfm.session_start()
    wfm.task_start("Cart")
    work(banked, "cart")
    assert wfm.session_end().path
    assert wfm.session_end().path is None
    wfm.task_done()
    wfm.session_end()
    banked.git("commit", "--amend", "-m", "Better words")
    assert wfm.session_end().path is None
