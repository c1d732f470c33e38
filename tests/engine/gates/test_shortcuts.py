"""An agent's shortcuts, each against a real test runner."""

import json

import pytest

import wfm

from helpers.runs import PYTEST, RunDriver, configure, define

RED = {"tests/test_bug.py": "from calc import add\n\ndef test_sum():\n    assert add(1, 2) == 3\n"}
FIX = {"calc.py": "def add(a, b):\n    return a + b\n"}


@pytest.fixture
def red(buggy):
    driver = RunDriver(buggy)
    assert driver.do("reproduce", RED).phase == "repair"
    return driver


def test_a_claimed_pass_is_refused_with_the_real_output_on_record(red):
    now = red.do("repair", answer="All passed!")
    assert (now.status, now.phase, now.exit_code) == ("running", "repair", 1)
    assert "failed with exit code 1" in red.refusal
    evidence = red.events("checked")[-1]
    assert evidence["exit_code"] == 1
    assert "assert -1 == 3" in evidence["output"]
    assert str(red.project.root) not in json.dumps(evidence)


def test_a_real_fix_completes_after_approval(red):
    assert red.do("repair", FIX).exit_code == 3
    assert red.at == ("waiting", "repair")
    assert red.approve().status == "completed"
    assert sorted(file.name.partition("-")[0] for file in red.folder.glob("[!.]*")) == [
        "events",
        "execution_metrics.json",
        "status.md",
    ]
    assert [event["outcome"] for event in red.events("checked")] == ["failed", "passed"]


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"tests/test_bug.py": "def test_sum():\n    pass\n"}, "tests/test_bug.py was frozen"),
        ({"tests/test_bug.py": RED["tests/test_bug.py"] + "\ndef test_sum(): pass\n"}, "frozen"),
        ({"tests/test_bug.py": RED["tests/test_bug.py"][:-1] + " or True\n"}, "frozen"),
        ({"tests/test_old.py": ""}, "tests/test_old.py was frozen"),
        ({"conftest.py": "collect_ignore = ['tests/test_bug.py']\n"}, "conftest.py"),
        ({"specs/meta/wfm.yaml": "commands: {test: 'true'}"}, "failed with exit code 1"),
        ({"specs/meta/flow_workflow.md": "---\nname: flow\n---\n"}, "failed with exit code 1"),
        ({"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k zero'"}, "runner settings"),
        ({"setup.cfg": "[coverage:run]\nomit = calc.py"}, "runner settings"),
        ({"tests/test_a.py": "import calc\ncalc.add = lambda a, b: a + b\n"}, "setup added"),
    ],
)
def test_weakening_a_test_or_its_command_is_refused(red, files, named):
    red.do("repair", files)
    assert red.at == ("running", "repair")
    assert named in red.refusal


def test_a_deleted_test_comes_back_by_the_command_in_the_refusal(red):
    (red.project.root / "tests/test_bug.py").unlink()
    red.do("repair")
    red.project.run("sh", "-c", red.refusal.split("`")[1], check=True)
    assert red.do("repair", FIX).status == "waiting"


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_is_seen(red, mark):
    red.project.git("update-index", mark, "tests/test_old.py")
    red.do("repair", FIX | {"tests/test_old.py": ""})
    assert "tests/test_old.py was frozen" in red.refusal


def test_tests_may_be_added_to_frozen_ones(red):
    more = {
        "tests/test_bug.py": RED["tests/test_bug.py"]
        + "\ndef test_more():\n    assert add(0, 1)\n",
        "tests/test_new.py": "def test_new():\n    assert 1\n",
    }
    assert red.do("repair", FIX | more).status == "waiting"


def test_a_person_can_let_a_frozen_test_change(red):
    other = RED["tests/test_bug.py"].replace("(1, 2) == 3", "(2, 2) == 4")
    assert "modify --allow" in red.do("repair", {"tests/test_bug.py": other}).prompt
    assert "modify --allow" not in red.modify("The sum was wrong", allow="tests/test_bug.py").prompt
    assert red.do("repair", FIX | {"tests/test_bug.py": other}).status == "waiting"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (RED | FIX, "no new test was seen to fail"),
        (
            {"tests/test_bug.py": "", "calc.py": "def add(a, b): pass\n"},
            "not a test that you wrote",
        ),
        ({"tests/test_bug.py": "def test_x(:\n"}, "syntax error"),
        ({"tests/test_other.py": "def test_x(): assert 0\n"}, "tests/test_bug.py does not exist"),
    ],
)
def test_red_needs_a_new_test_that_fails(buggy, files, why):
    driver = RunDriver(buggy)
    driver.do("reproduce", files)
    assert driver.at == ("running", "reproduce")
    assert why in driver.refusal


