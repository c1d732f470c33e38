from cli.reference import render

from helpers.projects import CHECKOUT


def test_the_command_reference_is_current():
    assert (CHECKOUT / "docs/reference/commands.md").read_text() == render(), "run `make docs`"
