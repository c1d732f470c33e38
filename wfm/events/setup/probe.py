"""Finds out which hooks really reach wfm, by running them. Nobody else's hook is run."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from wfm import process
from wfm.events import PROBE
from wfm.events.setup import chaining, install, scripts
from wfm.git import hooks
from wfm.git.checkout import Checkout
from wfm.git.command import unbound_environment
from wfm.memory.bank import Bank

_TIMEOUT_SECONDS = 30
_REINSTALL = "run `wfm hooks install`"
_UNANSWERED = f"it does not reach wfm: {_REINSTALL}"


@dataclass(frozen=True)
class Status:
    name: str
    installed: bool
    fires: bool
    problem: str | None = None


def hook_status(checkout: Checkout, directory: Path, event: str) -> Status:
    """`directory` is where git looks for hooks."""
    own, part = checkout.common_dir / "hooks", checkout.common_dir / scripts.HOOK
    if not part.exists() and not scripts.is_shim(chaining.slot(own, event)):
        return Status(event, False, False, f"not installed: {_REINSTALL}")
    if install.is_private(checkout, directory):
        script = chaining.slot(directory, event)
        argv, is_wired = [str(script)], scripts.is_shim(script)
        unwired = f"it was removed, or another hook has replaced it: {_REINSTALL}"
    else:
        script = install.shared_script(directory, event)
        argv, is_wired = [str(part), event], install.calls_wfm(script, event)
        place = install.shown(checkout, script)
        unwired = f"git uses {place}, which does not call wfm: `wfm hooks install` prints the line"
    if not is_wired:
        return Status(event, False, False, unwired)
    for file in (directory / event, Path(argv[0])):
        if not os.access(file, os.X_OK):
            problem = f"{install.shown(checkout, file)} is missing or not executable"
            return Status(event, True, False, problem)
    if directory.name == "_" and os.environ.get("HUSKY") == "0":
        return Status(event, True, False, "HUSKY=0 turns Husky's hooks off")
    fires = _answers(checkout, argv)
    return Status(event, True, fires, None if fires else _UNANSWERED)


def driver_status(bank: Bank) -> Status:
    name, command = "merge driver", hooks.merge_driver(bank.checkout)
    if command is None or scripts.DRIVER_CALL not in command:
        return Status(name, False, False, f"not installed: {_REINSTALL}")
    filled = re.sub("%([%OAB])", lambda match: "%" if match[1] == "%" else os.devnull, command)
    if not _answers(bank.checkout, ["/bin/sh", "-c", filled]):
        return Status(name, True, False, _UNANSWERED)
    if not hooks.is_merged_by_wfm(bank.checkout, bank.index):
        return Status(name, True, False, ".gitattributes does not ask for it: run `wfm init`")
    return Status(name, True, True)


def _answers(checkout: Checkout, argv: list[str]) -> bool:
    word = os.urandom(8).hex()
    environment = unbound_environment() | {PROBE: word}
    done = process.supervise(argv, cwd=checkout.root, env=environment, timeout=_TIMEOUT_SECONDS)
    return done.succeeded and word in done.output
