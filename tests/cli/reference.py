"""Writes docs/reference/commands.md from the commands themselves: `make docs`."""

import inspect
import re
import sys
from collections import Counter

import click

from wfm.cli.commands import COMMAND_GROUPS
from wfm.cli.help import descendants
from wfm.cli.main import cli

INTRODUCTION = """\
# Commands

`wfm COMMAND --help` shows the same text as this page, with examples. `git wfm` is the same program as `wfm`.
Every command works from any directory of a checkout, and asks nothing without a terminal.

Every command takes `--json`. Its stdout is then [one JSON object](json.md), for errors too.
Progress, questions and errors go to stderr. Closing the pipe, as `head` does, neither stops
a command nor changes its exit code.

| Exit | Meaning |
|---|---|
| 0 | Done. For `implement`: a verified branch, no findings, or a `--no-verify` or `--dry-run` that worked. |
| 1 | The answer is no: a gate refused, a run failed, nothing could be verified, a CRITICAL fix or a task failed, or a check found problems. |
| 2 | Bad usage or input. Nothing changed. |
| 3 | A plan or a run is waiting for a person, or is paused. |
| 70 | A bug in wfm. The message names a log with the traceback. |
| 130 | Interrupted. |

## Shared options

Each command below names those that it takes, in brackets.
"""  # noqa: E501
SHARED_FROM = 3
"""How many commands must have the same option, with the same help, for it to be described once."""


def commands():
    """Each command that does something by itself, by its path."""
    return {
        path: command
        for path, command in descendants(cli)
        if not isinstance(command, click.Group) or command.invoke_without_command
    }


def options_of(command):
    """Each option and its help, as `--help` shows them, without `--json` and numeric ranges."""
    context = click.Context(command)
    options = (param for param in command.params if isinstance(param, click.Option))
    records = filter(None, (option.get_help_record(context) for option in options))
    return [
        (name, re.sub(r"  \[\S*x[<>]\S*\]$", "", text))
        for name, text in records
        if (name, text) != ("--json", "Print one JSON object on stdout.")
    ]


def option_list(options):
    formatter = click.HelpFormatter(width=100)
    with formatter.indentation():
        formatter.write_dl(options)
    return formatter.getvalue()


def prose(text):
    """Help text as Markdown. A paragraph that click does not rewrap becomes a code block."""
    paragraphs = filter(None, inspect.cleandoc(text).split("\n\n"))
    return [f"```{each[1:]}\n```" if each[0] == "\b" else each for each in paragraphs]


def section(path, command, shared):
    context, options = click.Context(command), options_of(command)
    own = [option for option in options if option not in shared]
    usage = [piece for param in command.params for piece in param.get_usage_pieces(context)]
    usage += [f"[{name.split()[0]}]" for name, text in options if (name, text) in shared]
    lines = [f"wfm {path} {' '.join(usage)}\n"] if usage else []
    lines += [option_list(own)] if own else []
    block = ["```\n" + "".join(lines) + "```"] if lines else []
    before_examples = command.epilog.rpartition("\b")[0]
    parts = [f"### wfm {path}", *prose(command.help), *block, *prose(before_examples)]
    return "\n\n".join(parts) + "\n"


def render():
    listed = commands()
    counts = Counter(option for command in listed.values() for option in options_of(command))
    shared = [option for option, count in counts.items() if count >= SHARED_FROM]
    parts = [INTRODUCTION, f"```\n{option_list(shared)}```\n"]
    for heading, names in COMMAND_GROUPS.items():
        parts.append(f"## {heading}\n")
        parts += [
            section(path, listed[path], shared) for path in listed if path.split()[0] in names
        ]
    return "\n".join(parts)


if __name__ == "__main__":
    sys.stdout.write(render())
