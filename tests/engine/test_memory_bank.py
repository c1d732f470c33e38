"""A run, as the memory bank and git's hooks see it."""

import pytest

import wfm
from wfm.locks import lock_directory

from helpers.headless_runs import agent, prompts_sent
from helpers.runs import RunDriver, define

FLOW = "phases: [{id: a, gates: [passes: '{{ commands.test }}']}, {id: b}]"
TOKEN = "ghp_" + "Zx81kQ0pLm2Vb7Nw4Rt6Yh3Jd9Fs5Ga1Ce0U"


@pytest.fixture
def banked(quick):
    wfm.init(cwd=quick.root)
    wfm.remember("Invoices are rounded half to even", cwd=quick.root)
    return define(quick, FLOW)


def test_a_run_opens_a_task_notes_its_failure_and_closes_the_task(banked):
    banked.git("switch", "-qc", "work")
    driver = RunDriver(banked, request="Fix how invoices are rounded")
    assert "half to even" in driver.now.prompt
    briefing = wfm.session_start(cwd=banked.root).context
    assert f"flow {driver.id} is running at a" in briefing
    assert f"`wfm next --run {driver.id}`" in briefing
    driver.do("a", {"src/a.txt": "BAD"})
    driver.do("a", {"src/a.txt": "good"})
    driver.do("b", answer="Rounded in cents")
    (log,) = banked.root.glob(".cline/task-logs/*fix-how*")
    assert all(said in log.read_text() for said in ("Rounded in cents", "src/a.txt", '"done"'))
    assert "**Challenges**: `! grep -rn BAD src` failed with exit code 1: src/a" in log.read_text()
    assert "Open runs" not in wfm.session_start(cwd=banked.root).context
    again = RunDriver(banked, request="Other")
    assert "Rounded in cents" in "".join(again.do("a", {"src/a.txt": "BAD"}).notices)


def test_a_note_on_a_requests_file_reaches_every_run_whatever_logs_there_are(banked):
    wfm.remember("Never use float in `src/a.txt`; use Decimal.", cwd=banked.root)
    for name in ("fee", "tip", "tax", "refund", "deposit"):
        driver = RunDriver(banked, request=f"Add {name}() to a.txt")
        assert driver.now.prompt.count("Never use float") == 1
        assert "Never use float" not in driver.do("a", {"src/a.txt": name}).prompt
        driver.do("b", answer=f"Added {name}() to src/a.txt")
        banked.commit()


def test_logs_of_the_same_request_do_not_crowd_out_a_note_that_names_no_file(banked):
    request = "Fix how invoices are rounded"
    banked.commit({f".cline/task-logs/{n}.md": f"# {request}\n" for n in range(8)})
    assert "half to even" in RunDriver(banked, request=request).now.prompt
    assert any("half to even" in m.excerpt for m in wfm.recall(request, cwd=banked.root))


def test_a_plan_brings_the_lessons_on_its_files_once_and_again_to_a_new_context(banked):
    wfm.remember("Never use float in `src/a.txt`; use Decimal.", cwd=banked.root)
    flow = "phases: [{id: plan, output: {files: [text]}}, {id: build}, {id: review}]"
    driver = RunDriver(define(banked, flow), request="Charge for delivery")
    assert "Never use float" not in driver.now.prompt
    assert "Never use float" in driver.do("plan", answer={"files": ["src/a.txt"]}).prompt
    assert "Never use float" not in driver.do("build", answer="Built").prompt
    assert "Never use float" in driver.next_step().prompt


def test_each_prompt_of_a_headless_run_has_the_lessons_and_marks_a_stale_one(banked):
    banked.commit({"src/b.txt": "rates\n"})
    wfm.remember("`src/a.txt` must take its rates from `src/b.txt`.", cwd=banked.root)
    banked.commit()
    banked.git("rm", "-q", "src/b.txt")
    banked.commit()
    spec = agent(banked, a="echo fee > src/c.txt; echo Done", b="echo Done")
    wfm.run("Add fees to src/a.txt", workflow="flow", agent=spec, cwd=banked.root)
    for phase in "ab":
        assert "; stale, as src/b.txt is gone)" in prompts_sent(banked, phase)


def test_a_superseded_note_is_in_no_prompt(banked):
    old = wfm.remember("Refunds take a week", cwd=banked.root)
    wfm.remember("Refunds take a day", supersedes=old.id, cwd=banked.root)
    prompt = RunDriver(banked, request="Speed up refunds").now.prompt
    assert "take a day" in prompt
    assert "take a week" not in prompt


def test_a_small_run_adds_three_files_and_no_secret(banked):
    banked.git("switch", "-qc", "work")
    driver = RunDriver(banked, request=f"Use {TOKEN}")
    driver.do("a", answer=f"Used {TOKEN}")
    driver.do("b")
    added = banked.git("status", "--porcelain", "-uall").splitlines()
    assert [line[:2] for line in added] == ["??"] * 3
    assert not any(TOKEN in (banked.root / line[3:]).read_text() for line in added)
    assert banked.wfm("check").returncode == 0


@pytest.mark.parametrize("has_bank", [True, False])
def test_commits_and_checkouts_name_the_open_run(quick, has_bank):
    if has_bank:
        wfm.init(cwd=quick.root)
    assert define(quick, FLOW).wfm("hooks", "install").returncode == 0
    driver = RunDriver(quick)
    said = quick.run("git", "switch", "-c", "work", text=True).stderr
    assert f"open run: flow {driver.id} is running at a" in said
    quick.git("add", "-A")
    quick.git("commit", "-qm", "Work")
    assert f"Wfm-Run: {driver.id}" in quick.git("log", "-1", "--format=%B")
    driver.abort()
    quick.git("add", "-A")
    quick.git("commit", "-qm", "More")
    assert "Wfm-Run" not in quick.git("log", "-1", "--format=%B")
    assert (quick.root / ".cline").exists() == has_bank


def test_save_leaves_out_a_run_and_its_children_while_a_command_works_on_it(project):
    define(project, "phases: [id: x]", "inner")
    driver = RunDriver(define(project, "phases: [{id: a, workflow: inner}]"))
    wfm.init(cwd=project.root)
    with lock_directory(driver.folder):
        assert not [path for path in wfm.save(cwd=project.root).files if "/sessions/" in path]
    assert len(wfm.save(cwd=project.root).files) == 2
