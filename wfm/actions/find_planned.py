"""Lists the lines of `specs` that mark something as planned, less the `meant` ones (FILE:LINE)."""

import re
from typing import Any

from wfm.actions import Job
from wfm.actions._texts import inside, text_of
from wfm.wording import listed, one_line

INPUTS: dict[str, Any] = {"specs": [], "meant": []}
OUTPUT: dict[str, Any] = {"planned": ["text"]}

_MARK = re.compile(r"\bPLANNED\b|(?i:\bstatus\W+planned\b|[(\[]planned[)\]])")


def perform(job: Job) -> dict[str, Any]:
    meant = listed(job.inputs["meant"])
    return {
        "planned": [
            f"{path}:{number}: {one_line(line, 100)}"
            for path in dict.fromkeys(listed(job.inputs["specs"]))
            for number, line in enumerate(text_of(inside(job, path)).split("\n"), 1)
            if _MARK.search(line) and f"{path}:{number}" not in meant
        ]
    }
