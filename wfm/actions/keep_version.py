"""The action `keep_version`."""

import json
from typing import Any

from wfm.actions import Job, action
from wfm.actions._texts import inside, text_of
from wfm.store.files import write_atomically


@action(inputs={"at": ""})
def keep_version(job: Job) -> dict[str, Any]:
    """Keeps the text of the work as it stands in the file `at`, for `diff_version`."""

    # Every other file is as the base commit has it.
    kept = {path: text_of(job.checkout.root / path) for path in (*job.changed, *job.unrelated)}
    write_atomically(inside(job, job.inputs["at"]), json.dumps(kept).encode())
    return {}
