"""Reconciles the bank at the start of a session. Nothing that someone wrote is discarded."""

from wfm.memory import checksums, markers, scaffold, verify
from wfm.memory.bank import Bank
from wfm.memory.documents import bullets, create_document, today
from wfm.memory.verify import MemoryProblem
from wfm.text import join_first


def reconcile(bank: Bank) -> tuple[list[str], list[MemoryProblem]]:
    """What was repaired, in words, and what is left for a person or an agent."""
    if scaffold.belongs_to_default_branch(bank):
        return [
            f"This branch is older than the bank: merge {bank.checkout.default_branch} for it."
        ], []
    found = verify.find_problems(bank)
    if not scaffold.is_set_up(bank) and all(problem.kind == "changed" for problem in found):
        scaffold.ensure_bank(bank)
        return [f"Set up the memory bank in {bank.home}/."], []
    edited = [problem.path for problem in found if problem.kind == "changed"]
    bank.written.update(edited)
    edited = [path for path in edited if path not in bank.ignored]  # The log is committed.
    repairs = [f"Accepted changes made outside wfm: {join_first(edited, 20)}."] if edited else []
    remaining = []
    for problem in found:
        if problem.kind == "changed":
            continue
        if repair := _repair(bank, problem):
            repairs.append(repair)
        else:
            remaining.append(problem)
    if created := scaffold.scaffold(bank):
        repairs.append(f"Created what was missing: {join_first(created, 8)}.")
    if repairs:
        name = f"sessions/repair_{today()}_{{id}}.md"
        create_document(bank, "repair", name, f"Repairs, {today()}", bullets(repairs))
    return repairs, remaining


def _repair(bank: Bank, problem: MemoryProblem) -> str | None:
    path = problem.path
    if problem.kind == "conflict":
        return _settle_block(bank, path)
    if problem.kind in ("malformed", "binary"):
        return None
    if problem.kind == "missing" and bank.status.get(path, "").startswith("D"):
        bank.written.add(path)
        return f"Accepted the removal of {path}, which is staged."
    was = checksums.indexed(bank).get(path)
    if problem.kind == "missing" and any(
        checksums.current(bank, p) == was for p in bank.files if p in bank.status
    ):
        bank.written.add(path)
        return f"Accepted that {path} was renamed."
    if version := verify.last_good_version(bank, path):
        bank.write(path, version[1])
        return f"Restored {path}, which was {problem.kind}, from {version[0]}."
    if problem.kind == "missing":
        bank.written.add(path)
        return f"{path} is lost: it was never committed. `wfm save` guards against that."
    return None


def _settle_block(bank: Bank, path: str) -> str | None:
    """A conflict within wfm's own block costs nobody's words."""
    data = bank.read(path)
    if markers.count_conflicts(markers.without_block(data)) or not bank.checkout.on_default_branch:
        return None
    bank.write(path, markers.with_block(data, "", rescue=False))
    return f"Rewrote wfm's conflicted block in {path}; `git add` it if a merge is under way."
