"""The notes whose citations no longer hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from wfm.errors import InputError
from wfm.memory.bank import Bank
from wfm.memory.staleness import stamps
from wfm.store.files import load_cached, save_cached

if TYPE_CHECKING:
    from wfm.memory.staleness.survey import Survey
    from wfm.memory.staleness.verdicts import Verdict


@dataclass(frozen=True)
class Stale:
    path: str
    """The note."""
    cites: str
    """The path or symbol, as the note spells it."""
    kind: Literal["moved", "gone", "changed"]
    now: str | None = None
    """The new path from the repository's root, if it moved."""

    def describe(self) -> str:
        fate = {"moved": f"moved to {self.now}", "gone": "is gone", "changed": "has changed"}
        return f"{self.cites} {fate[self.kind]}"


def find_stale(bank: Bank, paths: Iterable[str] | None = None) -> list[Stale]:
    """In the whole bank, or in those notes. Uncommitted work counts."""
    wanted = set(bank.files if paths is None else paths)
    return [Stale(*row) for row in _answer(bank)["stale"] if row[0] in wanted] if wanted else []


def cited_paths(bank: Bank) -> list[str]:
    """The files whose change could make a note stale. A cited directory ends in a slash."""
    return list(_answer(bank)["cited"])


def consulted_paths(bank: Bank) -> list[str]:
    """Those on which the answer depends even while `git status` does not list them."""
    return list(_answer(bank)["consulted"])


def made_stale_by(bank: Bank, commit: str) -> list[Stale]:
    """What is stale in `commit` and was not so in its first parent."""
    from wfm.git.objects import commit_id

    if not bank.checkout.head:
        return []
    if not (after := commit_id(bank.root, commit)):
        raise InputError(f"no commit is named {commit}", "`git log --oneline` lists them")
    if not (before := commit_id(bank.root, f"{after}^")):
        return []
    survey = _survey(bank, bank.checkout.head)
    already = set(_stale(survey.of_commit(before)))
    return [stale for stale in _stale(survey.of_commit(after)) if stale not in already]


def can_fix(bank: Bank, stale: Iterable[Stale]) -> bool:
    """Whether any of them has moved, in a note that `fix_moved` may rewrite."""
    if not (bank.checkout.head and (moved := [s.path for s in stale if s.kind == "moved"])):
        return False
    return not all(map(_survey(bank, bank.checkout.head).is_history, moved))


def fix_moved(bank: Bank) -> list[Stale]:
    """Rewrite and return the moved paths, except in history. The caller holds the lock."""
    from wfm.memory.staleness.respelling import respell

    if not bank.checkout.head:
        return []
    survey = _survey(bank, bank.checkout.head)
    by_note: dict[str, list[Verdict]] = {}
    for verdict in survey.of_checkout():
        if verdict.kind == "moved" and verdict.anchor.kind != "symbol":
            by_note.setdefault(verdict.anchor.note, []).append(verdict)
    fixed = []
    for note, verdicts in by_note.items():
        moves = {v.anchor.cites: (v.anchor.path, v.place) for v in verdicts if v.place}
        data = respell(bank.read(note), note, moves)
        if data != bank.read(note) and not survey.is_history(note):
            bank.write(note, data)
            fixed += verdicts
    return _stale(fixed)


def _survey(bank: Bank, head: str) -> "Survey":
    # Imported late: compiling its patterns takes longer than a warm answer.
    from wfm.memory.staleness.survey import Survey

    return Survey(bank, head)


def _answer(bank: Bank) -> dict[str, Any]:
    """The last one, if neither HEAD nor a note nor a cited file has changed. That takes no git."""
    if not bank.checkout.head or not bank.files:
        return {"stale": [], "cited": [], "consulted": []}
    file, key = bank.cache / "stale.json", stamps.of_bank(bank)
    answer = load_cached(file)
    if (
        answer.get("key") == key
        and answer["stamp"] == stamps.of_files(bank, answer["watched"])
        and (not answer["status"] or answer["status"] == bank.checkout.status())
    ):
        return answer
    survey = _survey(bank, bank.checkout.head)
    verdicts = survey.of_checkout()
    cited = {
        f"{path}/" if verdict.anchor.kind == "directory" else path
        for verdict in verdicts
        for path in (verdict.anchor.path, verdict.place)
        if path
    }
    # What uncommitted work removed may yet turn up in any other file.
    unsettled = any(v.kind in ("moved", "gone") for v in verdicts) and any(
        "D" in letters or path in cited for path, letters in survey.status.items()
    )
    status = survey.status if unsettled else {}
    watched = sorted(cited | status.keys())
    answer = {
        "key": key,
        "stale": [(s.path, s.cites, s.kind, s.now) for s in _stale(verdicts)],
        "cited": sorted(cited),
        "consulted": sorted(survey.consulted),
        "status": status,
        "watched": watched,
        "stamp": stamps.of_files(bank, watched),
    }
    save_cached(file, answer)
    return answer


def _stale(verdicts: Iterable["Verdict"]) -> list[Stale]:
    """One for each note and thing, however many ways the note spells it."""
    found: dict[tuple[str, str, str], Stale] = {}
    for anchor, kind, place in verdicts:
        if kind:
            symbol = anchor.cites if anchor.kind == "symbol" else ""
            stale = Stale(anchor.note, anchor.cites, kind, place if kind == "moved" else None)
            found.setdefault((anchor.note, anchor.path, symbol), stale)
    return [found[key] for key in sorted(found)]
