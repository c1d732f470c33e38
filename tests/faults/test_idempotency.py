"""A command that was killed at a known point is repeated. `make faults` tries the others."""

import contextlib
import subprocess

import pytest
from faults.jobs import CORE, HEADLESS_RUN, SIGNED, STEPS, set_up_project

import wfm
from wfm.engine import approvals, executor, start
from wfm.engine.headless import launch, loop
from wfm.engine.transaction import REPEAT_NOTICE
from wfm.memory import sessions, summaries, task_log
from wfm.paths import SESSIONS_PATH
from wfm.runs.log import RunWriter

from helpers.projects import wait_until
from helpers.runs import QUICK, RunDriver, configure, define


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_before(owner, name):
    def die(*arguments, **options):
        raise Killed

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, die)
        with pytest.raises(Killed):
            yield


def start_run(project, workflow):
    return RunDriver(define(configure(project.write({"src/a": ""}), test=QUICK), workflow))


@pytest.mark.parametrize(
    "point", [(RunWriter, "store"), (executor, "advance")], ids=["-", "stored"]
)
@pytest.mark.parametrize(
    ("workflow", "act", "kind", "then"),
    [
        (SIGNED, ["approve"], "approved", ("waiting", "send")),
        (SIGNED, ["reject", "No"], "jumped", ("waiting", "write")),
        (STEPS, ["modify", "Be brief"], "modified", ("running", "one")),
        (STEPS, ["skip"], "skipped", ("running", "two")),
        (STEPS, ["submit"], "submitted", ("running", "two")),
        (STEPS, ["abort"], "ended", ("aborted", "one")),
    ],
    ids=["approve", "reject", "modify", "skip", "submit", "abort"],
)
def test_a_repeated_command_takes_effect_once(project, point, workflow, act, kind, then):
    driver, (name, *arguments) = start_run(project, workflow), act
    with killed_before(*point):
        getattr(driver, name)(*arguments)
    now = getattr(driver, name)(*arguments)
    assert (driver.at, len(driver.events(kind))) == (then, 1)
    assert (REPEAT_NOTICE in now.notices) == (point[0] is executor)


@pytest.mark.parametrize("again", [wfm.approve, approvals.record_approval])
def test_an_approval_is_not_spent_on_a_phase_that_nobody_has_seen(project, again):
    driver = start_run(project, SIGNED)
    with killed_before(start.WorkflowRun, "record_status"):
        driver.approve(phase=driver.now.phase)
    again(cwd=project.root)
    assert (driver.next_step().phase, len(driver.events("approved"))) == ("send", 1)
    assert driver.approve().status == "completed"


def test_a_repeated_submit_reports_the_refusal_that_the_killed_one_got(project):
    driver = start_run(project, STEPS.replace("attempts: 1", "attempts: 2"))
    project.write({"src/a": "BAD"})
    with killed_before(start.WorkflowRun, "record_status"):
        driver.submit()
    assert (driver.submit().exit_code, len(driver.events("refused"))) == (1, 1)


def test_a_command_that_ended_in_an_error_is_not_taken_for_a_killed_one(project, monkeypatch):
    def refuse(run):
        raise wfm.InputError("the next phase cannot open")

    driver = start_run(project, STEPS)
    with monkeypatch.context() as patch:
        patch.setattr(executor, "_watch", refuse)
        with pytest.raises(wfm.InputError):
            driver.skip()
    assert driver.skip().phase == "three"


@pytest.mark.parametrize("point", [(start, "begin"), (executor, "_open")])
def test_a_switch_begins_one_run(project, point):
    driver = start_run(define(project, SIGNED, "signed"), STEPS)
    with killed_before(*point):
        driver.switch("signed")
    driver.switch("signed")
    assert sorted(run.status for run in wfm.history(cwd=project.root)) == ["aborted", "waiting"]


@pytest.mark.parametrize(
    "point", [(RunWriter, "store"), (executor, "advance")], ids=["-", "stored"]
)
def test_a_start_leaves_one_run(project, point):
    define(configure(project, test=QUICK), STEPS)
    with killed_before(*point):
        RunDriver(project)
    run = RunDriver(project).id
    assert [folder.name for folder in (project.root / SESSIONS_PATH).glob("*/*")] == [run]
    assert RunDriver(project).id != run


