"""Options that several commands share."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from wfm import readers

_MAX_STDIN_BYTES = 8 * readers.MIB

_Callback = TypeVar("_Callback", bound=Callable[..., Any])


def _inherit_json(context: click.Context, option: click.Parameter, as_json: bool) -> bool:
    """Let a group's `--json` apply to its subcommand, as in `wfm proposals --json show ID`."""
    return as_json or bool(context.parent and context.parent.params.get("as_json"))


json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    callback=_inherit_json,
    help="Print one JSON object on stdout.",
)


def repeated(*names: str, metavar: str, help: str) -> Callable[[_Callback], _Callback]:
    return click.option(*names, metavar=metavar, multiple=True, help=f"{help} Repeatable.")


def flag(*names: str, help: str) -> Callable[[_Callback], _Callback]:
    return click.option(*names, is_flag=True, help=help)


def text_option(name: str, *, help: str) -> Callable[[_Callback], _Callback]:
    return click.option(name, default="", metavar="TEXT", help=help)


why_option = text_option("--why", help="The reason, which is recorded.")


run_option = click.option("--run", metavar="ID", help="Which run, if several are open.")
model_option = click.option("--model", metavar="NAME", help="The agent's model.")
phase_option = click.option("--phase", metavar="ID", help="Which phase, if several are open.")
autonomy_option = click.option(
    "--autonomy", metavar="LEVEL", help="dry-run, assist, guarded or autonomous."
)
set_option = click.option(
    "--set",
    "inputs",
    metavar="NAME=VALUE",
    multiple=True,
    callback=lambda context, option, pairs: dict(map(_parse_assignment, pairs)),
    help="Set an input of the workflow. Repeatable.",
)


def limit_options(command: _Callback) -> _Callback:
    for name, kind, unit, help in (
        ("--max-cost", float, "DOLLARS", "The cost limit for the run."),
        ("--max-turns", int, "N", "The turn limit for each step. Default: 100."),
        ("--timeout", float, "SECONDS", "The time limit for each step. Default: 1800."),
    ):
        command = click.option(name, type=kind, metavar=unit, help=help)(command)
    return command


def text_or_stdin(text: str) -> str:
    if text != "-":
        return text
    data = readers.read_prefix(sys.stdin.buffer, _MAX_STDIN_BYTES) if sys.stdin else b""
    readers.check_size(len(data), _MAX_STDIN_BYTES, "stdin", "pass a summary instead")
    return readers.decode_strict(data, "stdin", "replace")


verify_option = repeated(
    "--verify", metavar="CMD", help="A command that must pass. Default: the project's tests."
)
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="Run the checks on this Dask scheduler's workers."
)


def scratch_options(command: _Callback) -> _Callback:
    options: list[Callable[[_Callback], _Callback]] = [
        repeated("--setup", metavar="CMD", help="A command that sets up the scratch tree."),
        repeated("--copy", metavar="PATTERN", help="Ignored files to copy into it, such as .env."),
        click.option(
            "--timeout",
            type=float,
            metavar="SECONDS",
            help="The time limit for each command. Default: ten times the usual, up to 1800.",
        ),
        flag("--no-cache", help="Do not reuse results of earlier runs."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def verification_options(command: _Callback) -> _Callback:
    command = scratch_options(command)
    command = flag("--allow-failing", help="Tolerate tests that already fail, and no others.")(
        command
    )
    return verify_option(flag("--no-verify", help="Run no checks.")(command))


def _parse_assignment(typed: str) -> tuple[str, str]:
    name, equals, value = typed.partition("=")
    if not equals:
        raise click.BadParameter(f'write "{typed}" as NAME=VALUE')
    return name, value
