"""The recorder for `go test`. The work is done in `wrappers/go_command.py`."""

from wfm.checks.recorders.wrapped import WrappingRecorder


class GoRecorder(WrappingRecorder):
    program = "go"
    wrapper = "go_command"
    suffix = ".go"
