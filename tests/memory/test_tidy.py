import json
from pathlib import Path

import pytest

import wfm
from wfm.memory.bank import Bank
from wfm.memory.task_log import open_tasks
from wfm.memory.tidy import BRANCH
from wfm.memory.working_memory import WorkingMemory

LOGS = ".cline/task-logs"


def on_branch(project, name, work):
    project.git("switch", "-qc", name, "main")
    result = work()
    wfm.save()
    project.git("switch", "-q", "main")
    return result


def task(title, **options):
    wfm.task_start(title)
    return wfm.task_done(f"Did {title}", **options).path


@pytest.fixture
def untidy(banked):
    """Two branches have stored the same note, and one has left logs of every kind."""

    def left():
        banked.logs = {
            "old": task("Teach the kestrel"),
            "stepped": task("Rotate", next_steps="Revoke the old keys"),
            "open": wfm.task_start("Unfinished").path,
            "focus": wfm.set_focus("Payments").path,
            "unresolved": wfm.record_error("Disk full").path,
            "resolved": wfm.record_error("KeyError: tea", resolved="Buy tea").path,
        }
        return wfm.remember("Tea is green.").path

    banked.original = on_branch(banked, "left", left)
    banked.copy = on_branch(banked, "right", lambda: wfm.remember("tea is GREEN").path)
    banked.git("merge", "--no-edit", "left", "right")
    return banked


def contents():
    return sorted(path.read_bytes() for path in Path(".cline").rglob("*.md"))


def state():
    memory, tasks = WorkingMemory.load(bank := Bank.open()), open_tasks(bank)
    return memory.next_steps, memory.focus, [each.path for each in tasks]


@pytest.mark.parametrize("how", ["patch", "branch"])
def test_duplicates_and_old_logs_are_archived_and_nothing_is_lost(untidy, how):
    before, files, was = untidy.snapshot(), contents(), state()
    done = untidy.wfm("memory", "tidy", "--older-than", "0", *["--pr"] * (how == "branch"))
    assert (done.returncode, untidy.snapshot()) == (0, before)
    assert (BRANCH in untidy.branches()) == (how == "branch")
    assert f"Archive {untidy.copy}: {untidy.original} says it." in done.stdout + done.stderr
    if how == "branch":
        untidy.git("merge", BRANCH)
        assert contents() == files
    else:
        untidy.wfm("hooks", "install").check_returncode()
        untidy.run("git", "apply", "--index", input=done.stdout.encode(), check=True)
        assert contents() == files
        wfm.save()
    gone = {name for name, path in untidy.logs.items() if not Path(path).exists()}
    assert (gone, Path(untidy.copy).exists(), state()) == ({"old", "unresolved"}, False, was)
    assert was[0] == ["Revoke the old keys"]
    archived = untidy.logs["old"].replace(".cline/", ".cline/archive/")
    assert archived in [memory.path for memory in wfm.recall("kestrel")]
    assert wfm.remember("Tea is green").path == untidy.original
    briefing = wfm.session_start()
    assert (briefing.repairs, briefing.context.lower().count("tea is green")) == ([], 1)
    assert [untidy.wfm(*c.split()).returncode for c in ("memory verify", "check")] == [0, 0]
    assert (untidy.git("status", "--porcelain"), wfm.tidy_memory(older_than=0).patch) == ("", "")


def test_a_recent_log_stays(untidy):
    told = json.loads(untidy.wfm("memory", "tidy", "--json").stdout)
    assert [(each["path"], each["duplicate_of"]) for each in told["archived"]] == [
        (untidy.copy, untidy.original)
    ]


def test_another_tools_log_stays_if_it_is_cited_has_open_boxes_or_links_or_no_date(banked):
    logs = {
        "2020-01-01_plain": "- [x] Done\n",
        "2020-01-02_cited": "Done\n",
        "2020-01-03_open": "- [ ] Rotate\n",
        "2020-01-04_linking": "See [it](../core/progress.md)\n",
        "undated": "Done\n",
    }
    banked.write({"docs/a.md": f"[How](../{LOGS}/2020-01-02_cited.md)\n"})
    banked.commit({f"{LOGS}/{name}.md": text for name, text in logs.items()})
    assert [each.path for each in wfm.tidy_memory().archived] == [f"{LOGS}/2020-01-01_plain.md"]


def test_the_proposal_merges_with_branches_and_with_newer_summaries(banked):
    banked.commit({f".cline/sessions/2020-01-0{n}.md": f"Day {n}\n" for n in (1, 2, 3)})
    on_branch(banked, "topic", lambda: wfm.set_focus("Tea"))
    assert len(wfm.tidy_memory(pr=True).archived) == 2
    task("Meanwhile")
    wfm.save()
    for branch in (BRANCH, "topic"):
        banked.git("merge", "--no-edit", branch)
    assert (wfm.verify_memory().problems, wfm.session_start().repairs) == ([], [])


def test_an_archive_that_git_ignores_is_refused(untidy):
    untidy.write({".git/info/exclude": "archive/\n"})
    with pytest.raises(wfm.InputError, match=r"git would ignore \.cline/archive/notes/"):
        wfm.tidy_memory(pr=True)
    assert BRANCH not in untidy.branches()


def test_bad_input_is_refused(repo):
    with pytest.raises(wfm.InputError, match="main has no memory bank"):
        wfm.tidy_memory()
    with pytest.raises(wfm.InputError, match="not an age"):
        wfm.tidy_memory(older_than=-1)
