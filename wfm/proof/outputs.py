"""The files that `wfm prove` has written, which are no part of the change that it judges."""

import contextlib
import re
import stat
from pathlib import Path

from wfm.checks.work import read_work
from wfm.git.changes import Work
from wfm.git.repo import Repo

SARIF_MARK = {"properties": {"producer": "wfm prove"}}
"""What its SARIF begins with."""
HTML_MARK = "<!doctype html>\n<!-- wfm prove -->"
"""What its page begins with."""

_HEAD_BYTES = 100
_OPENING = re.compile(
    rb'\{\s*(?:"properties": \{\s*"producer": "wfm prove"|"proved": \w+,\s*"exit_code": )|'
    + re.escape(HTML_MARK.encode())
)


def read_change(repo: Repo, base: str) -> Work:
    """The work since `base`, less the untracked results of earlier proofs."""
    untracked = (repo.root / path for path in repo.new_files())
    return read_work(repo, base, list(filter(is_output, untracked)))


def is_output(file: Path) -> bool:
    """Whether it holds a proof, as SARIF, JSON or HTML."""
    with contextlib.suppress(OSError):
        if stat.S_ISREG(file.lstat().st_mode):
            with file.open("rb") as stream:
                return bool(_OPENING.match(stream.read(_HEAD_BYTES)))
    return False
