"""The handlers that git's hooks and agents' hooks call.

Installed git hooks run `python -m wfm.events`, so this package must keep its name.
"""

REFUSED = 10
"""The exit code that blocks git. Python exits with 1 if wfm is broken, which must not block."""

PROBE = "WFM_HOOK_PROBE"
"""While this variable is set, a hook only prints its value, to show that it reaches wfm."""
