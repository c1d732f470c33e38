import json
import re
import shlex

import click
import pytest

from wfm.cli import main
from wfm.cli.help import descendants

COMMANDS = {"": main.cli, **dict(descendants(main.cli))}


def examples_of(command):
    """The words after each `wfm` in the help, as a shell would pass them."""
    shown = command.get_help(click.Context(command, **main.cli.context_settings))
    for line in re.split(r"\n  Examples?:\n", shown)[1].splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        calls = [[]]
        for word in lexer:
            calls.append([]) if word in ("|", "&&", "<", ">", ">>") else calls[-1].append(word)
        yield from (call[1:] for call in calls if call[0] == "wfm")


def parsed(words):
    """The command that the words call. Nothing runs."""
    command, path = main.cli, []
    while words and isinstance(command, click.Group) and not words[0].startswith("-"):
        name, command, words = command.resolve_command(click.Context(command), words)
        path.append(name)
    command.make_context("wfm", words, **main.cli.context_settings)
    return " ".join(path)


@pytest.mark.parametrize("path", COMMANDS)
def test_each_command_has_an_example_of_itself_and_all_its_examples_parse(path, tmp_path):
    (tmp_path / "shop").mkdir()
    called = [parsed(words) for words in examples_of(COMMANDS[path])]
    assert any(f"{each} ".startswith(f"{path} ".lstrip()) for each in called)


def test_an_outdated_example_would_be_noticed():
    with pytest.raises(click.UsageError):
        parsed(["task", "start", "Title", "--steps", "x"])


def test_the_help_lists_every_command_under_a_job(capsys):
    assert main.run_command(["-h"]) == 0
    shown = capsys.readouterr().out
    assert (
        shown.index("Start here:\n  prove ")
        < shown.index("\n  implement ")
        < shown.index("Set up:")
    )
    assert [path for path in COMMANDS if " " not in path and f"\n  {path}" not in shown] == []
    assert max(map(len, shown.splitlines())) <= 80


def test_help_is_also_a_word_and_a_bare_group_shows_its_own(capsys):
    assert main.run_command(["help", "task"]) == 0
    shown = capsys.readouterr().out
    assert (main.run_command(["task"]), capsys.readouterr().err) == (2, shown)
    assert shown.startswith("Usage: wfm task ")


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["stauts"], "`wfm status`"),
        (["aprove"], "`wfm approve`"),
        (["INIT"], "`wfm init`"),
        (["seal"], "`wfm memory seal`"),
        (["version"], "`wfm --version`"),
        (["task", "dne"], '"done"'),
        (["fix the login"], "`wfm run"),
        (["xyzzy"], "`wfm --help`"),
        (["task"], "`wfm task --help`"),
    ],
)
def test_a_wrong_command_gets_the_likely_one(words, hint, capsys):
    assert main.run_command([*words, "--json"]) == 2
    assert hint in json.loads(capsys.readouterr().out)["error"]["hint"]
