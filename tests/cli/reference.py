"""Writes docs/reference/commands.md from the commands themselves: `make docs`."""

import re
import sys

import click

from wfm.cli.main import cli

INTRODUCTION = """\
# Commands

`git wfm` is the same program as `wfm`. Every command works from any directory of a checkout.

Every command takes `--help` and `--json`. With the latter, stdout is exactly
[one JSON object](json.md), for errors too. Progress, questions and errors go to stderr.
Nothing asks without a terminal. Closing the pipe, as `head` does, neither stops a command nor
changes its exit code.

| Exit | Meaning |
|---|---|
| 0 | Done. For `implement`: a verified branch, no findings, or a `--no-verify` or `--dry-run` that worked. |
| 1 | It ran and the answer is no: a gate refused, a run failed, nothing could be verified, a CRITICAL fix or a task failed, or a check found problems. |
| 2 | Bad usage or input. Nothing changed. |
| 3 | A plan or a run is waiting for a person, or is paused. |
| 70 | A bug in wfm. The message names a log with the traceback. |
| 130 | Interrupted. |
"""  # noqa: E501
SHARED_OPTIONS = re.compile(
    r"(\nOptions:\n)?  --json +Print one JSON object on stdout\.\n  -h, --help .*\n?"
)


def pages(group, path):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        is_group = isinstance(command, click.Group)
        if not is_group or command.invoke_without_command:
            context = click.Context(
                command, info_name=f"{path} {name}", terminal_width=100, **cli.context_settings
            )
            text = SHARED_OPTIONS.sub("", command.get_help(context))
            yield f"## {path} {name}\n\n```\n{text}\n```\n"
        if is_group:
            yield from pages(command, f"{path} {name}")


def render():
    return "\n".join([INTRODUCTION, *pages(cli, "wfm")])


if __name__ == "__main__":
    sys.stdout.write(render())
