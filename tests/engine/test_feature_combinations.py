"""Where two features meet: children, items, kills, and people's decisions among them."""

import os

import pytest

import wfm

from helpers.projects import Project, require
from helpers.runs import PYTEST, RunDriver, configure, define

TEST = "passes: '{{ commands.test }}'"


def test_aborting_a_child_from_elsewhere_runs_nothing(quick, tmp_path):
    define(quick, "phases: [id: x]", "inner")
    define(quick, "phases: [{id: s, workflow: inner, may_fail: true}, {id: b, run: touch ran}]")
    child = RunDriver(quick).now.subworkflow["run"]
    quick.commit()
    quick.git("clone", "-q", ".", "../clone")
    assert wfm.abort(run=child, cwd=tmp_path / "clone").status == "aborted"
    assert not (tmp_path / "clone/ran").exists()


def test_a_release_that_was_approved_during_a_pause_is_checked_at_the_resume(quick):
    define(quick, f"phases: [{{id: a, gates: [{TEST}]}}, {{id: s, run: touch x, release: true}}]")
    driver = RunDriver(quick)
    driver.do("a")
    driver.checkpoint()
    driver.approve()
    quick.write({"src/a.txt": "other"})
    assert driver.resume().status == "waiting"
    quick.write({"src/late.txt": ""})
    assert "also covers later changes to src/late.txt" in driver.approve().notices[0]


def test_evidence_crosses_into_and_out_of_a_child(quick):
    define(quick, f"phases: [{{id: x, gates: [{TEST}, protected: lock]}}]", "inner")
    driver = RunDriver(define(quick, "phases: [{id: s, workflow: inner}, {id: b}]"))
    driver.do("x")
    driver.do("b", {"lock": ""})
    assert "lock is protected" in driver.refusal
    (quick.root / "lock").unlink()
    assert driver.do("b", {"src/a.txt": "BAD"}).exit_code == 1
    define(
        quick.write({"src/a.txt": ""}),
        "phases: [id: x, {id: y, run: touch z, release: true}]",
        "inner",
    )
    define(quick, f"phases: [{{id: a, gates: [{TEST}]}}, {{id: s, workflow: inner}}]")
    driver = RunDriver(quick, autonomy="autonomous")
    driver.do("a")
    assert driver.do("x", {"src/a.txt": "BAD"}).exit_code == 1
    assert not (quick.root / "z").exists()


def test_one_retry_restarts_parallel_children(quick):
    define(quick, "phases: [{id: x, attempts: 1, gates: [file: made]}]", "inner")
    group = "workflow: inner, parallel_group: g"
    driver = RunDriver(define(quick, f"phases: [{{id: a, {group}}}, {{id: b, {group}}}]"))
    assert driver.do("x").status == "running"
    assert driver.do("x").status == "failed"
    assert driver.retry().open_phases == ["x", "x"]
    driver.do("x", {"made": ""})
    assert driver.do("x").status == "completed"


def test_a_change_of_scope_reaches_a_later_child(quick):
    define(quick, "phases: [id: x]", "inner")
    driver = RunDriver(define(quick, "phases: [id: a, {id: s, workflow: inner}]"))
    driver.modify("Only the parser")
    assert "Only the parser" in driver.do("a").prompt
    assert driver.retry(phase="a").phase == "a"


def test_each_item_needs_a_failing_test_and_an_approval_of_its_own(quick):
    gates = "[fails: '{{ commands.test }}', approval: true]"
    driver = RunDriver(define(quick, f"phases: [{{id: a, each: [x, y], gates: {gates}}}]"))
    driver.do("a", {"src/x": "BAD"})
    driver.approve()
    assert driver.do("a").exit_code == 1
    driver.do("a", {"src/y": "BAD"})
    assert "2 of 2" in driver.reject("Again").prompt


def test_a_persons_decision_applies_to_the_phase_that_they_mean(quick):
    define(quick, "phases: [{id: w, parallel_group: g}, {id: q, ask: Which, parallel_group: g}]")
    driver = RunDriver(quick)
    assert driver.at == ("waiting", "q")
    assert driver.skip().open_phases == ["w"]


def test_an_answer_that_breaks_an_expression_does_not_cost_the_run(quick):
    flow = """
    report: [1 / (files | length)]
    phases:
      - {id: a, output: {files: [text]}}
      - {id: q, ask: "{{ files | select('eq', 'none') }}"}
      - {id: b, when: "files[0] == 'x'"}
    """
    driver = RunDriver(define(quick, flow))
    with pytest.raises(wfm.InputError, match="phase b"):
        driver.do("a", answer="{}")
    assert driver.retry(phase="a").phase == "a"
    assert driver.do("a", files=None, answer={"files": ["x"]}).phase == "b"
    assert RunDriver(quick).abort().status == "aborted"


