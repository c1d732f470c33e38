"""`python -m wfm.events EVENT [ARGUMENTS]`, which the hooks and the merge driver call."""

import os
import sys

from wfm.events import PROBE, REFUSED, git_hooks


def main(event: str, *arguments: str) -> int:
    if probe := os.environ.get(PROBE):
        sys.stdout.write(f"{probe}\n")
        return 0
    if event == "merge":  # A crash here makes the driver fall back on git's own merge.
        return 0 if git_hooks.merge(*arguments) else REFUSED
    try:
        result = git_hooks.HANDLERS[event](*arguments)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        result = git_hooks.HookResult([f"skipped {event} ({cause}); run `wfm doctor`"])
    for line in result.lines:
        printable = (char if char.isprintable() else ascii(char)[1:-1] for char in line)
        sys.stderr.write(f"wfm: {''.join(printable)}\n")
    return REFUSED if result.refused else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
