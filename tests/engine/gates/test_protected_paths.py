from wfm.engine.approvals import record_approval
from wfm.runs.protected_paths import deny_reason

from helpers.runs import Player, define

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

    player = Player(define(quick.write({"tests/old": ""}), FLOW))
    assert denied() == ["src/a.txt", "k/a.pem", "tests/old", "tests/new"]
    player.do("look")
    assert denied() == ["k/a.pem"]
    player.do("red", {"src/a.txt": "BAD"})
    assert denied() == ["k/a.pem", "tests/old"]
    player.abort()
    assert denied() == []


def test_a_hooks_approval_runs_no_gate_and_counts_only_once_they_have(quick):
    player = Player(
        define(quick, "phases: [{id: a, gates: [passes: '{{ commands.test }}', approval: true]}]")
    )
    player.do("a")
    quick.write({"src/a.txt": "BAD"})
    assert record_approval(cwd=quick.root).choices == [f"wfm next --run {player.id}"]
    assert len(player.events("checked")) == 1
    assert player.next_step().exit_code == 1
