"""The errors that wfm raises on purpose. Anything else that escapes is a bug."""


class WfmError(Exception):
    """An error whose message says what went wrong and where, and whose hint says what to do."""

    exit_code = 1

    def __init__(self, message: str, hint: str | None = None, *, detail: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.detail = detail
        """Output of the command that the message is about."""

    def describe(self) -> str:
        """The message and the hint on one line."""
        return f"{self.message}; {self.hint}" if self.hint else self.message


class InputError(WfmError):
    """Bad usage or input. Nothing was changed."""

    exit_code = 2


class GitError(WfmError):
    """A git command failed unexpectedly."""


class UnverifiableError(WfmError):
    """The project's checks give no usable result, for a reason that no change caused."""
