"""How a newcomer finds a command: the list by job, the examples, and hints for a wrong name."""

import pkgutil
import sys
from collections.abc import Iterator
from typing import cast

import click

from wfm.errors import InputError
from wfm.text import did_you_mean

# Each command's function, imported only when it is needed, and its line in `wfm --help`.
_JOBS = {
    "Land findings": {
        "implement": (
            "wfm.cli.implement:implement",
            "Commit the fixes that pass your checks, on a new branch",
        ),
        "revert": ("wfm.cli.implement:revert", "Take one fix out again"),
    },
    "Set up": {
        "init": ("wfm.cli.memory:init", "Make the memory bank and the settings"),
        "connect": ("wfm.cli.connect:connect", "Give a coding agent wfm's hooks, tools and skill"),
        "hooks": ("wfm.cli.hooks:hooks", "Install or remove the git hooks"),
        "completion": ("wfm.cli.completion:completion", "Print the completion script for a shell"),
    },
    "Remember": {
        "session": ("wfm.cli.session:session", "Begin with a briefing, and end with a record"),
        "task": ("wfm.cli.task:task", "Open and close a task log"),
        "focus": ("wfm.cli.session:focus", "Say what this branch is about"),
        "remember": ("wfm.cli.memory:remember", "Store a note or a decision"),
        "recall": ("wfm.cli.memory:recall", "Search the memory bank"),
        "error": ("wfm.cli.task:error", "Record a failure, and show like ones"),
        "save": ("wfm.cli.memory:save", "Commit wfm's files, and nothing else"),
        "memory": ("wfm.cli.memory:memory", "Verify, seal or restore the bank"),
    },
    "Run workflows": {
        "run": ("wfm.cli.run:run", "Plan a request, and drive an agent through it"),
        "route": ("wfm.cli.route:route", "Say which workflows a request needs"),
        "workflows": ("wfm.cli.workflows:workflows", "List the workflows, or import one"),
        "explain": (
            "wfm.cli.workflows:explain",
            "Explain a workflow, a run, a pattern or a proposal",
        ),
        "status": ("wfm.cli.runs:status", "Show where a run stands"),
        "history": ("wfm.cli.runs:history", "List the runs"),
        "comments": ("wfm.cli.comments:comments", "Obey the commands in issue comments"),
    },
    "Lead a run, as its agent": {
        "start": ("wfm.cli.runs:start", "Begin a workflow in this checkout"),
        "next": ("wfm.cli.runs:next_", "Print the open phase's prompt"),
        "submit": ("wfm.cli.runs:submit", "Hand the phase in, to have its gates checked"),
        "ask": ("wfm.cli.runs:ask", "Put a question to the person"),
        "checkpoint": ("wfm.cli.runs:checkpoint", "Pause"),
        "resume": ("wfm.cli.runs:resume", "Go on after a pause or a kill"),
    },
    "Decide about a run, as a person": {
        "approve": ("wfm.cli.approvals:approve", "Approve the phase that waits"),
        "reject": ("wfm.cli.approvals:reject", "Send it back"),
        "modify": ("wfm.cli.approvals:modify", "Change the scope"),
        "answer": ("wfm.cli.approvals:answer", "Answer the agent's question"),
        "retry": ("wfm.cli.approvals:retry", "Give fresh attempts"),
        "skip": ("wfm.cli.approvals:skip", "Pass over a phase"),
        "switch": ("wfm.cli.approvals:switch", "Start another workflow on the same request"),
        "abort": ("wfm.cli.approvals:abort", "End the run"),
    },
    "Improve": {
        "learn": ("wfm.cli.learning:learn", "Find patterns in past runs, and propose amendments"),
        "patterns": ("wfm.cli.learning:patterns", "List, confirm or dismiss the patterns"),
        "proposals": ("wfm.cli.proposals:proposals", "List the amendments, and decide about them"),
        "dashboard": ("wfm.cli.dashboard:dashboard", "Write one HTML page of it all"),
    },
    "Keep in order": {
        "check": ("wfm.cli.check:check", "Grade the workflows, and find damage or secrets"),
        "doctor": ("wfm.cli.doctor:doctor", "Report on git, the bank, the hooks and the agents"),
        "prune": ("wfm.cli.prune:prune", "Clear old runs and caches"),
    },
    "For agents' programs to start": {
        "mcp": ("wfm.cli.mcp:mcp", "Serve the tools and the bank by MCP"),
        "hook": ("wfm.cli.hooks:hook", "Answer an agent's event"),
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
        return did_you_mean(typed.lower(), self.list_commands(ctx))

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
        return cast(click.Command, pkgutil.resolve_name(_COMMANDS[cmd_name][0]))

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
