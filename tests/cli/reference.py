"""Writes docs/commands.md from the commands themselves: `make docs`."""

import sys

import click

from wfm.cli.main import cli

INTRODUCTION = """\
# Commands

`git wfm` is the same program as `wfm`. Every command works from any directory of a checkout.

With `--json`, stdout is exactly one JSON object, for errors too; [formats](formats.md#json-output)
lists its keys. Progress, questions and errors go to stderr. Nothing asks without a terminal.

| Exit | Meaning |
|---|---|
| 0 | A verified branch, no findings, or a `--no-verify` or `--dry-run` that worked. |
| 1 | It ran and the answer is no: nothing landed, nothing could be verified, or a CRITICAL fix failed. |
| 2 | Bad usage or input. Nothing changed. |
| 3 | A plan is waiting for a person. |
| 70 | A bug in wfm. The message names a log with the traceback. |
| 130 | Interrupted. |
"""  # noqa: E501


def render():
    parts = [INTRODUCTION]
    for name, command in cli.commands.items():
        context = click.Context(command, info_name=f"wfm {name}", terminal_width=100)
        parts.append(f"## wfm {name}\n\n```\n{command.get_help(context)}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    sys.stdout.write(render())
