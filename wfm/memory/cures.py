"""Makes a note of a resolution that has worked twice for the same kind of error.

The note is derived from the first of those records alone, with no clock, branch or random id. Two
branches that both write it add the same file, which merges.
"""

from collections.abc import Iterator, Sequence

from wfm.git import history
from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.memory.documents import MemoryDocument, file_stem, read_documents
from wfm.memory.similar import SIMILAR_ERROR, error_likeness, is_rewording
from wfm.text import short_hash


def note_repeated_cures(bank: Bank, only: MemoryDocument | None = None) -> list[str]:
    """Write the notes that are due, or just the one for the record `only`. Returns their paths."""
    resolved = [error for error in read_documents(bank, "error") if error.section("Resolution")]
    if resolved and bank.index not in bank.ignored:  # What git ignores stays out of a shared note.
        resolved = [error for error in resolved if error.path not in bank.ignored]
    noted = {note.fact("cure") for note in read_documents(bank, "note")}
    groups = [[e for e in resolved if _is_same_cure(e, only)]] if only else _groups(resolved)
    written = []
    for group in groups:
        if len(group) > 1 and noted.isdisjoint(error.id for error in group):
            path, text = _note(bank, group[0])
            # A note that someone has deleted stays deleted.
            if not (bank.checkout.head and history.last_commits(bank.root, "HEAD", path, 1)):
                bank.write(path, text.encode(errors="replace"))
                written.append(path)
    return written


def _groups(resolved: Sequence[MemoryDocument]) -> Iterator[list[MemoryDocument]]:
    while resolved:
        first, *rest = resolved
        same = {error.path for error in rest if _is_same_cure(error, first)}
        yield [first, *(error for error in rest if error.path in same)]
        resolved = [error for error in rest if error.path not in same]


def _is_same_cure(ours: MemoryDocument, theirs: MemoryDocument) -> bool:
    return (
        is_rewording(ours.section("Resolution"), theirs.section("Resolution"))
        and error_likeness(ours.section("Details"), theirs.section("Details")) >= SIMILAR_ERROR
    )


def _note(bank: Bank, first: MemoryDocument) -> tuple[str, str]:
    cure, at = first.section("Resolution").replace("\r\n", "\n"), first.fact("at")
    text = f"{cure}\n\nThis has more than once fixed: {first.title}\n\n"
    id = short_hash(first.id + text, 8)
    header = markers.header_line("note", id=id, at=at, head=first.head, cure=first.id)
    return f"{bank.home}/notes/fix_{file_stem(cure)}-{id}.md", f"{text}{header}\n"
