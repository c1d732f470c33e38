"""When each citation was written: the commit that last reworded a line that holds it.

This reads the notes' versions itself, as `git blame` would take a process for each note, and would
credit a whole line to the commit that only corrected a path in it.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from wfm.errors import InputError
from wfm.git import objects
from wfm.git.history import FileChange
from wfm.memory import markers
from wfm.memory.bank import Bank
from wfm.memory.staleness.citations import (
    Citation,
    authored_lines,
    citations_in,
    prose_lines,
    without_paths,
)
from wfm.memory.staleness.repo_state import HistoryCache, RepoState


@dataclass(frozen=True)
class DatedCitation:
    note: str
    citation: Citation
    written: str | None
    """The commit that wrote it. `None` for an uncommitted edit of a committed note."""
    reviewed: str | None
    """`written`, or the note's last edit if that is later."""


class _Version(NamedTuple):
    commit: str | None
    text: str
    parents: list[str]


def header_of(bank: Bank, note: str) -> dict[str, Any]:
    try:
        return markers.read_header(bank.text(note), note)
    except InputError:
        return {}


def date_citations(
    bank: Bank, notes: Collection[str], now: RepoState, history: HistoryCache
) -> list[DatedCitation]:
    cited = {
        note: [c for _, line in prose_lines(bank.text(note)) for c in citations_in(line)]
        for note in notes
    }
    saved = {note for note in notes if cited[note] and note in now.committed}
    unsaved = {note for note in notes if cited[note]} - saved
    edits = _edits_by_note(history.note_edits(), saved) if saved else {}
    now.load(
        {now.committed[note] for note in saved}
        | {blob for found in edits.values() for e in found for blob in (e.new_blob, *e.old_blobs)}
    )
    heads = _recorded_heads(bank, unsaved)
    dated = []
    for note in unsaved:
        commit = heads.get(note, now.commit)
        dated += [DatedCitation(note, citation, commit, commit) for citation in cited[note]]
    for note in saved:
        versions = [_Version(None, bank.text(note), [now.text(now.committed[note])])]
        versions += [
            _Version(edit.commit, now.text(edit.new_blob), [*map(now.text, edit.old_blobs)])
            for edit in edits.get(note, [])
        ]
        dates = dict(_dates(versions, {citation.text for citation in cited[note]}))
        unknown = (now.commit, now.commit)
        dated += [DatedCitation(note, c, *dates.get(c.text, unknown)) for c in cited[note]]
    return dated


def _edits_by_note(edits: list[FileChange], notes: set[str]) -> dict[str, list[FileChange]]:
    present_name = {note: note for note in notes}
    found: dict[str, list[FileChange]] = {}
    for edit in edits:
        if edit.new_path and (note := present_name.get(edit.new_path)):
            found.setdefault(note, []).append(edit)
            present_name[edit.path] = note
    return found


def _recorded_heads(bank: Bank, notes: set[str]) -> dict[str, str]:
    """The commit in each note's header, unless a squash or a shallow clone has lost it."""
    heads = {note: str(header_of(bank, note).get("head")) for note in notes}
    ids = {(head, "") for head in heads.values() if re.fullmatch(r"[0-9a-f]{7,64}", head)}
    present = objects.look_up(bank.root, ids)
    return {note: head for note, head in heads.items() if (head, "") in present}


def _dates(
    versions: list[_Version], undated: set[str]
) -> Iterator[tuple[str, tuple[str | None, str | None]]]:
    """The `written` and `reviewed` commits of each citation. `versions` begin with the newest."""
    surviving = {without_paths(line) for line in _lines(versions[0].text)}
    last_edit = None
    for version in versions:
        if not undated:
            return
        after = _lines(version.text)
        before = {line for text in version.parents for line in _lines(text)}
        replaced: dict[str, set[str]] = {}
        for line in before - after:
            replaced.setdefault(without_paths(line), set()).update(
                c.text for c in citations_in(line)
            )
        added = {line: without_paths(line) for line in after - before}
        if last_edit is None and set(added.values()) != replaced.keys():
            last_edit = version
        for line, words in added.items():
            new = {c.text for c in citations_in(line)} - replaced.get(words, set())
            for text in new & undated if words in surviving else ():
                undated.remove(text)
                yield text, (version.commit, (last_edit or version).commit)


def _lines(text: str) -> set[str]:
    return {line.strip() for _, line in authored_lines(text)} - {""}
