"""How a newcomer finds a command: the list by job, the examples, and hints for a wrong name."""

import importlib
import sys
from collections.abc import Iterator
from typing import cast

import click

from wfm.errors import InputError
from wfm.wording import nearest

# Each command's module, which is imported only when it is needed, and its line in `wfm --help`.
_JOBS = {
    "Land findings": {
        "implement": ("implement", "Commit the fixes that pass your checks, on a new branch"),
        "revert": ("revert", "Take one fix out again"),
    },
    "Set up": {
        "init": ("memory", "Make the memory bank and the settings"),
        "connect": ("connect", "Give a coding agent wfm's hooks, tools and skill"),
        "hooks": ("hooks", "Install or remove the git hooks"),
        "completion": ("completion", "Print the completion script for a shell"),
    },
    "Remember": {
        "session": ("session", "Begin with a briefing, and end with a record"),
        "task": ("task", "Open and close a task log"),
        "focus": ("session", "Say what this branch is about"),
        "remember": ("notes", "Store a note or a decision"),
        "recall": ("notes", "Search the memory bank"),
        "error": ("task", "Record a failure, and show like ones"),
        "save": ("memory", "Commit wfm's files, and nothing else"),
        "memory": ("memory", "Verify, seal or restore the bank"),
    },
    "Run workflows": {
        "run": ("run", "Plan a request, and drive an agent through it"),
        "route": ("route", "Say which workflows a request needs"),
        "workflows": ("workflows", "List the workflows, or import one"),
        "explain": ("workflows", "Explain a workflow, a run, a pattern or a proposal"),
        "status": ("runs", "Show where a run stands"),
        "history": ("runs", "List the runs"),
        "comments": ("comments", "Obey the commands in issue comments"),
    },
    "Lead a run, as its agent": {
        "start": ("runs", "Begin a workflow in this checkout"),
        "next": ("runs", "Print the open phase's prompt"),
        "submit": ("runs", "Hand the phase in, to have its gates checked"),
        "ask": ("runs", "Put a question to the person"),
        "checkpoint": ("runs", "Pause"),
        "resume": ("runs", "Go on after a pause or a kill"),
    },
    "Decide about a run, as a person": {
        "approve": ("decisions", "Approve the phase that waits"),
        "reject": ("decisions", "Send it back"),
        "modify": ("decisions", "Change the scope"),
        "answer": ("decisions", "Answer the agent's question"),
        "retry": ("decisions", "Give fresh attempts"),
        "skip": ("decisions", "Pass over a phase"),
        "switch": ("decisions", "Start another workflow on the same request"),
        "abort": ("decisions", "End the run"),
    },
    "Improve": {
        "learn": ("learning", "Find patterns in past runs, and propose amendments"),
        "patterns": ("learning", "List, confirm or dismiss the patterns"),
        "proposals": ("proposals", "List the amendments, and decide about them"),
        "dashboard": ("dashboard", "Write one HTML page of it all"),
    },
    "Keep in order": {
        "check": ("check", "Grade the workflows, and find damage or secrets"),
        "doctor": ("doctor", "Report on git, the bank, the hooks and the agents"),
        "prune": ("prune", "Clear old runs and caches"),
    },
    "For agents' programs to start": {
        "mcp": ("mcp", "Serve the tools and the bank by MCP"),
        "hook": ("hook", "Answer an agent's event"),
    },
}
_COMMANDS = {name: entry for job in _JOBS.values() for name, entry in job.items()}
_ON_WINDOWS = {*_JOBS["Remember"], "init", "completion", "workflows", "route", "check"}
"""The rest start /bin/sh, or end process groups."""


def examples(*lines: str, after: str = "") -> str:
    """An epilog. A test parses each line."""
    heading = "Examples:" if lines[1:] else "Example:"
    return f"{after}\n\n\b\n" + "\n  ".join([heading, *lines])


def descendants(
    group: click.Group, path: tuple[str, ...] = ()
) -> Iterator[tuple[str, click.Command]]:
    """Every command below `group`, by the words that call it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = cast(click.Command, group.get_command(context, name))
        yield " ".join((*path, name)), command
        if isinstance(command, click.Group):
            yield from descendants(command, (*path, name))


class Group(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (ctx.resilient_parsing or args[0].startswith("-") or self.get_command(ctx, args[0])):
            raise InputError(
                f'"{args[0]}" is not a command of `{ctx.command_path}`', self.hint(ctx, args[0])
            )
        return super().resolve_command(ctx, args)

    def hint(self, ctx: click.Context, typed: str) -> str:
        return nearest(typed.lower(), self.list_commands(ctx))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # click would cut each sentence off at the end of the line.
        with formatter.section("Commands"):
            formatter.write_dl([(n, c.get_short_help_str(200)) for n, c in self.commands.items()])


class Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"wfm.cli.{_COMMANDS[cmd_name][0]}")
        return cast(click.Command, getattr(module, "next_" if cmd_name == "next" else cmd_name))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        is_posix_only = args[0] in _COMMANDS.keys() - _ON_WINDOWS
        if sys.platform == "win32" and is_posix_only and {"-h", "--help"}.isdisjoint(args):
            raise InputError(f"`wfm {args[0]}` does not work on Windows", "run it under WSL")
        return super().resolve_command(ctx, args)

    def hint(self, ctx: click.Context, typed: str) -> str:
        import difflib

        if " " in typed.strip():
            return 'for a request in plain words, use `wfm run "REQUEST"`'
        # `wfm seal` means `wfm memory seal`, and `wfm aprove` the shorter of two.
        paths = sorted((path for path, _ in descendants(self)), key=len, reverse=True)
        meant = {path.rpartition(" ")[2]: path for path in paths} | {"version": "--version"}
        close = difflib.get_close_matches(typed.lower(), meant, n=1, cutoff=0.7)
        return f"did you mean `wfm {meant[close[0]]}`?" if close else "`wfm --help` lists them"

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for heading, job in _JOBS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in job.items()])
