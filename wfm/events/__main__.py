"""`python -m wfm.events EVENT [ARGUMENTS]`, which the hooks and the merge driver call."""

import os
import sys

from wfm.events import PROBE, REFUSED


def main(event: str, *arguments: str) -> int:
    from wfm.events import git_hooks

    if probe := os.environ.get(PROBE):
        sys.stdout.write(f"{probe}\n")
        return 0
    if event == "merge":  # A crash here makes the driver fall back on git's own merge.
        return 0 if git_hooks.merge(*arguments) else REFUSED
    try:
        answer = git_hooks.BY_EVENT[event](*arguments)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        answer = git_hooks.Answer([f"skipped {event} ({cause}); run `wfm doctor`"])
    for line in answer.lines:
        printable = (letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
        sys.stderr.write(f"wfm: {''.join(printable)}\n")
    return REFUSED if answer.refused else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
