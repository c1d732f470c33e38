"""Passes the checks that an agent runs itself to the failures that `wfm task done` reads.

A command that passes is the usual event, and imports nothing slow unless it failed before.
"""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from wfm.agents.hooks import HookEvent
from wfm.errors import WfmError
from wfm.events.agent_session import SessionState
from wfm.text import one_line, short_hash, without_colour

if TYPE_CHECKING:
    from wfm.git.repo import Repo

_MAX_KEPT = 20


def note_failure(event: HookEvent, session: SessionState, repo: "Repo") -> None:
    """Only failing tests and the project's own commands count, and not a mistyped command."""
    from wfm.checks.output import failing_tests
    from wfm.config import Config
    from wfm.memory import failures
    from wfm.redaction.redact import Redactor

    script, commands = _script(event), {}
    with contextlib.suppress(WfmError):
        commands = Config.load(repo.root).commands.model_dump(exclude_none=True, exclude={"setup"})
    output = without_colour(event.text[-100_000:])
    is_test = bool(failing_tests(output)) or script == commands.get("test")
    if is_test or script in commands.values():
        shown = one_line(Redactor.for_checkout(repo.root)(script), 200)
        failures.record(repo, _key(event), f"`{shown}` failed", is_test=is_test)
        session.failed_checks = [*session.failed_checks[-_MAX_KEPT:], _key(event)]


def note_pass(event: HookEvent, session: SessionState, root: Path) -> None:
    if not session.failed_checks or (key := _key(event)) not in session.failed_checks:
        return
    from wfm.git.repo import Repo
    from wfm.memory import failures

    failures.clear(Repo.discover(root), [key])
    session.failed_checks = [other for other in session.failed_checks if other != key]


def _script(event: HookEvent) -> str:
    return "\n".join(event.tool.scripts).strip()


def _key(event: HookEvent) -> str:
    """A digest, since a command line can hold a secret."""
    return short_hash(_script(event), 16)
