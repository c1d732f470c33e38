import json
import re
import shutil
import time
from pathlib import Path

import pytest

from wfm import InputError, user_regex
from wfm.extras.terminal.player import play
from wfm.extras.terminal.report import as_findings
from wfm.extras.terminal.scenario import load_scenarios
from wfm.findings.model import Finding

from helpers.projects import CHECKOUT, is_running, require, wait_until

HERE = Path(__file__).parent
TODO = "python todo_app.py"


@pytest.fixture
def root(tmp_path):
    for name in ("todo_app.py", "todo.yaml"):
        shutil.copy(HERE / name, tmp_path)
    return tmp_path


@pytest.fixture
def run(root):
    def run(command, *steps, settings=""):
        head = f"command: {json.dumps(command)}\ntimeout: 30\n{settings}\nscenarios:\n- name: It\n"
        (root / "s.yaml").write_text(head + "  steps:\n" + "".join(f"  - {s}\n" for s in steps))
        return play(load_scenarios(root, ["s.yaml"])[0], root)

    return run


def test_a_valid_program_passes_its_scenarios_and_the_manuals(root):
    manual = (CHECKOUT / "docs/reference/built-in-workflows.md").read_text()
    (root / "manual.yaml").write_text(re.search("```yaml\n(.*?)```", manual, re.S)[1])
    outcomes = [play(each, root) for each in load_scenarios(root, ["todo.yaml", "manual.yaml"])]
    assert as_findings(outcomes) == []
    assert [len(each.scenario.steps) for each in outcomes] == [8, 3, 3, 9]


@pytest.mark.parametrize(
    ("fault", "index", "line", "category", "described"),
    [
        ("crash", 0, 13, "Crash", "RuntimeError: the list could not be saved"),
        ("move", 1, 21, "StateMismatch", 'the highlight is on "[ ] Buy milk"'),
        ("delete", 2, 27, "SpecDivergence", "│ [ ] Tea"),
    ],
)
def test_a_planted_bug_becomes_a_finding(root, fault, index, line, category, described):
    scenario = load_scenarios(root, ["todo.yaml"])[index]
    last = scenario.steps[-1]
    hurried = last.model_copy(update={"expect": last.expect.model_copy(update={"timeout": 1.5})})
    changes = {"env": {"TODO_FAULT": fault}, "steps": (*scenario.steps[:-1], hurried)}
    (found,) = as_findings([play(scenario.model_copy(update=changes), root)])
    finding = Finding.model_validate(found)
    assert (finding.file_path, finding.line_start) == ("todo.yaml", line)
    assert (finding.category, finding.related_files) == (category, ("todo_app.py",))
    assert described in finding.description


def test_keys_wait_for_a_slow_start_and_escape_stands_alone(run):
    steps = ("keys: a x Escape Down Space", "expect: {row: 3, regex: '\\[x\\] Walk'}")
    assert run(f"sleep 0.5; {TODO}", *steps).divergence is None


@pytest.mark.parametrize(
    "command", ["sleep 0.6; echo Error", r"printf '\033[2J'; sleep 0.6; echo Error"]
)
def test_absent_waits_for_the_first_drawing(run, command):
    assert run(command, "expect: {absent: Error}").divergence.actual.startswith("it is there")


def test_absent_fails_if_nothing_is_ever_drawn(run):
    outcome = run("sleep 60", "expect: {absent: Error, timeout: 0.3}")
    assert outcome.divergence.actual == "nothing was drawn"


@pytest.mark.parametrize("expect", ["Fine", "{absent: Error}"])
def test_the_screen_from_before_a_key_proves_nothing(run, expect):
    command = r"stty -echo; printf Fine; read x; sleep 0.6; printf '\rError'"
    outcome = run(command, "expect: Fine", "keys: Enter", f"expect: {expect}")
    assert (outcome.divergence.step, outcome.divergence.screen) == (3, "Error")


def test_a_key_may_be_ignored(run):
    steps = ("expect: Fine", "keys: x", "expect: {text: Fine, timeout: 0.3}")
    assert not run("stty -echo; echo Fine; sleep 60", *steps).divergence


