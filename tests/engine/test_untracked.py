"""Gates see every untracked file, and records name only those that are the run's work."""

import os
import shutil

import pytest

import wfm
from wfm.runs.log import read_events

from helpers.runs import QUICK, RunDriver, configure, define

FLOW = """
    version: 1.0.0
    kind: implementation
    report: [changed]
    phases:
      - {id: read, gates: [unchanged: true]}
      - {id: build, gates: [protected: keys/, passes: "{{ commands.test }}", approval: true]}
      - {id: review, announce: "Review {{ changed }}", gates: [unchanged: true]}
"""
USERS = {"acme.csv": "a,b\n", "acme notes.md": "x\n", "acme_draft.py": "x = 1\n"}


def records(project):
    files = (f for top in ("specs/meta", ".cline") for f in (project.root / top).rglob("*"))
    return "\n".join(f.read_text() for f in files if f.is_file() and ".local" not in f.parts)


def start(project, files=None, flow=FLOW):
    define(project, flow)
    project.write(files or {})
    return RunDriver(project, autonomy="guarded")


def test_the_users_files_are_in_no_record(quick):
    wfm.init(cwd=quick.root)
    configure(quick, test=f"{QUICK} && echo x > ac$(echo me).out")
    driver = start(quick, USERS)
    driver.do("read", {"acme.key": "secret\n"})
    assert "may not change acme.key" in driver.refusal
    (quick.root / "acme.key").unlink()
    driver.do("read")
    driver.do("build", {"src/new.py": "", "acme.csv": "edited\n", "keys/acme.pem": ""})
    assert "keys/acme.pem is protected" in driver.refusal
    (quick.root / "keys/acme.pem").unlink()
    driver.do("build", {"in/acme 2.json": "{}"}, "Done; I left acme.csv alone.")
    assert "Changed: acme.csv, in/acme 2.json, src/new.py" in driver.now.message
    quick.write({"acme_late.py": ""})
    assert "later changes to acme_late.py" in " ".join(driver.approve().notices)
    assert driver.do("review").status == "completed"
    wfm.session_end(cwd=quick.root)

    # The memory bank cannot tell when a file came.
    text = records(quick).replace("`acme_late.py`", "")
    assert "acme" not in text
    assert quick.git("hash-object", "acme.csv") not in text
    assert driver.file("execution_metrics.json")["files_modified"] == ["src/new.py"]


def test_a_failing_check_and_init_name_no_file_of_the_users(quick):
    quick.write({"acme/list.csv": ""})
    wfm.init(cwd=quick.root)
    (quick.root / "acme").rename(quick.root / ".git/acme")
    driver = start(quick, {"src/acme.txt": "BAD"})
    driver.do("read"), driver.do("build")
    assert "src/acme.txt:1:BAD" in driver.refusal
    assert "[an untracked file]:1:BAD" in records(quick)
    assert "acme" not in records(quick)


def test_a_sub_workflow_names_what_its_parent_does(quick):
    child = "version: 1.0.0\ninputs: {files: []}\nphases: [{id: work}]"
    define(quick, child, name="child")
    flow = """
        version: 1.0.0
        phases: [{id: one}, {id: sub, workflow: child, with: {files: "{{ changed }}"}}]
    """
    driver = start(quick, USERS, flow)
    driver.do("one", {"new.py": "", "acme.key": ""})
    quick.write({"acme.pem": ""})
    assert driver.submit().status == "completed"
    assert "acme" not in records(quick)
    (log,) = (quick.root / "specs/meta/sessions/child").glob("*/events-*")
    events = read_events({log.name: log.read_bytes()}, "")
    assert next(list(e.data["files"]) for e in events if e.kind == "tree") == ["new.py"]


def test_a_file_that_the_answer_names_is_the_runs(quick):
    flow = "version: 1.0.0\nkind: implementation\nphases: [{id: one, output: {made: text}}]"
    driver = start(quick, flow=flow)
    driver.do("one", {"config.json": "{}", "acme.json": "{}"}, made="config.json")
    assert driver.file("execution_metrics.json")["files_modified"] == ["config.json"]


