"""Edits to a workflow's file that keep every other byte. Nothing here does I/O."""

from wfm.errors import WfmError


class UnfitError(WfmError):
    """The change cannot be made to the workflow as it is now."""
