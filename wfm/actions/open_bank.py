"""The action `open_bank`."""

from typing import Any

from wfm.actions import Job, action


@action(
    output={
        "existed": "boolean",
        "core": "text",
        "created": ["text"],
        "repairs": ["text"],
        "blank": [{"file": "text", "section": "text"}],
        "damaged": ["text"],
        "stale": ["text"],
    }
)
def open_bank(job: Job) -> dict[str, Any]:
    """Sets up or repairs the memory bank, and lists what is `blank`, `damaged` or `stale` in it."""
    from wfm.layout import CORE_FILES
    from wfm.memory import healing, markup, summaries
    from wfm.memory.bank import Bank
    from wfm.memory.init import init
    from wfm.memory.staleness.stale import find_stale
    from wfm.store.inputs import decode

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


def blank_sections(markdown: str) -> list[str]:
    from wfm.specs.sections import has_words, sections

    if not has_words(markdown):
        return ["the whole file"]
    return [section.title for section in sections(markdown) if section.is_blank]