@pytest.mark.parametrize("point", [(loop, "run_headless"), (launch.WorkflowRun, "create")])
def test_a_headless_run_leaves_one_branch(project, monkeypatch, point):
    options = {"workflow": "flow", "agent": HEADLESS_RUN[-1], "cwd": set_up_project(project).root}
    with killed_before(*point), monkeypatch.context() as patch:
        patch.setattr(launch.work_tree, "discard", lambda *_: None)  # A kill undoes nothing.
        wfm.run("Fix", **options)
    now = wfm.run("Fix", **options)
    assert (now.status, project.branches()) == ("completed", ["main", now.branch])
    assert len(project.git("worktree", "list").splitlines()) == 1


@pytest.fixture
def bank(project, monkeypatch):
    monkeypatch.chdir(project.root)
    wfm.init()
    project.commit()
    return project


def test_task_done_closes_one_task_and_clears_its_partial_file(bank):
    first, second = wfm.task_start("Pour tea"), wfm.task_start("Brew tea")
    with killed_before(summaries, "refresh"):
        wfm.task_done()
    bank.write({".cline/plans/.wfm-partial": "half"})
    assert wfm.task_done().id == second.id
    assert "Brew tea" in (bank.root / ".cline/core/progress.md").read_text()
    assert (wfm.verify_memory().problems, list(bank.root.rglob(".wfm-partial"))) == ([], [])
    assert wfm.task_done().id == first.id


def test_a_second_task_done_adds_its_words_to_the_killed_ones(bank):
    log = bank.root / wfm.task_start("Pour tea").path
    with killed_before(summaries, "refresh"):
        wfm.task_done("Poured.", next_steps="Wash up", penalties="placeholders")
    with killed_before(summaries, "refresh"):
        wfm.task_done("Poured.", next_steps="Wash up")
    done = wfm.task_done("It spilt.", next_steps=["Wash up", "Mop"], decisions="Use a pot")
    lines = log.read_text().splitlines()
    assert {"- **Implementation**: Poured. It spilt.", "- **Decisions**: Use a pot"} <= set(lines)
    assert (lines.count("- Wash up"), lines.count("- Mop"), done.status) == (1, 1, "failed")
    assert "placeholders" in log.read_text()


@pytest.mark.parametrize(
    ("act", "folder", "after_another"),
    [("remember", "notes", 1), ("record_error", "errors", 2), ("set_focus", "sessions", 2)],
)
def test_a_file_of_the_bank_is_written_once(bank, act, folder, after_another):
    with killed_before(summaries, "refresh"):
        getattr(wfm, act)("Tea is hot")
    for wanted in (1, after_another):
        getattr(wfm, act)("Tea is hot")
        assert len(list(bank.root.glob(f".cline/{folder}/*"))) == wanted


@pytest.mark.parametrize(
    "point", [(task_log, "close"), (sessions, "_record"), (summaries, "refresh")]
)
def test_a_session_ends_with_one_log_and_one_record(bank, point):
    wfm.session_start()
    bank.write({"tea.py": ""})
    with killed_before(*point):
        wfm.session_end()
    wfm.session_end()
    (log,) = bank.root.glob(".cline/task-logs/*edit*")
    (record,) = bank.root.glob(".cline/sessions/session*")
    assert ('"status": "done"' in log.read_text(), "tea.py" in record.read_text()) == (True, True)


def test_a_killed_focus_command_is_not_taken_for_a_session_end(bank):
    wfm.session_start()
    bank.write({"tea.py": ""})
    with killed_before(summaries, "refresh"):
        wfm.set_focus("Tea")
    assert wfm.session_end().task_log


