"""Finds the statements in notes that no longer hold, and fixes those that cite moved files."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from wfm import cache, symlinks
from wfm.errors import GitError, InputError
from wfm.git import objects
from wfm.git.staged import staged_files
from wfm.memory.bank import Bank
from wfm.memory.staleness.caches import cache_version
from wfm.memory.staleness.notes import readable_notes, why_unreadable
from wfm.text import one_line

if TYPE_CHECKING:
    from wfm.memory.staleness.checks import Fault
    from wfm.memory.staleness.dating import Claim
    from wfm.memory.staleness.scan import Result, Scan

_SENTENCE_WIDTH = 300
_NOTHING: dict[str, Any] = {"stale": [], "citations": [], "cited": [], "can_fix": False}


@dataclass(frozen=True)
class Stale:
    path: str
    """The note."""
    cites: str
    """The path, symbol or command, as the note spells it."""
    kind: Literal["moved", "gone", "changed", "emptied", "missing"]
    """`changed` is a signature that does not fit. What is `missing` may never have existed."""
    now: str | None = None
    """The new path from the repository's root, if it moved."""
    line: int = 0
    """The line of the note, from 1."""
    sentence: str = ""
    commit: str | None = None
    """The commit that broke it. `None` if uncommitted work did, or it never held."""

    def describe(self) -> str:
        changes = {
            "moved": f"moved to {self.now}",
            "gone": "is gone",
            "changed": "has other parameters",
            "emptied": "is empty",
            "missing": "does not exist",
        }
        return f"{self.cites} {changes[self.kind]}"

    def describe_with_commit(self) -> str:
        return self.describe() + (f", since {self.commit[:7]}" if self.commit else "")


class Citation(NamedTuple):
    note: str
    line: int
    """From 1."""
    path: str
    """The file that it names, or that defines its symbol. A directory ends in a slash."""


def find_stale(bank: Bank, paths: Iterable[str] | None = None) -> list[Stale]:
    """What is stale in the bank and the project's docs, or in `paths`. Uncommitted work counts."""
    if (wanted := None if paths is None else set(paths)) == set():
        return []
    rows = _cached_result(bank)["stale"]
    return [Stale(*row) for row in rows if wanted is None or row[0] in wanted]


def why_unchecked(bank: Bank) -> str | None:
    """The reason, if `find_stale` leaves out a file or cannot read the history."""
    reason = why_unreadable(bank) or _cached_result(bank).get("problem")
    return reason and f"not all notes could be checked: {reason}"


def citations(bank: Bank) -> list[Citation]:
    """Each citation of something that exists, in logs too. A renamed file has its new path."""
    return [Citation(*row) for row in _cached_result(bank)["citations"]]


def cited_paths(bank: Bank) -> list[str]:
    """The files whose change could make a note stale. A cited directory ends in a slash."""
    return list(_cached_result(bank)["cited"])


def made_stale_by(bank: Bank, commit: str) -> list[Stale]:
    """What is stale in `commit` and was not so in its first parent."""
    if not (head := bank.checkout.head):
        return []
    if not (after := objects.commit_id(bank.root, commit)):
        raise InputError(f"no commit is named {commit}", "`git log --oneline` lists them")
    if not (before := objects.commit_id(bank.root, f"{after}^")):
        return []
    return _stale(_scan(bank, head).of_files(objects.files_at(bank.root, after), base=before))


def added_since(bank: Bank, bases: Sequence[str], *, staged: bool = False) -> list[Stale]:
    """What is stale in the work tree, or in git's index, and in none of the commits `bases`."""
    if not (head := bank.checkout.head):
        return []
    scan, index = _scan(bank, head), staged_files(bank.checkout, modes="") if staged else None
    first, *others = (
        scan.of_work_tree(base=base) if index is None else scan.of_files(index, base=base)
        for base in bases
    )
    added = {c: f for c, f in first.faults.items() if all(c in other.faults for other in others)}
    return _stale(first._replace(faults=added))


