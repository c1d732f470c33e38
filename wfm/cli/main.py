"""The entry point, and the one place where errors become messages and exit codes."""

import contextlib
import gc
import itertools
import os
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

import wfm
from wfm.cli.help import RootGroup, examples
from wfm.cli.output import prepare_streams, print_json, print_problem, say
from wfm.errors import WfmError

_BUG, _INTERRUPTED = 70, 130


@click.group(
    cls=RootGroup,
    epilog=examples(
        "wfm prove",
        'wfm implement --scan "ruff check --output-format json" --verify pytest',
        "wfm init && wfm connect claude",
        'wfm run "Let tokens expire" --agent claude',
        after="`wfm COMMAND -h` shows each command's options and examples.",
    ),
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("--version", is_flag=True, help="Show the version.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
@click.pass_context
def cli(context: click.Context, version: bool, as_json: bool) -> None:
    """A git-native workflow manager for coding agents. Agents propose, git proves."""
    if version and as_json:
        print_json({"version": wfm.__version__})
    elif version:
        say(f"wfm {wfm.__version__}")
    elif context.invoked_subcommand:
        return
    elif as_json:
        raise click.UsageError("no command was given")
    else:
        say(context.get_help())
    context.exit()


def main() -> NoReturn:
    prepare_streams()
    if instruction := os.environ.get("_WFM_COMPLETE"):
        from wfm.cli.commands import completion

        completion.complete(cli, instruction)
        sys.exit(0)
    # Unwinding ends the running check's process group and removes the scratch work tree.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, signal.default_int_handler)
    # Most objects live until exit, so collecting costs time and frees little. This threshold,
    # and the freeze that skips the collections at exit, save a tenth or more of a short command.
    gc.set_threshold(100_000)
    exit_code = run_command(sys.argv[1:])
    gc.freeze()
    sys.exit(exit_code)


def run_command(arguments: Sequence[str]) -> int:
    """Run one command line, print any error, and return the exit code."""
    as_json = "--json" in arguments or ("--format", "json") in itertools.pairwise(arguments)
    if as_json and arguments[0] == "--json":  # Pass it on to the subcommand.
        arguments = [*arguments[1:], "--json"]
    if arguments and arguments[0] == "help":  # git intercepts `git wfm --help`.
        arguments = [*arguments[1:], "--help"]
    # Freed when memory runs out, so that the error can be printed. Untouched, it uses no RAM.
    reserve = bytes(2**23)
    try:
        return int(cli.main(arguments, prog_name="wfm", standalone_mode=False) or 0)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "wfm"
        if isinstance(error, click.exceptions.NoArgsIsHelpError):
            say(error.format_message(), err=True)
            return 2
        return _fail(WfmError(error.format_message(), f"see `{command} --help`"), 2, as_json)
    except click.Abort:
        interrupted = WfmError(
            "interrupted", "nothing is lost: repeat the command, or use `wfm resume`"
        )
        return _fail(interrupted, _INTERRUPTED, as_json)
    except WfmError as error:
        return _fail(error, error.exit_code, as_json)
    except MemoryError:
        del reserve
        hint = "give wfm more memory or less input; docs/limits.md has the supported sizes"
        return _fail(WfmError("out of memory", hint), 1, as_json)
    except OSError as error:
        return _fail(WfmError(str(error), _hint_for(error)), 1, as_json)
    except Exception as error:
        message = f"a bug in wfm: {type(error).__name__}: {error}"
        return _fail(WfmError(message, f"please report it with {_log_traceback()}"), _BUG, as_json)


def _fail(error: WfmError, exit_code: int, as_json: bool) -> int:
    print_problem(error)
    if as_json:
        problem = {"message": error.message, "hint": error.hint, "detail": error.detail}
        print_json({"error": problem, "exit_code": exit_code})
    return exit_code


def _hint_for(error: OSError) -> str:
    from wfm.user_dirs import variable_for

    hint = "check the free space and the permissions"
    variable = variable_for(str(error.filename)) if error.filename else None
    return f"{hint}, or set {variable} to a folder that you can write" if variable else hint


def _log_traceback() -> str:
    from wfm.user_dirs import crash_directory

    log = crash_directory() / f"crash-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    details = f"wfm {wfm.__version__}, Python {sys.version}\n{traceback.format_exc()}"
    with contextlib.suppress(OSError):
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(details, "utf-8", errors="backslashreplace")
        return f"the traceback in {log}"
    return f"this traceback:\n{details}"
