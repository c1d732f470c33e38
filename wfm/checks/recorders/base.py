"""The interface of a recorder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wfm.checks.recording import Recording, Request
from wfm.process import Completed


@dataclass
class Recorder:
    """Passes a request to one ecosystem's test runners, and reads what they did. It serves one run.

    A command may hide a runner behind `make` or a script, so a recorder reaches it only through the
    environment, and must do nothing and cost nothing where its runners do not start.
    """

    request: Request
    root: Path
    """The tree that is tested. Paths are relative to it, and the command starts there."""
    folder: Path
    """Its own empty folder. Write here whenever a test ends, or a long run looks like a hang."""

    @classmethod
    def sees_lines(cls) -> bool:
        """Whether this machine has the tools that it needs to see executed lines."""
        return True

    def prepare(self, env: Mapping[str, str]) -> dict[str, str]:
        """The variables to set, given those that the command would otherwise have."""
        raise NotImplementedError

    def collect(self, done: Completed, recording: Recording) -> None:
        """Add to `recording`. The command may have been killed at any point."""
        raise NotImplementedError
