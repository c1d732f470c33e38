"""The errors that wfm raises on purpose. Anything else that escapes is a bug."""


class WfmError(Exception):
    """What went wrong and where, with the next step to take."""

    exit_code = 1

    def __init__(self, message: str, hint: str | None = None, *, detail: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.detail = detail
        """Output of the command that the message is about."""

    def describe(self) -> str:
        """With its hint, for a place that has room for one line."""
        return f"{self.message}; {self.hint}" if self.hint else self.message


class InputError(WfmError):
    """Bad usage or input. Nothing was changed."""

    exit_code = 2


class GitError(WfmError):
    """A git command that should have worked did not."""


class UnverifiableError(WfmError):
    """The project's checks give no usable answer, through no fault of any change."""
