"""The shell text that installing writes, from the templates in `hooks/`."""

import os
import re
import shlex
import sys
from pathlib import Path

from wfm.events import REFUSED
from wfm.events.answers import BY_EVENT
from wfm.events.checking.scope import PATHSPECS
from wfm.store import places

EVENTS = tuple(BY_EVENT)
HOOK = "wfm/hook"
"""Where wfm's part of every hook lies, in the git directory that all work trees share."""
DRIVER_CALL = "-E -P -m wfm.events merge %O %A %B"

_MARK = b"\n# Installed by wfm."


def shim(event: str, slot: str) -> bytes:
    # A link to a shim would make the earlier hook call itself.
    unlinked = "|".join(["*.sample", *EVENTS, *(f"{name}.legacy" for name in EVENTS)])
    return _filled("shim", EVENT=event, SLOT=slot, UNLINKED=unlinked)


def is_shim(file: Path) -> bool:
    return not file.is_symlink() and _MARK in opening(file)


def opening(file: Path) -> bytes:
    if not file.is_file():
        return b""
    with file.open("rb") as stream:
        return stream.read(2**16)


def hook() -> bytes:
    return _filled(
        "hook",
        PYTHON=shlex.quote(sys.executable),
        PACKAGE=shlex.quote(str(Path(__file__).parent.with_name("__main__.py"))),
        PATHSPECS=shlex.join(PATHSPECS),
        REFUSED=str(REFUSED),
    )


def calling_line(event: str) -> str:
    """For a hook that a team shares. It does nothing in a clone without wfm's hooks."""
    find = f'wfm_hook="$(git rev-parse --git-common-dir)/{HOOK}"'
    return f'{find}; [ ! -x "$wfm_hook" ] || "$wfm_hook" {event} "$@" || exit'


def merge_driver() -> str:
    python = shlex.quote(sys.executable).replace("%", "%%")
    return (
        f"{python} {DRIVER_CALL} 2>/dev/null; case $? in 0) ;; {REFUSED}) exit 1 ;; "
        "*) git merge-file -L ours -L base -L theirs %A %O %B ;; esac"
    )


def _filled(template: str, **values: str) -> bytes:
    text = (places.packaged("hooks") / template).read_text("utf-8")
    return os.fsencode(re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], text))