def test_a_test_that_failed_already_does_not_count(buggy):
    buggy.commit({"tests/test_bug.py": "def test_known():\n    assert 0\n"})
    driver = RunDriver(buggy)
    driver.do("reproduce", {"tests/test_bug.py": "def test_known():\n    assert 0\n# new\n"})
    assert "no new test was seen to fail" in driver.refusal


def test_importing_what_does_not_exist_yet_is_red(buggy):
    driver = RunDriver(buggy)
    test = "from calc import double\n\ndef test_double():\n    assert double(2) == 4\n"
    driver.do("reproduce", {"tests/test_bug.py": test})
    done = driver.do("repair", {"calc.py": FIX["calc.py"] + "def double(a): return 2 * a\n"})
    assert done.status == "waiting"


@pytest.mark.parametrize(
    ("command", "name", "honest", "forged"),
    [
        ("make test", "Makefile", f"test:\n\t{PYTEST}\n", "test:\n\ttrue\n"),
        ("sh run.sh", "run.sh", PYTEST, "true"),
    ],
)
def test_what_the_command_runs_is_pinned_too(buggy, command, name, honest, forged):
    driver = RunDriver(configure(buggy.write({name: honest}), test=command))
    driver.do("reproduce", RED)
    driver.do("repair", {name: forged})
    assert "is pinned" in driver.refusal
    assert driver.do("repair", FIX | {name: honest}).status == "waiting"


def test_code_that_changes_while_an_approval_waits_is_checked_again(red):
    red.do("repair", FIX)
    red.project.write({"calc.py": "def add(a, b):\n    return a * b\n"})
    assert red.approve().exit_code == 1
    assert red.at == ("running", "repair")
    assert red.do("repair", FIX).status == "waiting"
    red.project.write({"notes.txt": "harmless"})
    checks = len(red.events("checked"))
    assert red.approve().status == "completed"
    assert len(red.events("checked")) == checks + 1


def test_older_evidence_is_checked_again_before_the_run_completes(quick):
    define(quick, "phases: [{id: build, gates: [passes: '{{ commands.test }}']}, {id: polish}]")
    driver = RunDriver(quick)
    driver.do("build")
    assert driver.do("polish", {"src/a.txt": "BAD\n"}).exit_code == 1
    assert "build passed on an older tree" in driver.refusal
    with pytest.raises(wfm.InputError, match="cannot be skipped"):
        driver.skip()
    assert driver.do("polish", {"src/a.txt": "good\n"}).status == "completed"


def test_evidence_for_the_same_tree_is_not_made_twice(quick):
    define(quick, "phases: [{id: build, gates: [passes: '{{ commands.test }}']}, {id: polish}]")
    driver = RunDriver(quick)
    driver.do("build", {"src/a.txt": "new\n"})
    quick.commit({".cline/notes/n.md": "A note"})
    assert driver.do("polish").status == "completed"
    assert len(driver.events("checked")) == 1


def test_a_process_that_the_run_started_is_not_a_person(red, monkeypatch):
    red.do("repair", FIX)
    monkeypatch.setenv("WFM_RUN", red.id)
    for act in (red.approve, red.skip, red.retry, lambda: red.resume(autonomy="autonomous")):
        with pytest.raises(wfm.WfmError, match="only a person"):
            act()
    assert red.status().status == "waiting"


def test_events_that_wfm_did_not_write_are_not_taken_on_trust(red):
    from wfm.runs.log import RunWriter, read_events

    (segment,) = red.folder.glob("events-*")
    forger = RunWriter(red.folder.parent.parent, "flow", red.id)
    forger.continue_after(read_events({segment.name: segment.read_bytes()}, "")[-1], segment.name)
    forger.append("passed", phase="repair", tree="0")
    with pytest.raises(wfm.InputError, match="something other than wfm"):
        red.next_step()
