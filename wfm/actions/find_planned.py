"""The action `find_planned`."""

import re
from typing import Any

from wfm.actions import Job, action
from wfm.actions._texts import inside, text_of
from wfm.wording import listed, one_line

_MARK = re.compile(r"\bPLANNED\b|(?i:\bstatus\W+planned\b|[(\[]planned[)\]])")


@action(inputs={"specs": [], "meant": []}, output={"planned": ["text"]})
def find_planned(job: Job) -> dict[str, Any]:
    """Lists the lines of `specs` that mark something as planned, less the `meant` ones
    (FILE:LINE)."""
    meant = listed(job.inputs["meant"])
    return {
        "planned": [
            f"{path}:{number}: {one_line(line, 100)}"
            for path in dict.fromkeys(listed(job.inputs["specs"]))
            for number, line in enumerate(text_of(inside(job, path)).split("\n"), 1)
            if _MARK.search(line) and f"{path}:{number}" not in meant
        ]
    }
