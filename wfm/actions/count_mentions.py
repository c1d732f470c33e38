"""The action `count_mentions`."""

import re
from typing import Any

from wfm.actions import Job, action
from wfm.layout import META_PATH
from wfm.wording import listed

# Prose and wfm's own records name types without using them.
_CODE = (".", ":!*.md", f":!{META_PATH}")


@action(
    inputs={"names": []},
    output={"mentions": [{"name": "text", "files": "number", "lines": "number"}]},
)
def count_mentions(job: Job) -> dict[str, Any]:
    """Counts the files and the lines of code that have each of `names` as a whole word."""
    return {"mentions": [_counted(job, name) for name in listed(job.inputs["names"])]}


def _counted(job: Job, name: str) -> dict[str, Any]:
    search = ("grep", "--no-color", "--untracked", "-IcwFz", "-e", name, "--", *_CODE)
    counts = re.findall(r"\0(\d+)", job.checkout.ask("--no-literal-pathspecs", *search) or "")
    return {"name": name, "files": len(counts), "lines": sum(map(int, counts))}
