"""A pass is reused only while all that the check may have loaded is the same."""

import os

import pytest

from wfm.checks import fingerprint

from helpers.projects import Project
from helpers.runs import RunDriver, configure, define

TWICE = """
    version: 1.0.0
    phases:
      - {id: one, gates: [passes: "{{ commands.test }}"]}
      - {id: two, gates: [passes: "{{ commands.test }}", approval: true]}
      - {id: three}
"""
TEST = "! grep -Rqs BAD --exclude-dir=.git --exclude-dir=specs ."


def start(project, test=TEST, flow=TWICE):
    project.commit({".gitignore": "build/\n.env\n.venv\n*.log\n"})
    return RunDriver(define(configure(project, test=test), flow), autonomy="guarded")


def runs_of(driver):
    return len(driver.events("checked"))


def add_submodule(project, source, path):
    project.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(source.root), path
    )
    project.commit()


@pytest.fixture
def nested(project, tmp_path):
    """`lib` is a submodule, and `lib/deep` is one of that."""
    lib, deep = Project.create(tmp_path / "lib"), Project.create(tmp_path / "deep")
    deep.commit({"d.txt": "fine\n"})
    lib.commit({"s.txt": "fine\n", ".gitignore": "*.gen\n"})
    add_submodule(lib, deep, "deep")
    add_submodule(project, lib, "lib")
    project.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    return project


@pytest.mark.parametrize(
    "path", ["lib/s.txt", "lib/new.txt", "lib/a.gen", "lib/deep/d.txt", "lib/deep/new.txt"]
)
def test_uncommitted_work_in_a_submodule_is_checked(nested, path):
    nested.write({path: "edited before\n"})
    driver = start(nested)
    driver.do("one")
    driver.do("two", {path: "BAD\n"})
    assert driver.at == ("running", "two")
    assert "failed" in driver.refusal


def test_a_commit_in_a_submodule_is_checked(nested):
    driver = start(nested)
    driver.do("one")
    Project(nested.root / "lib").commit({"s.txt": "BAD\n"})
    assert driver.do("two").refusals


def test_a_submodule_that_only_the_check_writes_to_is_unchanged(nested):
    flow = TWICE.replace("{id: three}", "{id: three, gates: [unchanged: true]}")
    driver = start(nested, "echo $$ >> lib/deep/out.txt", flow)
    driver.do("one"), driver.do("two"), driver.approve(), driver.do("three")
    assert (driver.now.status, runs_of(driver)) == ("completed", 1)


def test_an_edit_in_a_submodule_is_a_change(nested):
    driver = start(nested, flow=TWICE.replace("[passes", "[unchanged: true, passes", 1))
    driver.do("one", {"lib/deep/d.txt": "other\n"})
    assert "may not change lib;" in driver.refusal


@pytest.mark.parametrize(
    "path", ["pkg/build/m.py", ".env", ".venv/lib/site-packages/p.py", "node_modules/p/index.js"]
)
@pytest.mark.parametrize("before", ["two", "approval", "three"])
def test_a_changed_ignored_file_is_checked(project, path, before):
    driver = start(project)
    driver.do("one", {path: "fine"})
    steps = {"two": driver.submit, "approval": driver.approve, "three": driver.submit}
    for name, step in steps.items():
        if name == before:
            times = (project.root / path).stat()
            project.write({path: "BAD!"})
            os.utime(project.root / path, ns=(times.st_atime_ns, times.st_mtime_ns))
            assert "failed" in step().refusals[0].message
            break
        assert not step().refusals


def test_an_untracked_repository_and_a_linked_environment_are_checked(project, tmp_path):
    driver = start(project)
    elsewhere, vendor = Project.create(tmp_path / "env"), Project.create(project.root / "vendor")
    (project.root / ".venv").symlink_to(elsewhere.root)
    driver.do("one")
    for place in (elsewhere, vendor):
        place.write({"m.py": "BAD"})
        assert driver.do("two").refusals
        place.write({"m.py": "fine"})
        assert driver.do("two").status == "waiting"
        driver.reject("again")


def test_what_the_check_writes_and_caches_cost_no_second_run(project):
    driver = start(project, "mkdir -p build; echo $$ >> build/db; echo $$ >> test.log")
    driver.do("one")
    driver.do("two", {"__pycache__/a.pyc": "x", ".mypy_cache/a.json": "x"})
    driver.approve(), driver.do("three")
    assert (driver.now.status, runs_of(driver)) == ("completed", 1)


def test_a_servers_log_does_not_invalidate_an_approval(project):
    driver = start(project)
    driver.do("one"), driver.do("two")
    project.write({"server.log": "GET /\n"})
    driver.approve()
    assert driver.at == ("running", "three")
    assert driver.do("three", {"server.log": "GET /a\n"}).status == "completed"
    assert runs_of(driver) == 3


def test_checks_that_outdate_each_other_still_complete(project):
    flow = TWICE.replace('"{{ commands.test }}"', "echo $$ > build/$$.js", 1)
    project.write({"build/a": ""})
    driver = start(project, "echo $$ > test.log", flow)
    driver.do("one"), driver.do("two"), driver.approve()
    assert driver.do("three").status == "completed"


def test_a_sub_workflows_pass_is_reused_until_an_ignored_file_changes(project):
    child = 'version: 1.0.0\nphases: [{id: work, gates: [passes: "{{ commands.test }}"]}]'
    define(project, child, name="child")
    flow = "version: 1.0.0\nphases: [{id: sub, workflow: child}, {id: last}]"
    driver = start(project, flow=flow)
    driver.submit()
    assert (driver.do("last").status, runs_of(driver)) == ("completed", 0)
    driver = RunDriver(project)
    driver.submit()
    assert (
        "before an ignored file changed" in driver.do("last", {".env": "BAD"}).refusals[0].message
    )


@pytest.mark.parametrize("path", ["new_test.py", "build/m.py", ".env"])
def test_code_that_another_run_writes_during_a_check_is_checked(project, path):
    project.write({"build/a": ""})
    driver = start(project, f"{TEST} && sleep 0.02 && echo BAD > {path}")
    assert not driver.do("one").refusals
    assert driver.do("two").refusals


def test_an_edit_that_is_undone_during_a_check_is_checked(project, tmp_path):
    """As when another run's agent stashes the work for a moment."""
    project.commit({"a.txt": "BAD\n"})
    once = f"mkdir {tmp_path}/once && sleep 0.02 && echo fine > a.txt"
    driver = start(project, f"{once}; {TEST} && echo BAD > a.txt")
    assert not driver.do("one").refusals
    assert driver.do("two").refusals


def test_a_pass_is_not_reused_beside_too_many_files(project, monkeypatch):
    monkeypatch.setattr(fingerprint, "MAX_FILES", 1)
    driver = start(project)
    driver.do("one", {"build/a": "", "build/b": ""})
    assert (driver.do("two").status, runs_of(driver)) == ("waiting", 2)


@pytest.mark.parametrize(("text", "runs"), [("fine\n", 1), ("BAD\n", 2)])
def test_a_package_of_an_environment_outside_the_checkout_counts(
    project, tmp_path, monkeypatch, text, runs
):
    package = tmp_path / "env/lib/python3/site-packages/dependency.py"
    package.parent.mkdir(parents=True)
    package.write_text("fine\n")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    driver = start(project, f"! grep -q BAD {package}")
    driver.do("one")
    monkeypatch.delenv("VIRTUAL_ENV")
    if text != package.read_text():
        package.write_text(text)
    assert (bool(driver.do("two").refusals), runs_of(driver)) == (runs == 2, runs)