def can_fix(bank: Bank) -> bool:
    """Whether `fix_moved` would rewrite anything."""
    return bool(_cached_result(bank)["can_fix"])


def fix_moved(bank: Bank) -> list[Stale]:
    """Rewrite and return the moved paths. The caller holds the lock."""
    from wfm.memory.staleness.fixes import replacement, rewritten

    if not (head := bank.checkout.head):
        return []
    result = _scan(bank, head).of_work_tree()
    by_note: dict[str, dict[Claim, str]] = {}
    for claim, fault in result.faults.items():
        if (new := replacement(claim, fault)) and symlinks.is_link_free(bank.root, claim.note):
            by_note.setdefault(claim.note, {})[claim] = new
    fixed: dict[Claim, Fault] = {}
    for note, replacements in by_note.items():
        if (data := rewritten(bank.read(note), replacements)) != bank.read(note):
            bank.write(note, data)
            fixed |= {claim: result.faults[claim] for claim in replacements}
    return _stale(result._replace(faults=fixed))


def _scan(bank: Bank, head: str) -> "Scan":
    from wfm.memory.staleness.scan import Scan  # Slow to import, and a cached result needs none.

    return Scan(bank, head)


def _files_signature(bank: Bank, paths: Iterable[str]) -> str:
    root = str(bank.root)
    return cache.digest(cache.signatures(f"{root}/{path}" for path in paths))


def _cached_result(bank: Bank) -> dict[str, Any]:
    """The last result if HEAD, the notes and the cited files are unchanged, or else a new one."""
    if not (head := bank.checkout.head) or not (notes := readable_notes(bank)):
        return _NOTHING
    contents = [(note, zlib.crc32(data)) for note, data in notes.items()]
    file, key = bank.cache / "stale.json", [cache_version(bank), head, contents]
    answer: dict[str, Any] = cache.load(file, key)
    if (
        answer
        and answer["signature"] == _files_signature(bank, answer["watched"])
        and (answer["status"] is None or answer["status"] == bank.status)
    ):
        return answer
    try:
        answer = _new_result(bank, head)
    except GitError as error:  # A partial clone may be offline. The notes are still worth having.
        return _NOTHING | {"problem": error.message}
    cache.save(file, key, answer)
    return answer


def _new_result(bank: Bank, head: str) -> dict[str, Any]:
    from wfm.memory.staleness.fixes import replacement

    scan = _scan(bank, head)
    status, result = scan.status, scan.of_work_tree()
    cited = {*result.targets.values(), *result.watched, *bank.project_docs}
    # What is not there may appear in any file.
    watched = sorted(cited.union(status if result.faults else ()))
    return {
        "stale": [astuple(stale) for stale in _stale(result)],
        "citations": sorted({(c.note, c.mention.line, p) for c, p in result.targets.items()}),
        "cited": sorted(cited),
        "can_fix": any(replacement(*each) for each in result.faults.items()),
        "status": status if result.faults else None,
        "watched": watched,
        "signature": _files_signature(bank, watched),
    }


def _stale(result: "Result") -> list[Stale]:
    """One entry for each note and cited thing, at the first of the note's ways to spell it."""
    from wfm.memory.staleness.passages import sentence_at

    found: dict[tuple[str, str], Stale] = {}
    for claim in sorted(result.faults, key=lambda c: (c.note, c.mention.line, c.mention.start)):
        (note, mention), (kind, commit, now, was) = claim, result.faults[claim]
        if (key := (note, was or mention.cites.partition("(")[0])) not in found:
            sentence = sentence_at(note, result.texts[note], mention.line, mention.start)
            sentence = one_line(sentence, _SENTENCE_WIDTH)
            found[key] = Stale(note, mention.cites, kind, now, mention.line, sentence, commit)
    return list(found.values())
