"""The notes and decisions that are in force, and what each of them states."""

import re
from functools import cached_property

from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument, read_documents
from wfm.memory.similar import wording

ACCEPTED = "accepted"
NOT_STATED = "<!-- Not stated. -->"
DECISION_PARTS = ("context", "decision", "alternatives", "consequences", "status")

_TITLED = re.compile(r"(?s)# (?:Decision: )?([^\n]*)\n\s*(\S.*)")
_DECISION = re.compile("(?s)" + r"\s*".join(rf"## {p.title()}\n(.*?)" for p in DECISION_PARTS))
_SUPERSEDES = re.compile(r"(?:\s*Supersedes `[^`\n]*`\.)+\Z")


class Note(MemoryDocument):
    @property
    def is_decision(self) -> bool:
        return self.fact("kind") == "decision"

    @property
    def body(self) -> str:
        """What its author wrote."""
        text = markers.HEADER.sub("", self.text).replace("\r\n", "\n").strip()
        return _SUPERSEDES.sub("", text) if self.fact("supersedes") else text

    @cached_property
    def parts(self) -> dict[str, str]:
        """Those that are stated of `title`, `text`, `status` and a decision's other parts."""
        title, text = found.groups() if (found := _TITLED.fullmatch(self.body)) else ("", self.body)
        parts = {"text": text, "status": ACCEPTED}
        if self.is_decision and (sections := _DECISION.fullmatch(text)):
            parts = dict(zip(DECISION_PARTS, map(str.strip, sections.groups()), strict=True))
            parts["text"] = parts.pop("decision")
        # wfm makes a decision's title of its first words.
        is_repeated = wording(parts["text"]).startswith(wording(title.removesuffix("...")))
        parts["title"] = "" if is_repeated else title
        return {name: part for name, part in parts.items() if part and part != NOT_STATED}

    @cached_property
    def wordings(self) -> dict[str, str]:
        return {name: wording(part) for name, part in self.parts.items()}

    def covers(self, other: "Note") -> bool:
        """Whether `other` adds nothing to this note."""
        is_as_firm = self.is_decision or not other.is_decision
        return is_as_firm and other.wordings.items() <= self.wordings.items()


def notes_in_force(bank: Bank) -> list[Note]:
    """The notes that are neither superseded nor archived, oldest first. People's own come last."""
    ours = {d.path: d for d in read_documents(bank, "note", "decision")}
    theirs = (MemoryDocument(p, {}, bank.text(p)) for p in bank.folder("notes") if p not in ours)
    outdated = {*superseded(bank), *bank.folder("archive")}
    every = (Note(d.path, d.facts, d.text) for d in (*ours.values(), *theirs))
    return [note for note in every if note.path not in outdated and "text" in note.parts]


def superseded(bank: Bank) -> dict[str, str]:
    """Map each superseded note to its successor.

    The old note is not edited, so branches do not conflict.
    """
    return {
        old: d.path
        for d in read_documents(bank, "note", "decision")
        for old in filter(None, (d.fact("supersedes"), d.fact("replaces")))
    }