class TestSave:
    @pytest.fixture
    def edited(self, bank):
        bank.write({CORE: "# Tea\n", ".cline/notes/new.md": "New\n", "mine": ""})
        bank.git("add", "mine")
        return bank

    def saves(self, project):
        assert wfm.save().files == [CORE, ".cline/notes/new.md"]
        assert project.git("status", "--porcelain") == "A  mine"
        left = (path.name for path in (project.root / ".git").rglob("*"))
        assert [name for name in left if name.endswith((".lock", "wfm-save"))] == []

    def test_git_is_killed_with_it_in_a_hook(self, edited):
        edited.hook("pre-commit", 'rm "$0"; kill -s KILL 0')
        assert edited.run("wfm", "save", start_new_session=True).returncode == -9
        edited.git("add", "mine")  # The user's git is not locked out.
        self.saves(edited)

    def test_git_is_killed_as_it_moves_the_branch(self, edited):
        edited.hook("reference-transaction", 'rm "$0"; kill -s KILL 0')
        edited.run("wfm", "save", start_new_session=True)
        assert (edited.root / ".git/refs/heads/main.lock").exists()
        self.saves(edited)

    def test_git_is_killed_as_it_moves_a_detached_head(self, edited):
        edited.git("switch", "-q", "--detach")
        edited.hook("reference-transaction", 'rm "$0"; kill -s KILL 0')
        edited.run("wfm", "save", start_new_session=True)
        assert (edited.root / ".git/HEAD.lock").exists()
        self.saves(edited)

    @pytest.mark.parametrize(
        "slow",
        [
            ("commit", "-qm", "chore(wfm): save memory", "--", CORE),
            ("update-ref", "HEAD", "other"),
        ],
        ids=lambda slow: slow[0],
    )
    def test_the_locks_of_a_slow_git_stay_after_a_kill(self, edited, slow):
        edited.git("branch", "other", edited.git("commit-tree", "HEAD:", "-pHEAD", "-mMine"))
        edited.hook("pre-commit", 'rm "$0"; kill -s KILL 0')
        edited.run("wfm", "save", start_new_session=True)
        wait = "touch .git/held; until [ -e .git/go ]; do sleep 0.02; done"
        edited.hook("reference-transaction", f"[ -e .git/held ] || {{ {wait}; }}")
        with subprocess.Popen(["git", *slow], cwd=edited.root) as git:
            try:
                wait_until((edited.root / ".git/held").exists)
                refused = edited.wfm("save")
                assert (edited.root / ".git/refs/heads/main.lock").exists()
            finally:
                (edited.root / ".git/go").touch()
        assert (refused.returncode, git.returncode) == (1, 0)
        assert "another git" in refused.stderr.lower()
        assert wfm.save().commit

    @pytest.mark.parametrize("signal", ["KILL", "TERM"])
    def test_it_is_killed_alone_while_git_is_in_a_hook(self, edited, signal):
        # A git process that survives, and finds its index gone, commits the removal of every file.
        wfm_itself = "$(ps -o ppid= -p $PPID)"
        edited.hook("pre-commit", f"mkdir .git/once && kill -s {signal} {wfm_itself}; sleep 0.5")
        assert edited.run("wfm", "save").returncode in (-9, 130)
        wfm.save()
        assert edited.git("status", "--porcelain") == "A  mine"
        assert edited.git("log", "--format=%s", "HEAD~..") == "chore(wfm): save memory"
        assert list(edited.root.glob(".git/*.lock")) == []

    def test_it_is_killed_as_it_replaces_the_index(self, edited):
        (edited.root / ".git/wfm-save").mkdir()
        (edited.root / ".git/index.lock").symlink_to("wfm-save")
        self.saves(edited.write({".cline/notes/.wfm-partial": "half"}))

    def test_the_locks_of_another_git_stay(self, edited, monkeypatch):
        monkeypatch.setattr("wfm.git.save._LOCK_TIMEOUT_SECONDS", 0)
        edited.write({".git/HEAD.lock": "", ".git/wfm-save/branch": "main"})
        with pytest.raises(wfm.WfmError, match="did not make the commit") as refusal:
            wfm.save()
        assert "HEAD.lock" in refusal.value.detail
        with pytest.raises(wfm.WfmError, match=r"another git holds .*index\.lock"):
            wfm.save(cwd=edited.write({".git/index.lock": ""}).root)
        assert len(list(edited.root.glob(".git/*.lock"))) == 2

    def test_a_refusal_leaves_what_was_staged(self, edited):
        edited.git("add", CORE)
        edited.write({CORE: "# Green tea\n"}).hook("pre-commit", "wfm save; exit 1")
        before = edited.git("ls-files", "--stage")
        with pytest.raises(wfm.WfmError, match="did not make the commit"):
            wfm.save()
        assert edited.git("ls-files", "--stage") == before
