"""What git and agents call, and what puts that in place.

`answers.py` and `checking/` answer git's hooks, and `setup/` installs them. `agents/` answers an
agent's hooks, and `connecting/` installs those. `doctor.py` says whether all of it works.
"""

REFUSED = 10
"""The exit code for "no". Python exits with 1 if wfm is broken, which must not block."""

PROBE = "WFM_HOOK_PROBE"
"""While this variable is set, a hook only repeats its value, to show that it reaches wfm."""
