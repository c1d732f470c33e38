import re

from cli.reference import commands, render

from helpers.projects import CHECKOUT


def test_the_command_reference_is_current():
    assert (CHECKOUT / "docs/reference/commands.md").read_text() == render(), "run `make docs`"


def test_each_commands_section_names_all_its_options():
    sections = dict(re.findall(r"(?ms)^### wfm ([^\n]*)(.*?)(?=^#|\Z)", render()))
    missing = [
        (path, name)
        for path, command in commands().items()
        for param in command.params
        for name in (*param.opts, *param.secondary_opts)
        if name[0] == "-" and name != "--json" and name not in re.findall(r"[\w-]+", sections[path])
    ]
    assert missing == []
