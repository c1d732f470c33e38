"""The entry point of `wfm`, `git wfm` and `python -m wfm`."""

import os
import sys


def main() -> None:
    # Paths and messages come from JSON and from git as UTF-8, which other locales cannot encode.
    if sys.getfilesystemencoding() != "utf-8":
        words = [word.encode("utf-8", "surrogateescape") for word in sys.orig_argv[1:]]
        os.execv(sys.executable, [os.fsencode(sys.executable), b"-Xutf8", *words])
    # Agent hooks skip click: it is slow to import, and its usage exit code would block the agent.
    if sys.argv[1:2] == ["hook"] and {"-h", "--help"}.isdisjoint(sys.argv):
        from wfm.events import agent_hook

        sys.exit(agent_hook.main([word for word in sys.argv[2:] if word != "--json"]))
    from wfm.cli import main as command_line

    command_line.main()


if __name__ == "__main__":
    main()