@pytest.mark.parametrize("suffix", ["csv", "py"])
def test_records_do_not_grow_with_untracked_files(quick, suffix):
    driver = start(quick, {f"old/acme_{n}.{suffix}": "" for n in range(300)})
    driver.do("read")
    driver.do("build", {f"new/acme_{n}.{suffix}": "" for n in range(300)})
    driver.approve(), driver.do("review")
    assert driver.now.status == "completed"
    assert "acme" not in records(quick)
    assert len(records(quick)) < 20_000


@pytest.mark.parametrize("committed", [["."], ["specs", "src"]])
def test_a_run_continues_in_a_clone_with_other_untracked_files(quick, committed):
    driver = start(quick, USERS)
    driver.do("read"), driver.do("build", {"src/new.py": "", "src/table.csv": "1\n"})
    driver.approve(), driver.checkpoint()
    quick.git("add", *committed), quick.git("commit", "-m", "Work")
    driver.project = clone = quick.clone()
    clone.write({"globex.csv": "", "globex.py": ""})
    driver.resume(yes=True)
    done = driver.do("review")
    assert done.status == "completed"
    assert {"src/new.py", "src/table.csv"} <= set(done.results["changed"])
    assert "globex" not in records(clone) + str(done.results)


@pytest.mark.parametrize("is_committed", [True, False])
def test_adopting_a_run_does_not_hide_its_latest_code(quick, is_committed):
    driver = start(quick, USERS)
    driver.do("read")
    quick.write({"src/new.py": ""})
    if is_committed:
        quick.git("add", "specs", "src"), quick.git("commit", "-m", "Work")
    shutil.rmtree(driver.folder / ".local")
    driver.resume(yes=True)
    changed = driver.do("build").message.partition("Changed: ")[2]
    assert "src/new.py" in changed
    assert "acme.csv" not in changed
    assert "acme" not in records(quick)


def test_another_clone_does_not_excuse_a_protected_file(quick):
    driver = start(quick, USERS)
    driver.do("read")
    quick.write({"keys/extra.pem": ""})
    driver.checkpoint()
    quick.commit()
    driver.project = quick.clone()
    driver.resume(yes=True), driver.do("build")
    assert "keys/extra.pem is protected" in driver.refusal


def test_a_task_log_names_new_code_and_no_other_untracked_file(project):
    wfm.init(cwd=project.root)
    project.commit()
    wfm.session_start(cwd=project.root)
    wfm.task_start("Add it", cwd=project.root)
    project.write({"new.py": "", "acme.csv": ""})
    assert wfm.task_done("Added", cwd=project.root).files == ["new.py"]
    project.write({"acme.key": ""})
    wfm.session_end("Done", cwd=project.root)
    assert "acme" not in records(project)


def test_no_command_stops_at_a_file_that_cannot_be_read(quick):
    define(quick, FLOW)
    quick.commit({"tracked.txt": "a", "pipe": "a", "closed/tracked.txt": "a"})
    quick.write({"server.key": "x", "db/data": "x", "tests/test_x.py": "", "tracked.txt": "b"})
    quick.write({"listed/file.md": "x", "notes.md": "x", "README.rst": "x", "Makefile": "x"})
    (quick.root / "pipe").unlink()
    for name in ("pipe", "other.fifo"):
        os.mkfifo(quick.root / name)
    for name in ("server.key", "db", "tests/test_x.py", "tracked.txt", "closed", "notes.md"):
        (quick.root / name).chmod(0)
    for name in ("README.rst", "Makefile"):
        (quick.root / name).chmod(0)
    (quick.root / "listed").chmod(0o400)
    commands = "init, session start, start flow Go, submit, status, submit, approve, submit"
    commands += ", task start T, task done D, session end, check, save"
    for command in commands.split(", "):
        done = quick.wfm_unprivileged(*command.split())
        assert done.returncode in (0, 3), (command, done.stdout, done.stderr)
    assert ": completed" in records(quick)
