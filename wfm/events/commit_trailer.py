"""Adds the trailers that link a commit to the open task and run.

An empty message or an unedited template gets none, since git would then accept it.
"""

import os
import re
from pathlib import Path

from wfm.files import write_disposable
from wfm.git import hooks
from wfm.memory.bank import Bank
from wfm.memory.task_log import open_task
from wfm.runs import index

_SCISSORS = b" ------------------------ >8 ------------------------"


def remember_template(bank: Bank, file: Path) -> None:
    """Save the template for commit-msg, which is not told that there was one."""
    write_disposable(_template_file(bank), file.read_bytes())


def add_trailers(bank: Bank, file: Path, *, edited: bool) -> None:
    message, prefix = file.read_bytes(), os.fsencode(hooks.comment_prefix(bank.checkout))
    # Without an editor, `#12 is fixed` is a subject. git's own comments have a space after the #.
    comment = re.compile(re.escape(prefix) + (b"" if edited else rb"(?:\s|$)"))
    template = _take_template(bank) if edited else b""
    lines = _message_lines(message, prefix, comment)
    if not lines or lines == _message_lines(template, prefix, comment):
        return
    task, runs = open_task(bank), index.open_runs_on_branch(bank.checkout)
    # Of several, a commit belongs to the one that is being worked on.
    run = next((run for run in runs if run.status == "running"), next(iter(runs), None))
    has_comments = edited or any(map(comment.match, message.splitlines()))
    for name, id in (("Wfm-Task", task and task.id), ("Wfm-Run", run and run.run)):
        if id:
            trailer = f"{name}: {' '.join(id.split())}"
            message = hooks.with_trailer(bank.checkout, message, trailer, has_comments=has_comments)
            write_disposable(file, message)


def _message_lines(message: bytes, prefix: bytes, comment: re.Pattern[bytes]) -> list[bytes]:
    """The lines that count as a message."""
    lines = message.partition(prefix + _SCISSORS)[0].splitlines()
    kept = (line.strip() for line in lines if not comment.match(line))
    return [line for line in kept if line and not line.startswith(b"Signed-off-by:")]


def _take_template(bank: Bank) -> bytes:
    file = _template_file(bank)
    template = file.read_bytes() if file.is_file() else b""
    file.unlink(missing_ok=True)
    return template


def _template_file(bank: Bank) -> Path:
    return bank.checkout.git_dir / "wfm/template"
