"""The action `diff_version`."""

import difflib
import json
from typing import Any

from wfm.actions import Job, action
from wfm.actions._texts import as_text, inside, text_of
from wfm.store.files import write_atomically


@action(inputs={"since": "", "to": ""}, output={"edited": ["text"], "diff": "text"})
def diff_version(job: Job) -> dict[str, Any]:
    """Writes `to` a file how the work has changed `since` `keep_version`, and lists the `edited`
    files.

    If the kept version is gone, as it is in another clone, the run's base commit stands in for it.
    """

    store = inside(job, job.inputs["since"])
    kept: dict[str, str] = json.loads(store.read_bytes()) if store.is_file() else {}
    patches = {}
    for path in sorted({*job.changed, *kept}):
        old = kept[path] if path in kept else _at_base(job, path)
        new = text_of(job.checkout.root / path)
        names = (f"before/{path}", f"after/{path}")
        if lines := list(
            difflib.unified_diff(old.splitlines(), new.splitlines(), *names, lineterm="")
        ):
            patches[path] = "\n".join(lines) + "\n"
    text = "".join(patches.values())
    write_atomically(inside(job, job.inputs["to"]), text.encode(errors="replace"))
    return {"edited": list(patches), "diff": job.inputs["to"]}


def _at_base(job: Job, path: str) -> str:
    return as_text((job.base and job.checkout.show(job.base, path)) or b"")
