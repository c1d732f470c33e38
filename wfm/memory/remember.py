"""`wfm remember`: stores notes and decisions."""

import os
from dataclasses import dataclass

from wfm.errors import InputError
from wfm.memory import summaries
from wfm.memory.bank import Bank
from wfm.memory.documents import (
    clean_line,
    clean_text,
    create_document,
    file_stem,
    read_documents,
    render_sections,
    require_text,
    today,
)
from wfm.memory.scaffold import ensure_bank


@dataclass(frozen=True)
class Remembered:
    path: str
    id: str
    supersedes: str | None


def remember(
    text: str,
    *,
    title: str = "",
    decision: bool = False,
    context: str = "",
    alternatives: str = "",
    consequences: str = "",
    status: str = "",
    supersedes: str | None = None,
    cwd: str | os.PathLike[str] = ".",
) -> Remembered:
    """Store a note. With `decision`, or any of a decision's parts, `text` is what was decided."""
    body = clean_text(require_text(text, "the text"))
    own_title = clean_line(title, 200)
    title = own_title or clean_line(body.splitlines()[0].lstrip("# "), 80)
    kind = "decision" if decision or context or alternatives or consequences or status else "note"
    with summaries.editing(cwd) as bank:
        old = _identify(bank, supersedes, cwd) if supersedes else None
        ensure_bank(bank)
        if kind == "decision":
            parts = {
                "context": context,
                "decision": body,
                "alternatives": alternatives,
                "consequences": consequences,
            }
            stated = {
                name: clean_text(part) or "<!-- Not stated. -->" for name, part in parts.items()
            }
            body = render_sections(**stated, status=clean_line(status) or "accepted")
        body += f"\n\nSupersedes `{old}`." if old else ""
        heading = f"Decision: {title}" if kind == "decision" else own_title
        note = create_document(
            bank,
            kind,
            f"notes/{today()}_{file_stem(title)}-{{id}}.md",
            heading,
            body,
            supersedes=old,
        )
    return Remembered(note.path, note.id, old)


def superseded(bank: Bank) -> dict[str, str]:
    """Map each superseded note to its successor.

    The old note is not edited, so branches do not conflict.
    """
    return {
        old: d.path
        for d in read_documents(bank, "note", "decision")
        if (old := d.fact("supersedes"))
    }


def _identify(bank: Bank, name: str, cwd: str | os.PathLike[str]) -> str:
    by_name = [p for p in bank.files if p.endswith((f"/{name}", f"/{name}.md", f"-{name}.md"))]
    path = by_name[0] if len(by_name) == 1 else bank.locate(name, cwd)
    if path not in bank.files:
        raise InputError(
            f'no note is called "{name}"', "give its path or id; `wfm recall` finds it"
        )
    return path
