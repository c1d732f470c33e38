import os
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from wfm.workflows.templates import ShellText, render_command

AWKWARD = st.text("ab '\"\\$`;&|*(){}\n#~é", max_size=12)
QUOTINGS = st.sampled_from(["{{ x }}", '"{{ x }}"', "'{{ x }}'", "a\\'{{ x }}", '"\'{{ x }}"'])


def arguments(script, values):
    done = subprocess.run(["sh", "-c", script], env=os.environ | values, capture_output=True)
    return done.stdout.decode().split("\0")[:-1]


@settings(max_examples=100)
@given(AWKWARD, QUOTINGS)
def test_a_value_is_one_argument_as_run_and_as_shown(value, quoting):
    command = render_command(f"printf '%s\\0' {quoting} last", {"x": value})
    before = arguments(f"printf '%s\\0' {quoting.replace('{{ x }}', '@')}", {})[0]
    expected = [before.replace("@", value), "last"]
    assert arguments(command.script, command.values) == expected
    assert arguments(command.shown, {}) == expected


def test_a_list_is_several_arguments_and_a_configured_command_is_shell_text():
    command = render_command(
        "{{ run }} {{ files }}", {"run": ShellText("printf '%s\\0'"), "files": ["a b", "*"]}
    )
    assert arguments(command.script, command.values) == ["a b", "*"]


def test_a_value_is_not_parsed_in_a_here_document(tmp_path):
    command = render_command("cat <<END\n{{ x }}\nEND", {"x": "$(touch made)\nEND\ntouch made"})
    arguments(command.script, command.values)
    assert not (tmp_path / "made").exists()


def test_comments_and_here_documents_do_not_confuse_the_quoting():
    command = render_command(
        "# don't\ncat <<END\nit's {{ x }}\nEND\nprintf '|%s\\0' {{ x }}", {"x": "a b"}
    )
    assert arguments(command.script, command.values) == ["it's a b\n|a b"]


def test_a_line_that_fails_ends_a_command_of_several():
    assert arguments(render_command("false\nprintf 'ran\\0'", {}).script, {}) == []
