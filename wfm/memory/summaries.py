"""Edits of the bank, and the summaries that follow them: the index and wfm's blocks.

The summaries are derived from the other files and are never read as the truth, so they can wait.
Two versions of one would conflict, and so `may_rewrite` lets only one line of history change them.
"""

import contextlib
import os
from collections.abc import Collection, Iterator

from wfm import hook_mode
from wfm.files import clear_partial_files
from wfm.git import history
from wfm.git.merge import merge_text
from wfm.git.operations import in_progress
from wfm.git.remote import remote_names
from wfm.git.repo import Repo
from wfm.locks import lock_directory
from wfm.memory import checksums, ignored, markers, verify
from wfm.memory.bank import Bank
from wfm.memory.documents import bullets, read_documents
from wfm.memory.working_memory import RECENT_TASKS, WorkingMemory

_LISTED_TASKS = 20
_UNFINISHED = "unfinished.json"
_REWRITTEN_ON = "summaries.json"
_INDEX_HEADING = b"# Memory index\n"


@contextlib.contextmanager
def editing(cwd: str | os.PathLike[str]) -> Iterator[Bank]:
    """Open the bank under its lock. Afterwards, accept the writes and refresh the summaries."""
    bank = Bank.open(cwd)
    bank.require_checked_out()
    with locked(bank):
        revert_carried_over(bank)
        yield bank
        if bank.written:
            refresh(bank, written=bank.written)


@contextlib.contextmanager
def locked(bank: Bank) -> Iterator[None]:
    """Lock the bank. The files that a killed command wrote count as written by this one."""
    with lock_directory(bank.root), _tracking_writes(bank):
        ignored.rescue_copies(bank)
        checksums.accept(bank, bank.interrupted_writes)
        bank.written.update(bank.interrupted_writes)
        yield
        # Without an index the set-up was killed, and `scaffold` finishes that.
        if bank.written and checksums.indexed(bank):
            refresh(bank, written=bank.written)


def may_rewrite(checkout: Repo, path: str, *, is_asked_for: bool) -> bool:
    """Whether the summaries of which `path` is one can be rewritten now without a conflict later.

    Uncommitted ones stop `git pull`, and `git commit -a` can carry them to a branch. The default
    branch then waits for that branch. Another clone would not see it, so with a remote they are
    rewritten only when that `is_asked_for`, and never as the side effect of a command.
    """
    return (
        checkout.on_default_branch
        and not hook_mode.is_active()
        and (is_asked_for or not remote_names(checkout.root))
        and not history.is_changed_on_a_branch(checkout, path)
    )


def revert_carried_over(bank: Bank) -> None:
    """Undo uncommitted summaries that were carried over from another branch.

    They would conflict.
    """
    branch = bank.checkout.branch
    if branch is None or bank.checkout.on_default_branch or hook_mode.is_active():
        return
    last = bank.state.load(_REWRITTEN_ON)
    if last.get("branch", branch) == branch:
        return
    fork = history.fork_point(bank.checkout, str(last["branch"])) or "HEAD"
    for path in set(summary_files(bank)).intersection(bank.files):
        data, before = bank.read(path), bank.checkout.show(fork, path)
        ours = markers.find_block(data)
        if before is None or ours is None or checksums.checksum(ours) not in last.get("blocks", ()):
            continue
        if markers.without_block(data).rstrip() != markers.without_block(before).rstrip():
            before = data.replace(ours, markers.find_block(before) or b"")
        if before != data:
            bank.write(path, before)
    checksums.accept(bank, bank.written)
    bank.written.clear()
    bank.state.save(_REWRITTEN_ON, {})


def postpone(bank: Bank) -> None:
    """Accept the files written so far, and leave the summaries as they are."""
    checksums.accept(bank, filter(bank.owns, bank.written))
    ignored.keep_copies(bank)
    bank.written.clear()


