"""The action `find_placeholders`."""

import re
from typing import Any

from wfm.actions import Job, action
from wfm.git.snapshot import added_lines
from wfm.wording import one_line

_MARK = re.compile(
    rb"(?:#|//|/\*|<!--|--|^\s*[*;%])\s*(?:TO-?DO|FIX-?ME|XXX)\b"
    rb"|(?:#|//)\s*(?:\.\.\. *)?(?i:(?:your )?(?:code|implementation) (?:goes )?here)"
    rb"|\b(?:todo|unimplemented)!\("
)
_MAX_BYTES = 2**20
_SHOWN = 30


@action(output={"placeholders": ["text"]})
def find_placeholders(job: Job) -> dict[str, Any]:
    """Lists the marks of unfinished work, such as a to-do comment, in the lines that the run
    added."""

    found = []
    for path in job.changed:
        file = job.checkout.root / path
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_BYTES:
            continue
        if b"\0" in (data := file.read_bytes()):
            continue
        marked = {n: line for n, line in enumerate(data.split(b"\n"), 1) if _MARK.search(line)}
        added = added_lines(job.checkout, job.base, path) if marked else None
        found += [
            f"{path}:{number}: {one_line(line.decode(errors='replace'), 100)}"
            for number, line in marked.items()
            if added is None or number in added
        ]
    return {"placeholders": found[:_SHOWN]}