@pytest.mark.parametrize(
    ("command", "settings"),
    [("no-such-app", ""), ("./todo.yaml", ""), ("echo 'open", ""), ("true", "cwd: gone")],
)
def test_a_command_that_cannot_start_is_not_a_divergence_of_the_program(run, command, settings):
    outcome = run(command, "expect: {absent: Error}", "keys: q", settings=settings)
    assert (outcome.divergence.kind, outcome.divergence.line) == ("NotStarted", 1)
    assert outcome.divergence.step == 1


def test_each_way_that_a_program_exits_is_reported(run):
    assert not run("echo usage; exit 2", "expect: usage", "expect: {exit: 2}").divergence
    assert run("echo usage; exit 2", "expect: usage").divergence.kind == "Crash"
    assert run("exit 2", "expect: usage", "expect: {exit: 2}").divergence.kind == "SpecDivergence"
    assert run("true", "expect: {exit: 1}").divergence.kind == "SpecDivergence"
    assert "SIGKILL" in run("kill -KILL $$", "expect: {exit: 0}").divergence.actual


def test_ctrl_c_reaches_the_program_and_spares_the_shell_around_it(run):
    program = "sh -c 'trap \"exit 7\" INT; echo ready; while :; do sleep 0.1; done'"
    assert not run(
        f"{program}; exit $?", "expect: ready", "keys: ctrl-c", "expect: {exit: 7}"
    ).divergence


def test_a_program_is_told_where_its_cursor_is(run):
    command = r"stty raw -echo; printf 'ab\033[6n'; head -c 6 | tr -d '\033'"
    assert run(command, "expect: 'ab[1;3R'").divergence is None


def test_the_program_does_not_inherit_our_terminal(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "7")
    monkeypatch.setenv("LANG", "C")
    assert run(TODO, "expect: {row: -1, regex: '^└─{78}┘$'}").divergence is None


@pytest.mark.parametrize(
    "command", ["yes", "cat /dev/urandom", r"stty raw; yes $(printf '\033[6n')", "kill -STOP $$"]
)
def test_a_flood_or_a_hang_ends_on_time(run, command):
    began = time.monotonic()
    outcome = run(command, "expect: {text: never shown, timeout: 0.3}")
    assert outcome.divergence.kind == "SpecDivergence"
    assert time.monotonic() - began < 15


@pytest.mark.parametrize("then", ["wait", "exit 0"])
def test_no_child_is_left_behind(run, root, then):
    command = f"trap '' HUP TERM; sleep 60 & echo $! > pid; echo ready; {then}"
    assert not run(command, "expect: ready").divergence
    wait_until(lambda: not is_running((root / "pid").read_text().strip()))


def test_a_fence_on_the_screen_does_not_end_the_reports(run):
    (finding,) = as_findings([run("echo '```'", "expect: other")])
    assert finding["description"].endswith("````text\n```\n````")


def test_an_endless_match_is_ended(run, monkeypatch):
    monkeypatch.setattr(user_regex, "MAX_SECONDS", 0.05)
    with pytest.raises(InputError, match="takes more than"):
        run(f"echo {'a' * 70}b", "expect: {regex: '(a|aa)+$'}")


def test_less(run):
    require("less")
    steps = (
        "expect: {row: 1, regex: ^1$}",
        "keys: Down PageDown",
        "expect: {row: 1, regex: ^25$}",
        "keys: /77 Enter",
        "expect: {row: 1, highlighted: 77}",
        "keys: q",
        "expect: {exit: 0, absent: 77}",
    )
    assert run("seq 200 | less", *steps).divergence is None


def test_vim(run, root):
    require("vim")
    steps = (
        "expect: '~'",
        "keys: i",
        "type: no 日本",
        "keys: Escape yyp",
        'expect: {text: "no 日本\\nno 日本", cursor: {row: 2, column: 1}}',
        "keys: :wq Enter",
        "expect: {exit: 0}",
    )
    assert run("vim --clean note", *steps).divergence is None
    assert (root / "note").read_text() == "no 日本\n" * 2
