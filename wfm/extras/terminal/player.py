"""Plays one scenario against a fresh run of its program, and finds the first step that fails.

The hard part is to know that the screen shows the program's response, and not what was there
before. An expectation that the last input made true passes at once. One that was true already, or
that says `absent`, proves nothing by itself: the program must have responded, with a screen that is
not blank, and the expectation must then stay true for a moment. A program may legitimately ignore a
key, so if it never responds, the screen at the timeout decides.
"""

import contextlib
import os
import re
import signal
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wfm import process, user_regex
from wfm.extras.terminal import keys
from wfm.extras.terminal.report import Divergence, DivergenceKind, ScenarioResult
from wfm.extras.terminal.scenario import Cursor, Scenario, ScenarioStep, ScreenExpectation
from wfm.extras.terminal.screen import ScreenSnapshot
from wfm.extras.terminal.session import TerminalSession, start_session
from wfm.text import one_line

_MAX_WIDTH = 600
_HOLD_SECONDS = 0.25
_QUIET_SECONDS = 0.02
_KEY_SECONDS = 0.1
_ESCAPE_SECONDS = 1.5
"""curses waits one second for the rest of a sequence before it accepts a lone Escape."""

_SHELL_ERRORS = {126: "the command cannot be executed", 127: "the command was not found"}
_INTERRUPTED = 128 + signal.SIGINT


@dataclass(frozen=True)
class _Mismatch:
    expected: str
    actual: str
    """Empty if only the program's exit matters, which `_Player._with_exit` adds."""
    kind: DivergenceKind = DivergenceKind.SPEC_DIVERGENCE


def play(scenario: Scenario, root: Path) -> ScenarioResult:
    cwd, (columns, rows) = root / scenario.cwd, scenario.size
    with contextlib.ExitStack() as stack:
        try:
            _check_startable(scenario, cwd)
            session = stack.enter_context(
                start_session(
                    scenario.command, cwd=cwd, env=scenario.env, columns=columns, rows=rows
                )
            )
        except OSError as error:
            return _failed_outcome(
                scenario, 1, _Mismatch("the command starts", str(error), DivergenceKind.NOT_STARTED)
            )
        player = _Player(session, scenario)
        for number, step in enumerate(scenario.steps, 1):
            mismatch = player.run_step(step)
            if mismatch is None and number == len(scenario.steps):
                mismatch = player.finish()
            if mismatch:
                return _failed_outcome(
                    scenario, number, mismatch, session.emulator.screen.snapshot().text
                )
    return ScenarioResult(scenario)


def _check_startable(scenario: Scenario, cwd: Path) -> None:
    if not (cwd.is_dir() and os.access(cwd, os.X_OK)):
        raise OSError(f'there is no folder "{scenario.cwd}" to run it in')
    # The shell's exit code for bad syntax is 2, which would pass for the program's own.
    parsed = process.call(["/bin/sh", "-n", "-c", scenario.command], cwd=cwd, env={})
    if not parsed.succeeded:
        raise OSError(parsed.output)


def _failed_outcome(
    scenario: Scenario, step: int, mismatch: _Mismatch, screen: str = ""
) -> ScenarioResult:
    line = scenario.step_lines[step - 1]
    if mismatch.kind is DivergenceKind.NOT_STARTED:
        step, line = 1, scenario.command_line
    expected, actual = _printable(mismatch.expected), _printable(mismatch.actual)
    return ScenarioResult(scenario, Divergence(step, line, expected, actual, screen, mismatch.kind))


def _printable(text: str) -> str:
    """Runs of spaces are kept where possible, as they may be the very difference."""
    text = text.strip().replace("\n", r"\n")
    return text if text.isprintable() and len(text) <= _MAX_WIDTH else one_line(text, _MAX_WIDTH)


