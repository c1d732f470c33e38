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

    if "UV" in os.environ:
        _undo_uvx_path()
    command_line.main()


def _undo_uvx_path() -> None:
    """uvx puts wfm's environment first on PATH, where its Python would hide the project's."""
    from pathlib import Path

    first, _, rest = os.environ.get("PATH", "").partition(os.pathsep)
    own = Path(sys.prefix).resolve()
    if Path(first).resolve().parent != own or os.environ.get("VIRTUAL_ENV") == sys.prefix:
        return
    # It is in uv's cache, or is an installed tool. Any other may be the project's own.
    if (own.parent.parent / "CACHEDIR.TAG").exists() or (own / "uv-receipt.toml").exists():
        os.environ["PATH"] = rest


if __name__ == "__main__":
    main()
