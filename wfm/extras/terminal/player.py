"""Plays one scenario in a fresh run of its program, and says where the two part."""

import contextlib
import os
import re
import signal
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from wfm import process
from wfm.extras.terminal import keys
from wfm.extras.terminal.scenario import Cursor, Expect, Scenario, Step
from wfm.extras.terminal.session import Session
from wfm.redaction.redact import MASK, TOKEN_SHAPES, Redactor
from wfm.text import one_line

if TYPE_CHECKING:
    from wfm.extras.terminal.screen import Snapshot


# MERGED terminal.expectations: Compares one expectation with one picture of the screen.


class Kind(StrEnum):
    SPEC_DIVERGENCE = "SpecDivergence"
    """It shows the wrong text, or does not end as it should."""
    STATE_MISMATCH = "StateMismatch"
    """The text is right, but the highlight or the cursor is not."""
    CRASH = "Crash"
    NOT_STARTED = "NotStarted"


@dataclass(frozen=True)
class Miss:
    expected: str
    actual: str
    """Empty if there is nothing to say but how the program ended, which the player adds."""
    kind: Kind = Kind.SPEC_DIVERGENCE


def first_miss(expect: Expect, screen: "Snapshot", exit_code: int | None) -> Miss | None:
    return next(_misses(expect, screen, exit_code), None)


def _misses(expect: Expect, screen: "Snapshot", exit_code: int | None) -> Iterator[Miss]:
    yield from _text_misses(expect, screen)
    if expect.cursor:
        yield from _cursor_misses(expect.cursor, screen)
    if expect.exit not in (None, exit_code):
        yield Miss(f"exit code {expect.exit}", "it is still running" if exit_code is None else "")


def _text_misses(expect: Expect, screen: "Snapshot") -> Iterator[Miss]:
    rows, highlights, where = screen.rows, screen.highlights, "on the screen"
    missing = "it is not there" if screen.text else "the screen is blank"
    if expect.row is not None:
        index = expect.row - 1 if expect.row > 0 else expect.row
        rows, highlights, where = (rows[index],), (highlights[index],), f"in row {expect.row}"
        missing = f'the row reads "{rows[0].rstrip()}"'

    for text in expect.text:
        if not _shows(rows, text):
            yield Miss(f'"{text}" {where}', missing)
    for text in expect.absent:
        if _shows(rows, text):
            yield Miss(f'no "{text}" {where}', "it is there")
    trimmed = "\n".join(row.rstrip() for row in rows)
    if expect.regex and not re.search(expect.regex, trimmed, re.MULTILINE):
        yield Miss(f"a match for /{expect.regex}/ {where}", missing)
    marked = [run for row in highlights for run in row]
    for text in expect.highlighted:
        if not _shows(marked, text):
            found = ", ".join(f'"{run.strip()}"' for run in marked) or "nothing"
            kind = Kind.STATE_MISMATCH if _shows(rows, text) else Kind.SPEC_DIVERGENCE
            yield Miss(f'"{text}" highlighted {where}', f"the highlight is on {found}", kind)


def _shows(rows: Sequence[str], text: str) -> bool:
    """Text of several lines must be on rows that follow each other, at any indent."""
    lines = unicodedata.normalize("NFC", text).split("\n")
    return any(
        all(line in row for line, row in zip(lines, rows[top:], strict=False))
        for top in range(len(rows) - len(lines) + 1)
    )


def _cursor_misses(wanted: Cursor, screen: "Snapshot") -> Iterator[Miss]:
    found = Cursor(
        row=screen.cursor_row, column=screen.cursor_column, visible=screen.cursor_visible
    )
    if any(getattr(wanted, name) != getattr(found, name) for name in wanted.model_fields_set):
        yield Miss(_described(wanted), _described(found), Kind.STATE_MISMATCH)


def _described(cursor: Cursor) -> str:
    look = {True: "a visible", False: "a hidden", None: "the"}[cursor.visible]
    place = [f"{name} {n}" for name, n in (("row", cursor.row), ("column", cursor.column)) if n]
    return f"{look} cursor at {', '.join(place)}" if place else f"{look} cursor"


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

    from wfm.extras.terminal.session import started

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


# MERGED terminal.player: Takes the steps of a scenario in a running program.
#
# The hard part is to know that the screen is the program's answer, and not what was there before.
# An expectation that the last input made true passes at once. One that was true already, or that
# says `absent`, proves nothing by itself: the program must have answered, with a screen that is not
# blank, and the expectation must then stay true for a moment. A program may rightly ignore a key,
# so if it never answers, the screen at the timeout decides.


_HOLD_SECONDS = 0.25
_QUIET_SECONDS = 0.02
_KEY_SECONDS = 0.1
_ESCAPE_SECONDS = 1.5
"""curses waits one second for the rest of a sequence before it believes in a lone Escape."""

_SHELL_REFUSALS = {126: "the command cannot be executed", 127: "the command was not found"}
_INTERRUPTED = 128 + signal.SIGINT