class _Player:
    def __init__(self, session: TerminalSession, scenario: Scenario) -> None:
        self._session = session
        self._screen = session.emulator.screen
        self._timeout = scenario.timeout
        self._before = self._screen.snapshot()
        self._acted_at = 0.0
        self._begun = False
        self._input_delay = 0.0
        self._is_starting = True
        self._expected_exits = {0} | {step.expect.exit for step in scenario.steps if step.expect}

    def run_step(self, step: ScenarioStep) -> _Mismatch | None:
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

    def finish(self) -> _Mismatch | None:
        """A program may draw what was expected, and then die."""
        self._wait(lambda: False, _HOLD_SECONDS)
        if self._session.exit_code in (None, _INTERRUPTED, *self._expected_exits):
            return None
        return self._with_exit(_Mismatch("it keeps running, or ends with exit code 0", ""))

    def _press(self, pressed: Sequence[keys.Key]) -> _Mismatch | None:
        for key in pressed:
            if mismatch := self._next_input():
                return mismatch
            self._session.send(key.encode(self._session.emulator.application_keys))
            # Escape and the next key, if they are read together, are taken for Alt and that key.
            self._input_delay = _ESCAPE_SECONDS if key.normal == "\x1b" else _KEY_SECONDS
            if not self._wait(lambda: not self._session.unsent, self._timeout):
                return self._with_exit(_Mismatch("it reads its input", "it has stopped reading"))
        return None

    def _resize(self, columns: int, rows: int) -> _Mismatch | None:
        if mismatch := self._next_input():
            return mismatch
        self._session.resize(columns, rows)
        self._before, self._input_delay = self._screen.snapshot(), _ESCAPE_SECONDS
        return None

    def _next_input(self) -> _Mismatch | None:
        """Let the program handle the last input, as it could between a person's key presses."""
        self._wait(
            lambda: self._has_responded and self._quiet_for(_QUIET_SECONDS), self._input_delay
        )
        if self._session.exit_code is not None:
            return self._with_exit(_Mismatch("it is running, to take this step's input", ""))
        self._before, self._acted_at = self._screen.snapshot(), time.monotonic()
        return None

    def _expect(self, expect: ScreenExpectation) -> _Mismatch | None:
        deadline = time.monotonic() + (expect.timeout or self._timeout)
        is_conclusive = (
            not expect.absent and _first_mismatch(expect, self._before, None) is not None
        )
        unconfirmed_at = time.monotonic()
        while True:
            self._session.poll()
            now, screen, code = time.monotonic(), self._screen.snapshot(), self._session.exit_code
            mismatch = _first_mismatch(expect, screen, code)
            if mismatch or not (self._has_responded and screen.text):
                unconfirmed_at = now
            if code is not None or now > deadline:
                break
            if not mismatch and (is_conclusive or now - unconfirmed_at > _HOLD_SECONDS):
                break
        if not (mismatch or is_conclusive or self._screen.drawn or expect.exit is not None):
            mismatch = _Mismatch("a screen to check", "nothing was drawn")
        self._begun = self._begun or self._screen.drawn
        # A program that was expected to exit did start, regardless of its exit code.
        if not mismatch or expect.exit is not None:
            self._is_starting = False
        return self._with_exit(mismatch) if mismatch else None

    def _with_exit(self, mismatch: _Mismatch) -> _Mismatch:
        """Add the program's exit to the mismatch, since it is the likely cause."""
        code = self._session.exit_code
        if code is None:
            return mismatch
        is_expected = code in self._expected_exits
        if code in _SHELL_ERRORS and not (is_expected or self._acted_at):
            return _Mismatch("the command starts", _SHELL_ERRORS[code], DivergenceKind.NOT_STARTED)
        ended = f"the program ended with exit code {code}"
        if code - 128 in set(signal.Signals):
            ended += f" ({signal.Signals(code - 128).name})"
        if self._is_starting and not (is_expected or self._acted_at):
            return _Mismatch(
                "the command starts", f"{ended} before any step", DivergenceKind.NOT_STARTED
            )
        actual = f"{mismatch.actual}; {ended}" if mismatch.actual else ended
        return _Mismatch(
            mismatch.expected, actual, mismatch.kind if is_expected else DivergenceKind.CRASH
        )

    @property
    def _has_responded(self) -> bool:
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


def _first_mismatch(
    expect: ScreenExpectation, screen: ScreenSnapshot, exit_code: int | None
) -> _Mismatch | None:
    return next(_mismatches(expect, screen, exit_code), None)


def _mismatches(
    expect: ScreenExpectation, screen: ScreenSnapshot, exit_code: int | None
) -> Iterator[_Mismatch]:
    yield from _text_mismatches(expect, screen)
    if expect.cursor:
        yield from _cursor_mismatches(expect.cursor, screen)
    if expect.exit not in (None, exit_code):
        yield _Mismatch(
            f"exit code {expect.exit}", "it is still running" if exit_code is None else ""
        )


def _text_mismatches(expect: ScreenExpectation, screen: ScreenSnapshot) -> Iterator[_Mismatch]:
    rows, highlights, where = screen.rows, screen.highlights, "on the screen"
    missing = "it is not there" if screen.text else "the screen is blank"
    if expect.row is not None:
        index = expect.row - 1 if expect.row > 0 else expect.row
        rows, highlights, where = (rows[index],), (highlights[index],), f"in row {expect.row}"
        missing = f'the row reads "{rows[0].rstrip()}"'

    for text in expect.text:
        if not _shows(rows, text):
            yield _Mismatch(f'"{text}" {where}', missing)
    for text in expect.absent:
        if _shows(rows, text):
            yield _Mismatch(f'no "{text}" {where}', "it is there")
    trimmed = "\n".join(row.rstrip() for row in rows)
    if expect.regex and not user_regex.search(expect.regex, trimmed, re.MULTILINE):
        yield _Mismatch(f"a match for /{expect.regex}/ {where}", missing)
    marked = [run for row in highlights for run in row]
    for text in expect.highlighted:
        if not _shows(marked, text):
            found = ", ".join(f'"{run.strip()}"' for run in marked) or "nothing"
            kind = (
                DivergenceKind.STATE_MISMATCH
                if _shows(rows, text)
                else DivergenceKind.SPEC_DIVERGENCE
            )
            yield _Mismatch(f'"{text}" highlighted {where}', f"the highlight is on {found}", kind)


def _shows(rows: Sequence[str], text: str) -> bool:
    """Text of several lines must be on rows that follow each other, at any indent."""
    lines = unicodedata.normalize("NFC", text).split("\n")
    return any(
        all(line in row for line, row in zip(lines, rows[top:], strict=False))
        for top in range(len(rows) - len(lines) + 1)
    )


def _cursor_mismatches(wanted: Cursor, screen: ScreenSnapshot) -> Iterator[_Mismatch]:
    found = Cursor(
        row=screen.cursor_row, column=screen.cursor_column, visible=screen.cursor_visible
    )
    if any(getattr(wanted, name) != getattr(found, name) for name in wanted.model_fields_set):
        yield _Mismatch(
            _describe_cursor(wanted), _describe_cursor(found), DivergenceKind.STATE_MISMATCH
        )


def _describe_cursor(cursor: Cursor) -> str:
    look = {True: "a visible", False: "a hidden", None: "the"}[cursor.visible]
    place = [f"{name} {n}" for name, n in (("row", cursor.row), ("column", cursor.column)) if n]
    return f"{look} cursor at {', '.join(place)}" if place else f"{look} cursor"
