"""Live progress on stderr: one line that changes at a terminal, or else a line for each step."""

import sys
from typing import TYPE_CHECKING, Self

from wfm.cli.output import is_plain, safe, say

if TYPE_CHECKING:
    from rich.status import Status


class Progress:
    def __init__(self) -> None:
        self._status: Status | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()

    def __call__(self, message: str) -> None:
        if is_plain() or not sys.stderr.isatty():
            say(f"wfm: {safe(message)}", err=True)
            return
        from rich.console import Console
        from rich.text import Text

        self._status = self._status or Console(stderr=True).status("", spinner="line")
        self._status.update(Text(safe(message), no_wrap=True, overflow="ellipsis"))
        self._status.start()

    def pause(self) -> None:
        """Make way for a question. The next message resumes."""
        if self._status:
            self._status.stop()
