"""Help output: the grouped list of commands, examples, and hints for a mistyped command."""

import pkgutil
import sys
from collections.abc import Iterator
from typing import cast

import click

from wfm.cli.commands import COMMAND_GROUPS, COMMANDS, WINDOWS_COMMANDS
from wfm.errors import InputError
from wfm.text import did_you_mean


def examples(*lines: str, after: str = "") -> str:
    """Format example command lines as a help epilog. The tests check that each one parses."""
    heading = "Examples:" if lines[1:] else "Example:"
    return f"{after}\n\n\b\n" + "\n  ".join([heading, *lines])


def descendants(
    group: click.Group, path: tuple[str, ...] = ()
) -> Iterator[tuple[str, click.Command]]:
    """Yield every command below `group` with its path, such as `task start`."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = cast(click.Command, group.get_command(context, name))
        yield " ".join((*path, name)), command
        if isinstance(command, click.Group):
            yield from descendants(command, (*path, name))


class Group(click.Group):
    """A command group that suggests a correction for an unknown subcommand."""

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
        # click would truncate each summary to one line.
        with formatter.section("Commands"):
            formatter.write_dl([(n, c.get_short_help_str(200)) for n, c in self.commands.items()])


class RootGroup(Group):
    """The `wfm` group, which imports a command only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return cast(
            click.Command, pkgutil.resolve_name(f"wfm.cli.commands.{COMMANDS[cmd_name][0]}")
        )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        is_posix_only = args[0] in COMMANDS.keys() - WINDOWS_COMMANDS
        if sys.platform == "win32" and is_posix_only and {"-h", "--help"}.isdisjoint(args):
            raise InputError(f"`wfm {args[0]}` does not work on Windows", "run it under WSL")
        return super().resolve_command(ctx, args)

    def hint(self, ctx: click.Context, typed: str) -> str:
        import difflib

        if " " in typed.strip():
            return 'for a request in plain words, use `wfm run "REQUEST"`'
        # Subcommands match too (`seal` is `memory seal`). On a tie, the shortest path wins.
        paths = sorted((path for path, _ in descendants(self)), key=len, reverse=True)
        by_word = {path.rpartition(" ")[2]: path for path in paths} | {"version": "--version"}
        close = difflib.get_close_matches(typed.lower(), by_word, n=1, cutoff=0.7)
        return f"did you mean `wfm {by_word[close[0]]}`?" if close else "`wfm --help` lists them"

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, group in COMMAND_GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in group.items()])
