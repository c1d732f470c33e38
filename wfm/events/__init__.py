"""git's hooks: installing them, and answering them."""

REFUSED = 10
"""The exit code for "no". Python exits with 1 if wfm is broken, which must not block."""

PROBE = "WFM_HOOK_PROBE"
"""While this variable is set, a hook only repeats its value, to show that it reaches wfm."""