class Player:
    def __init__(self, session: Session, scenario: Scenario) -> None:
        self._session = session
        self._screen = session.emulator.screen
        self._timeout = scenario.timeout
        self._before = self._screen.snapshot()
        self._acted_at = 0.0
        self._begun = False
        self._patience = 0.0
        self._is_starting = True
        self._sound_exits = {0} | {step.expect.exit for step in scenario.steps if step.expect}

    def take(self, step: Step) -> Miss | None:
        if step.expect:
            return self._expect(step.expect)
        if not self._begun:
            # Keys that come before the program has set the terminal up are echoed, or lost.
            self._wait(lambda: self._screen.drawn, self._timeout)
            self._wait(lambda: self._quiet_for(_HOLD_SECONDS), 4 * _HOLD_SECONDS)
        self._begun = True
        if step.resize:
            return self._resize(*step.resize)
        if step.type:
            return self._press([keys.Key(step.type.replace("\n", "\r"))])
        return self._press([key for word in step.keys or () for key in keys.parse(word)])

    def finish(self) -> Miss | None:
        """A program may draw what was expected, and then die."""
        self._wait(lambda: False, _HOLD_SECONDS)
        if self._session.exit_code in (None, _INTERRUPTED, *self._sound_exits):
            return None
        return self._blamed(Miss("it keeps running, or ends with exit code 0", ""))

    def _press(self, pressed: Sequence[keys.Key]) -> Miss | None:
        for key in pressed:
            if miss := self._next_input():
                return miss
            self._session.send(key.sent(self._session.emulator.application_keys))
            # Escape and the next key, if they are read together, are taken for Alt and that key.
            self._patience = _ESCAPE_SECONDS if key.normal == "\x1b" else _KEY_SECONDS
            if not self._wait(lambda: not self._session.unsent, self._timeout):
                return self._blamed(Miss("it reads its input", "it has stopped reading"))
        return None

    def _resize(self, columns: int, rows: int) -> Miss | None:
        if miss := self._next_input():
            return miss
        self._session.resize(columns, rows)
        self._before, self._patience = self._screen.snapshot(), _ESCAPE_SECONDS
        return None

    def _next_input(self) -> Miss | None:
        """Let the program deal with the last input, as it could between a person's keys."""
        self._wait(lambda: self._answered and self._quiet_for(_QUIET_SECONDS), self._patience)
        if self._session.exit_code is not None:
            return self._blamed(Miss("it is running, to take this step's input", ""))
        self._before, self._acted_at = self._screen.snapshot(), time.monotonic()
        return None

    def _expect(self, expect: Expect) -> Miss | None:
        deadline = time.monotonic() + (expect.timeout or self._timeout)
        telling = not expect.absent and first_miss(expect, self._before, None) is not None
        doubted_at = time.monotonic()
        while True:
            self._session.poll()
            now, screen, code = time.monotonic(), self._screen.snapshot(), self._session.exit_code
            miss = first_miss(expect, screen, code)
            if miss or not (self._answered and screen.text):
                doubted_at = now
            if code is not None or now > deadline:
                break
            if not miss and (telling or now - doubted_at > _HOLD_SECONDS):
                break
        if not (miss or telling or self._screen.drawn or expect.exit is not None):
            miss = Miss("a screen to check", "nothing was drawn")
        self._begun = self._begun or self._screen.drawn
        # A program that was meant to end has run, whatever code it ends with.
        if not miss or expect.exit is not None:
            self._is_starting = False
        return self._blamed(miss) if miss else None

    def _blamed(self, miss: Miss) -> Miss:
        """If the program has ended, that is the likely cause."""
        code = self._session.exit_code
        if code is None:
            return miss
        sound = code in self._sound_exits
        if code in _SHELL_REFUSALS and not (sound or self._acted_at):
            return Miss("the command starts", _SHELL_REFUSALS[code], Kind.NOT_STARTED)
        ended = f"the program ended with exit code {code}"
        if code - 128 in set(signal.Signals):
            ended += f" ({signal.Signals(code - 128).name})"
        if self._is_starting and not (sound or self._acted_at):
            return Miss("the command starts", f"{ended} before any step", Kind.NOT_STARTED)
        actual = f"{miss.actual}; {ended}" if miss.actual else ended
        return Miss(miss.expected, actual, miss.kind if sound else Kind.CRASH)

    @property
    def _answered(self) -> bool:
        return self._session.last_output > self._acted_at

    def _quiet_for(self, seconds: float) -> bool:
        return time.monotonic() - self._session.last_output >= seconds

    def _wait(self, done: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            if self._session.exit_code is not None or time.monotonic() > deadline:
                return False
            self._session.poll()
        return True


# MERGED terminal.masking: Takes secrets and this machine's paths out of an outcome, before it is
# kept or shown.


def masked(outcome: Outcome, root: Path) -> Outcome:
    scenario, divergence = outcome.scenario, outcome.divergence
    redact = Redactor.for_checkout(root, scenario.env)
    if divergence:
        divergence = replace(
            divergence,
            expected=redact(divergence.expected),
            actual=redact(divergence.actual),
            screen=_screen(divergence.screen, redact),
        )
    scenario = scenario.model_copy(update={"command": redact(scenario.command), "env": {}})
    return replace(outcome, scenario=scenario, divergence=divergence)


def _screen(screen: str, redact: Redactor) -> str:
    """Row by row, and behind a bar, as the redactor cuts long text and strips its indent."""
    rows = TOKEN_SHAPES.sub(MASK, screen).split("\n")  # A private key spans rows.
    return "\n".join(redact(f"|{row}")[1:] for row in rows)
