import subprocess
import sys

import pytest

from wfm.errors import InputError
from wfm.extras.terminal.scenario import load_scenarios

HEAD = "command: app\nscenarios:\n  - name: One\n    steps:\n"


def load(root, content):
    (root / "s.yaml").write_bytes(content.encode())
    return load_scenarios(root, ["s.yaml"])


def with_steps(*steps):
    return HEAD + "".join(f"      - {step}\n" for step in steps)


def test_a_scenario_has_the_settings_of_its_file_unless_it_gives_its_own(tmp_path):
    two = "  - {name: Two, command: true, size: 9x5, env: {B: on}, steps: [expect: x]}\n"
    content = "env: {A: 1, B: 2}\nspec: ./a.md\n" + with_steps("expect: x") + two
    first, second = load(tmp_path, content)
    assert (first.command, first.size, first.line, first.step_lines) == ("app", (80, 24), 5, (7,))
    assert (second.command, second.size, second.spec) == ("true", (9, 5), "a.md")
    assert second.env == {"A": "1", "B": "on"}


@pytest.mark.parametrize("word", ["no", "on", "yes", "1", "010", "1.10", "~", "null", "1:30", "="])
def test_values_are_read_as_typed(tmp_path, word):
    steps = (f"{name}: {word}" for name in ("keys", "type", "expect"))
    pressed, typed, expected = load(tmp_path, with_steps(*steps))[0].steps
    assert (pressed.keys, typed.type, expected.expect.text) == ((word,), word, (word,))


def test_a_bom_and_crlf_change_nothing(tmp_path):
    content = with_steps("keys: a b", "expect: |\n          x\n          y")
    saved = "\ufeff" + content.replace("\n", "\r\n") + "\r\n"
    assert load(tmp_path, saved) == load(tmp_path, content)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("kyes: a", 'did you mean "keys"'),
        ("expect: {absnt: a}", 'did you mean "absent"'),
        ("expect: {cursor: {colum: 1}}", 'did you mean "column"'),
        ("keys: Down Entr", 'did you mean "Enter"'),
        ("keys:", "keys"),
        ("{keys: a, expect: b}", "a step is one of"),
        ("expect:", "give the text"),
        ("expect: {}", "give text"),
        ("expect: {absent: []}", "give text"),
        ("expect: {regex: '.*'}", "cannot fail"),
        ("expect: {regex: '('}", "not a valid regular expression"),
        ("expect: {row: 25, text: a}", "no row 25"),
        ("expect: {row: 0, text: a}", "no row 0"),
        ("expect: {row: 1, exit: 0}", "a row goes with"),
        ("expect: {text: a, timeout: nan}", "timeout"),
        ("resize: 9999x1", "like 80x24"),
    ],
)
def test_a_bad_step_is_refused_at_its_line(tmp_path, step, said):
    with pytest.raises(InputError) as refused:
        load(tmp_path, with_steps("expect: ready", step))
    assert refused.value.message.startswith("s.yaml:6: ")
    assert said in f"{refused.value.message} {refused.value.hint}"
    assert refused.value.hint


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "s.yaml:1: "),
        (with_steps("keys: q"), 's.yaml:3: "One" expects nothing'),
        (with_steps("expect: {exit: 0}", "keys: q"), "s.yaml:6: the program has ended"),
        (with_steps("expect: a").replace("command", "spec"), 's.yaml:3: "One" has no command'),
        (with_steps("expect: a") + "  - {name: One, steps: [expect: b]}", "s.yaml:6: a second"),
        (with_steps("expect: a") + "cwd: ../other", "s.yaml:6: .*root of the repository"),
        ("#" * 2**21, "larger than 1 MiB"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_refused(tmp_path, content, said):
    with pytest.raises(InputError, match=said):
        load(tmp_path, content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such scenario file"):
        load_scenarios(tmp_path, ["gone.yaml"])


def test_the_terminal_libraries_are_not_imported_until_a_scenario_plays():
    script = "import sys, wfm.extras.terminal.actions\n"
    script += "assert not {'pyte', 'ptyprocess'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script], check=True)