def test_a_phase_can_be_skipped_after_a_cascade_and_conditions_see_the_tree(quick):
    driver = RunDriver(
        define(quick, "phases: [{id: a, output: {n: number}}, {id: b, when: changed}]")
    )
    for _ in range(3):
        driver.submit("{")
    quick.write({"new": ""})
    assert driver.skip().phase == "b"


def test_inner_rounds_restart_in_each_outer_round(quick):
    inner, outer = "run: printf a >> log, rounds: {max: 2}", "run: printf b >> log"
    define(quick, f"phases: [{{id: a, {inner}}}, {{id: b, {outer}, rounds: {{from: a, max: 2}}}}]")
    RunDriver(quick)
    assert (quick.root / "log").read_text() == "aabaab"


def test_an_interrupted_check_of_new_tests_is_finished_on_resuming(buggy, monkeypatch):
    from wfm import process

    driver = RunDriver(buggy)
    with monkeypatch.context() as patch:
        patch.setattr(process, "shell", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            driver.do("reproduce", {"tests/test_bug.py": "def test_new(): assert 0"})
    assert wfm.resume(cwd=buggy.root).phase == "repair"


UNITTEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_%s(self): assert %s\n"
NODE = "require('node:test')('%s', () => require('assert')(%s))\n"


@pytest.mark.parametrize(
    ("command", "suffix", "form"),
    [("python -m unittest discover -s tests", "py", UNITTEST), ("node --test tests/*", "js", NODE)],
)
def test_other_runners_need_a_new_failing_test_too(project, command, suffix, form):
    require(command.split()[0])
    project.write({"calc.py": "", f"tests/test_old.{suffix}": form % ("old", 0)})
    define(
        configure(project, test=command), "phases: [{id: a, gates: [fails: '{{ commands.test }}']}]"
    )
    driver, new = RunDriver(project), f"tests/test_new.{suffix}"
    driver.do("a", {new: form % ("new", 1)})
    assert "no new test was seen to fail" in driver.refusal
    driver.do("a", {new: form % ("new", "(")})
    assert "syntax error" in driver.refusal
    assert driver.do("a", {new: form % ("new", 0)}).status == "completed"


def test_pytest_that_only_collects_has_not_passed(buggy):
    driver = RunDriver(define(buggy, f"phases: [{{id: a, gates: [{TEST}]}}]"))
    driver.do("a", {"pytest.ini": "[pytest]\naddopts = --collect-only"})
    assert f"`{PYTEST}` collected no tests" in driver.refusal


def test_what_a_pull_brings_is_not_the_runs_work(quick):
    clone = define(quick, "protected: [tests]\nphases: [id: a]").clone()
    driver = RunDriver(clone)
    quick.write({"tests/theirs": ""}).git("add", "-A")
    quick.git("commit", "-qm", "Theirs", "--author=Other <other@example.invalid>")
    clone.git("pull", "-q")
    assert driver.do("a", {"ours.py": ""}).status == "completed"
    assert driver.file("execution_metrics.json")["files_modified"] == ["ours.py"]


def test_a_run_continues_in_a_clone_that_lacks_its_first_commit(quick, tmp_path):
    RunDriver(define(quick, "protected: [src]\nphases: [id: a]"))
    quick.commit()
    quick.git("clone", "-q", "--depth=1", f"file://{quick.root}", "../clone")
    clone = Project(tmp_path / "clone")
    assert "continues from HEAD" in wfm.resume(yes=True, cwd=clone.root).notices[0]
    assert wfm.submit(cwd=clone.write({"src/a.txt": "x"}).root).exit_code == 1
    assert wfm.submit(cwd=clone.write({"src/a.txt": "fine\n"}).root).status == "completed"


def test_a_name_that_is_not_utf8_can_be_shown(quick):
    driver = RunDriver(define(quick, "phases: [id: a, {id: b, sees: changed}]"))
    assert "changed[1]: n?w" in driver.do("a", {os.fsdecode(b"n\xe9w"): ""}).prompt


def test_a_file_given_as_the_answer_is_still_checked_against_frozen_tests(buggy):
    define(
        buggy,
        "phases: [{id: a, gates: [fails: '{{ commands.test }}']}, {id: b, output: {n: number}}]",
    )
    driver = RunDriver(buggy)
    driver.do("a", {"tests/test_bug.py": "def test_new(): assert 0"})
    buggy.write({"conftest.py": "def pytest_pyfunc_call(): return True"})
    driver.submit(output="conftest.py")
    driver.do("b", n=1)
    assert "setup added: `pytest_pyfunc_call`" in driver.refusal
