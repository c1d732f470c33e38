"""Sets up or repairs the memory bank, and lists what is `blank`, `damaged` or `stale` in it."""

import re
from collections.abc import Iterator
from typing import Any

from wfm.actions import Job

INPUTS: dict[str, Any] = {}
OUTPUT: dict[str, Any] = {
    "existed": "boolean",
    "core": "text",
    "created": ["text"],
    "repairs": ["text"],
    "blank": [{"file": "text", "section": "text"}],
    "damaged": ["text"],
    "stale": ["text"],
}

_CODE = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_HEADING = re.compile(r"^(#{1,6}) +(\S.*)$", re.MULTILINE)


def perform(job: Job) -> dict[str, Any]:
    from wfm.memory import healing, markup, summaries
    from wfm.memory.bank import CORE_FILES, Bank, decode
    from wfm.memory.init import init
    from wfm.memory.staleness.stale import find_stale

    root = job.checkout.root
    existed = bool(Bank.open(root).files)
    created = init(cwd=root).created
    with summaries.editing(root) as bank:
        repairs, damaged = healing.reconcile(bank)
    written = {
        path: decode(markup.without_block(bank.read(path)))
        for path in map(bank.core_file, CORE_FILES)
        if path in bank.files
    }
    return {
        "existed": existed,
        "core": bank.core,
        "created": created,
        "repairs": repairs,
        "blank": [
            {"file": path, "section": section}
            for path, text in written.items()
            for section in blank_sections(text)
        ],
        "damaged": [problem.describe() for problem in damaged],
        "stale": [f"{stale.path}: {stale.describe()}" for stale in find_stale(bank)],
    }


def blank_sections(markdown: str) -> Iterator[str]:
    """The headings with neither words nor a subheading under them. A comment is no words."""
    opening, *rest = _HEADING.split(_COMMENT.sub("", _CODE.sub("code", markdown)))
    if not (rest or opening.strip()):
        yield "the whole file"
    marks = rest[::3]
    for own, following, title, body in zip(
        marks, [*marks[1:], ""], rest[1::3], rest[2::3], strict=False
    ):
        if len(following) <= len(own) and not re.search(r"\w", body):
            yield title.strip()