def refresh(
    bank: Bank, *, written: Collection[str] = (), is_asked_for: bool = False, anywhere: bool = False
) -> None:
    """Accept the files in `written`, and rewrite the summaries if `may_rewrite` allows it.

    Any other uncommitted change is still reported. `anywhere` rewrites them on any branch.
    """
    checksums.accept(bank, [path for path in written if bank.owns(path)])
    # A bank needs an index from the start, and no save rewrites one that git ignores.
    is_asked_for = is_asked_for or not checksums.indexed(bank) or bank.index in bank.ignored
    if anywhere or (
        may_rewrite(bank.checkout, bank.index, is_asked_for=is_asked_for) and not _must_wait(bank)
    ):
        kinds = {problem.path: problem.kind for problem in verify.find_problems(bank)}
        # Accepting a missing file removes it from the index.
        unverified = kinds.keys() - {path for path in written if kinds.get(path) == "missing"}
        for path, content in _blocks(bank).items():
            # An edited file is safe to add to. A damaged one waits for its repair.
            is_undamaged = kinds.get(path, "changed") == "changed"
            if is_undamaged and path in bank.files and bank.read(path).strip():
                _set_block(bank, path, content, bank.read(path))
        checksums.accept(bank, [p for p in bank.written - unverified if bank.owns(p)])
        before = checksums.indexed(bank)
        sums = {
            path: checksums.checksum(bank.read(path)) for path in bank.files if path != bank.index
        }
        sums |= {path: before.get(path, checksums.ABSENT) for path in unverified - {bank.index}}
        if bank.index not in bank.ignored:  # No clone would have them, and their names are private.
            sums = {path: sums[path] for path in sums.keys() - bank.ignored}
        existing = bank.read(bank.index) if bank.index in bank.files else b""
        _set_block(
            bank,
            bank.index,
            checksums.table(sums),
            existing if existing.strip() else _INDEX_HEADING,
        )
        blocks = (markers.find_block(bank.read(p)) for p in summary_files(bank) if p in bank.files)
        sealed = [checksums.checksum(block) for block in blocks if block]
        bank.state.save(_REWRITTEN_ON, {"branch": bank.checkout.branch, "blocks": sealed})
    ignored.keep_copies(bank)
    bank.written.clear()


def summary_files(bank: Bank) -> list[str]:
    plans = [plan.path for plan in read_documents(bank, "plan")]
    return [
        bank.index,
        bank.core_file("activeContext.md"),
        bank.core_file("progress.md"),
        *plans[:1],
    ]


def merge(ancestor: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """Merge what people wrote, and keep one side's block, which the next refresh rewrites."""
    kept = markers.find_block(ours) or markers.find_block(theirs)
    if kept is None:
        return merge_text(ancestor, ours, theirs)
    # Their block is dropped, so what someone wrote in it is moved out first.
    sides = [
        markers.with_block(side, "", rescue=side is theirs) for side in (ancestor, ours, theirs)
    ]
    merged, clean = merge_text(*sides)
    return merged.replace(markers.find_block(merged) or kept, kept, 1), clean


@contextlib.contextmanager
def _tracking_writes(bank: Bank) -> Iterator[None]:
    """Log each write before it is made, so that the next command can finish a killed edit."""
    pending = bank.state.load(_UNFINISHED)
    if pending:
        _recover(bank, pending)

    def note(path: str, data: bytes) -> None:
        # Keep the previous checksum too, since this write may never happen.
        pending[path] = [*pending.get(path, ())[-1:], checksums.checksum(data)]
        bank.state.save(_UNFINISHED, pending, needs_room=True)

    bank.before_writing = note
    yield
    if pending:
        bank.state.delete(_UNFINISHED)


def _recover(bank: Bank, pending: dict[str, list[str]]) -> None:
    """Find the writes that a killed command completed, and delete its half-made task logs."""
    clear_partial_files(bank.root, within=bank.directories)
    made = {path for path, sums in pending.items() if checksums.current(bank, path) in sums}
    has_record = any(record.path in made for record in read_documents(bank, "session"))
    for log in read_documents(bank, "task"):
        # wfm closes its own logs at once, and writes a session's log before the session's record.
        is_half_made = log.fact("status") == "open" or (log.fact("by") == "wfm" and not has_record)
        if log.path in made and log.fact("by") and is_half_made and _is_untracked(bank, log.path):
            (bank.root / log.path).unlink()
            bank.files.remove(log.path)
            made.remove(log.path)
    bank.interrupted_writes = frozenset(made)


def _is_untracked(bank: Bank, path: str) -> bool:
    return bank.status.get(path) == "??" or path in bank.ignored


def _must_wait(bank: Bank) -> bool:
    """Whether to postpone the summaries: git cannot abort a merge after a merged file is edited.

    A repair has edited such a file already, and so need not wait.
    """
    is_repair = not bank.written.isdisjoint(summary_files(bank))
    return not is_repair and in_progress(bank.checkout, bank.status) is not None


def _blocks(bank: Bank) -> dict[str, str]:
    memory = WorkingMemory.load(bank)
    if all(record.fact("by") == "init" for record in memory.records):
        return {}
    _, context, progress, *plan = summary_files(bank)
    steps = bullets(memory.next_steps, "- [ ] ")
    done = (f"- [{'x' if t.fact('status') == 'done' else ' '}] {t.title}" for t in memory.finished)
    checklist = "\n".join([*reversed([*done][:_LISTED_TASKS]), steps])
    return {
        context: f"## Where things stand\n\n{memory.render()}\n\n"
        f"Recent tasks:\n{memory.task_list(RECENT_TASKS)}",
        progress: f"## Finished tasks\n\n{memory.task_list(_LISTED_TASKS)}",
        **dict.fromkeys(plan, f"## Done, and next\n\n{checklist}"),
    }


def _set_block(bank: Bank, path: str, content: str, data: bytes) -> None:
    updated = markers.with_block(data, content)
    if path not in bank.files or updated != bank.read(path):
        bank.write(path, updated)
