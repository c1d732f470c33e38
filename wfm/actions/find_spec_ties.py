"""The action `find_spec_ties`."""

import re
from pathlib import PurePosixPath
from typing import Any

from wfm.actions import Job, action
from wfm.layout import META_PATH
from wfm.store.inputs import is_readable
from wfm.wording import listed


@action(inputs={"specs": []}, output={"new_specs": ["text"], "neighbours": ["text"]})
def find_spec_ties(job: Job) -> dict[str, Any]:
    """Says how `specs`, a list of paths, bear on the other documents.

    `new_specs` were in no commit when the run began. `neighbours` are the Markdown files that name
    one of the specs, or that another of them names.
    """
    from wfm.memory.bank import Bank

    checkout, specs = job.checkout, listed(job.inputs["specs"])
    records = tuple(f"{folder}/" for folder in (META_PATH, *Bank.open(checkout.root).directories))
    documents = {p for p in checkout.files() if p.endswith(".md") and not p.startswith(records)}
    texts = {
        path: file.read_text("utf-8", errors="replace")
        for path in documents.union(specs)
        if is_readable(file := checkout.root / path)
    }

    def names(one: str, other: str) -> bool:
        name = re.escape(PurePosixPath(other).name)
        return bool(re.search(rf"(?<![\w.-]){name}\b", texts.get(one, "")))

    return {
        "new_specs": [s for s in specs if not job.base or checkout.show(job.base, s) is None],
        "neighbours": [
            path
            for path in sorted(texts)
            if any(names(path, spec) or names(spec, path) for spec in specs if spec != path)
        ],
    }
