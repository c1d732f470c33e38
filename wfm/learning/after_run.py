"""Learns from a run as soon as it ends, for every front end."""

import os
from typing import TYPE_CHECKING

from wfm.errors import WfmError
from wfm.git.repo import Repo
from wfm.runs.index import FINAL_STATUSES

if TYPE_CHECKING:
    from wfm.engine.status import Position


def after_command(position: "Position", cwd: str | os.PathLike[str] = ".") -> None:
    """If the run has ended, create the proposals that it supports, and add notices of them."""
    if position.status not in FINAL_STATUSES:
        return
    try:
        from wfm.learning.learn import learn_from_run  # Too slow to import for every command.

        position.notices += learn_from_run(Repo.discover(cwd), position.run or "")
    except Exception as error:  # Even a bug here must not hide how the run ended.
        why = error.message if isinstance(error, WfmError) else f"{type(error).__name__}: {error}"
        notice = f"nothing was learned from this run ({why}); `wfm learn` tries again"
        position.notices.append(notice)
