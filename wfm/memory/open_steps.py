"""The next steps that task logs and session records have left open.

A later record closes a step by listing its key, so that no file is edited and branches merge.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm.errors import InputError
from wfm.memory.documents import MemoryDocument
from wfm.text import short_hash

KEPT_OPEN = {"steps": "open"}
"""The header's fact on a record whose next steps stay until they are closed."""


@dataclass(frozen=True)
class NextStep:
    id: str
    text: str
    path: str
    """The newest record that lists it."""


def open_steps(records: Sequence[MemoryDocument]) -> list[NextStep]:
    """The open steps, each once, in the order of `records`."""
    steps: dict[str, NextStep] = {}
    for record, text in _listed(records):
        steps.setdefault(_id(text), NextStep(_id(text), text, record.path))
    return list(steps.values())


def find_steps(records: Sequence[MemoryDocument], names: Sequence[str]) -> list[NextStep]:
    """The open step for each name, which is its id or a part of its text.

    One that is closed already is left out, so that a command can be repeated.
    """
    steps, found = open_steps(records), []
    ever = [NextStep(_id(t), t, r.path) for r in records for t in r.to_do("Next Steps")]
    for name in names:
        if not ((matches := _called(name, steps)) or _called(name, ever)):
            raise InputError(f'no open step is called "{name}"', "`wfm steps` lists them")
        if matches[1:]:
            ids = ", ".join(step.id for step in matches)
            raise InputError(f'several open steps contain "{name}"', f"name one: {ids}")
        found += matches
    return list(dict.fromkeys(found))


def closing_keys(records: Sequence[MemoryDocument], steps: Sequence[NextStep]) -> str:
    """The header's `closes` for these steps. A record that lists one later opens it again."""
    ids = {step.id for step in steps}
    return " ".join(_key(record, text) for record, text in _listed(records) if _id(text) in ids)


def _called(name: str, steps: Sequence[NextStep]) -> list[NextStep]:
    exact = [step for step in steps if step.id in (name.strip("[]"), _id(name))]
    words = _normalised(name)
    return exact or [step for step in steps if words and words in _normalised(step.text)]


def _listed(records: Sequence[MemoryDocument]) -> Iterator[tuple[MemoryDocument, str]]:
    closed = {key for record in records for key in record.fact("closes").split()}
    done = (r for r in records if r.fact("kind") == "task" and r.fact("status") == "done")
    done_at = {
        _id(task.title): task.fact("at") for task in sorted(done, key=lambda r: r.fact("at"))
    }
    # Without `KEPT_OPEN`, steps were written to last until the next steps or the next task.
    latest = next(filter(_replaces_steps, records), None)
    for record in records:
        if record is latest or KEPT_OPEN.items() <= record.facts.items():
            for text in record.to_do("Next Steps"):
                is_done = done_at.get(_id(text), "") > record.fact("at")
                if not (is_done or _key(record, text) in closed):
                    yield record, text


def _replaces_steps(record: MemoryDocument) -> bool:
    is_task = record.fact("kind") == "task" and not record.fact("by")
    return is_task or bool(record.to_do("Next Steps"))


def _key(record: MemoryDocument, text: str) -> str:
    return f"{record.id}:{_id(text)}"


def _id(text: str) -> str:
    return short_hash(_normalised(text), 6)


def _normalised(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
