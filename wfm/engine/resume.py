"""`wfm checkpoint` and `wfm resume`: pause a run, and continue it here or in another clone."""

from wfm.autonomy import AUTONOMY_LEVELS, parse_autonomy
from wfm.engine import notify, status
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.transaction import Transaction, open_transaction
from wfm.engine.workflow_run import Cwd, Progress, WorkflowRun
from wfm.errors import InputError


def checkpoint(*, run: str | None = None, cwd: Cwd = ".") -> Position:
    """Pause the run, to be resumed in a fresh context or in another clone."""
    with open_transaction(run, cwd, prefer=("running",)) as txn:
        root = txn.root
        if root.state.ending:
            raise txn.state_error("there is nothing to pause")
        if not root.state.pause:
            reason = f"saved; to continue in another clone, commit {root.writer.tracked_directory}"
            root.record_tree()
            root.record("paused", kind="checkpoint", reason=f"{reason} with the work")
        position = txn.finish()
    position.exit_code = 0
    return position


def resume(
    *,
    run: str | None = None,
    yes: bool = False,
    autonomy: str | None = None,
    cwd: Cwd = ".",
    progress: Progress | None = None,
) -> Position:
    """Continue after a checkpoint or a kill. A run from elsewhere shows its commands until
    `yes`.
    """
    with open_transaction(run, cwd, progress, prefer=("paused",), allow_untrusted=True) as txn:
        waiting = None if txn.root.state.ending else resume_in(txn, yes=yes, autonomy=autonomy)
        return waiting or txn.finish()


def resume_in(txn: Transaction, *, yes: bool, autonomy: str | None) -> Position | None:
    """Record the resume. Returns the commands instead, if a person must review them first."""
    if (level := parse_autonomy(autonomy)) == "dry-run":
        raise InputError("a run that has begun cannot become a dry run", "`wfm abort` ends it")
    root, members = txn.root, list(run_tree.active_runs(txn.root))
    for member in run_tree.awaited_runs(root):
        member.require_definitions()
    if not run_tree.all_trusted(root):
        if not yes:
            return review_position(root, run_tree.awaited_runs(root))
        adopt(txn)
    raises = level and AUTONOMY_LEVELS.index(level) > AUTONOMY_LEVELS.index(root.state.autonomy)
    by = {"person": txn.require_person("raise a run's autonomy")} if raises else {}
    for member in members:
        member.record("resumed", autonomy=level, **by)
        member.rebase_if_needed()
    return None


def review_position(root: WorkflowRun, members: list[WorkflowRun]) -> Position:
    """The position that asks a person to review the commands of a run from elsewhere."""
    position = status.current_position(root)
    position.status, position.waiting_for, position.prompt, position.exit_code = (
        "paused",
        "resume",
        None,
        3,
    )
    position.message = "This run was last written elsewhere. Resuming it lets wfm execute these:"
    position.commands = list(
        dict.fromkeys(c for m in members for c in status.describe_commands(m.state))
    )
    position.choices, position.refusals = [f"wfm resume --yes --run {root.id}"], []
    return position


def adopt(txn: Transaction) -> None:
    """Record that a person accepts the commands of a run that was last written elsewhere."""
    open = list(run_tree.active_runs(txn.root))
    person = txn.require_person("resume a run from elsewhere")
    for member in run_tree.awaited_runs(txn.root):
        member.keep_definitions()
        if member in open:
            member.record("adopted", person=person, **member.unknown_files())
            if (headless := member.state.headless) and headless.web:
                # Somebody else allowed it.
                member.record("led", **headless.model_dump() | {"web": False})
        else:  # Its log is closed.
            member.trust(member.events[-1].digest())
    notify.accept(txn.root, is_seen=True)
