"""Plays one scenario in a fresh run of its program, and says where the two part."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from wfm import process
from wfm.terminal.expectations import Kind, Miss
from wfm.terminal.scenario import Scenario
from wfm.wording import one_line

_MAX_WIDTH = 600


@dataclass(frozen=True)
class Divergence:
    step: int
    """Counted from 1."""
    line: int
    expected: str
    actual: str
    screen: str
    kind: Kind


@dataclass(frozen=True)
class Outcome:
    scenario: Scenario
    divergence: Divergence | None = None


def play(scenario: Scenario, root: Path) -> Outcome:
    from wfm.terminal.player import Player
    from wfm.terminal.session import started

    cwd, (columns, rows) = root / scenario.cwd, scenario.size
    with contextlib.ExitStack() as stack:
        try:
            _check_startable(scenario, cwd)
            session = stack.enter_context(
                started(scenario.command, cwd=cwd, env=scenario.env, columns=columns, rows=rows)
            )
        except OSError as error:
            return _diverged(scenario, 1, Miss("the command starts", str(error), Kind.NOT_STARTED))
        player = Player(session, scenario)
        for number, step in enumerate(scenario.steps, 1):
            miss = player.take(step)
            if miss is None and number == len(scenario.steps):
                miss = player.finish()
            if miss:
                return _diverged(scenario, number, miss, session.emulator.screen.snapshot().text)
    return Outcome(scenario)


def _check_startable(scenario: Scenario, cwd: Path) -> None:
    if not (cwd.is_dir() and os.access(cwd, os.X_OK)):
        raise OSError(f'there is no folder "{scenario.cwd}" to run it in')
    # The shell's exit code for bad syntax is 2, which would pass for the program's own.
    parsed = process.call(["/bin/sh", "-n", "-c", scenario.command], cwd=cwd, env={})
    if not parsed.succeeded:
        raise OSError(parsed.output)


def _diverged(scenario: Scenario, step: int, miss: Miss, screen: str = "") -> Outcome:
    line = scenario.step_lines[step - 1]
    if miss.kind is Kind.NOT_STARTED:
        step, line = 1, scenario.command_line
    expected, actual = _printable(miss.expected), _printable(miss.actual)
    return Outcome(scenario, Divergence(step, line, expected, actual, screen, miss.kind))


def _printable(text: str) -> str:
    """Runs of spaces are kept where possible, as they may be the very difference."""
    text = text.strip().replace("\n", r"\n")
    return text if text.isprintable() and len(text) <= _MAX_WIDTH else one_line(text, _MAX_WIDTH)
