from wfm.engine.approvals import record_approval
from wfm.runs.protected_paths import deny_reason

from helpers.runs import RunDriver, define

FLOW = """
protected: ["*.pem"]
phases:
  - {id: look, gates: [{unchanged: true, except: docs/}]}
  - {id: red, gates: [fails: "{{ commands.test }}"]}
  - {id: green, gates: [passes: "{{ commands.test }}", approval: true]}
"""


def test_a_hook_is_told_which_edits_the_gates_would_refuse(quick):
    def denied():
        paths = ("src/a.txt", "docs/x.md", "k/a.pem", "tests/old", "tests/new", ".cline/n.md")
        return [path for path in paths if deny_reason(str(quick.root), path)]

    driver = RunDriver(define(quick.write({"tests/old": ""}), FLOW))
    assert denied() == ["src/a.txt", "k/a.pem", "tests/old", "tests/new"]
    driver.do("look")
    assert denied() == ["k/a.pem"]
    driver.do("red", {"src/a.txt": "BAD"})
    assert denied() == ["k/a.pem", "tests/old"]
    driver.abort()
    assert denied() == []


def test_a_hooks_approval_runs_no_gate_and_counts_only_once_they_have(quick):
    driver = RunDriver(
        define(quick, "phases: [{id: a, gates: [passes: '{{ commands.test }}', approval: true]}]")
    )
    driver.do("a")
    quick.write({"src/a.txt": "BAD"})
    assert record_approval(cwd=quick.root).choices == [f"wfm next --run {driver.id}"]
    assert len(driver.events("checked")) == 1
    assert driver.next_step().exit_code == 1
