"""The loop of a headless run: ask the agents, undo forbidden edits, submit, and commit."""

import contextlib
import json

from wfm.agents.base import AgentError
from wfm.agents.headless import Reply
from wfm.checks.checkout_watch import CheckoutWatch
from wfm.engine import executor, notify, status, submit
from wfm.engine.gates import verify
from wfm.engine.headless import final_checks, rollback, steps, tree_files, work_tree
from wfm.engine.headless.steps import AgentStep, BatchSettings, StepOutcome
from wfm.engine.state import monitor
from wfm.engine.state.model import HeadlessConfig, Refusal
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.transaction import Transaction, open_transaction
from wfm.engine.workflow_run import Progress, WorkflowRun
from wfm.errors import InputError, WfmError
from wfm.git.branch_tree import BranchError, BranchTree
from wfm.git.repo import Repo
from wfm.locks import is_locked, lock_directory
from wfm.memory.bank import Bank
from wfm.memory.briefing.compose import background
from wfm.runs import index
from wfm.runs.locations import RunLocation
from wfm.text import one_line

_BACKGROUND_BYTES = 2500
_SUMMARY = 2000
_INTERRUPTED = 130
_LIMIT_HINTS = {
    "hang": "`wfm resume --timeout SECONDS` allows it more time",
    "turns": "`wfm resume --max-turns N` allows it more",
}


def run_headless(
    source: Repo, location: RunLocation, progress: Progress, watch: CheckoutWatch | None = None
) -> Position:
    """Drive the run until it ends or needs a person."""
    require_idle(location)
    with lock_directory(location.root.parent):
        BranchTree(location.root, location.branch).convert_if_linked(source)
        runner = _Runner(source, location, progress, watch or CheckoutWatch(source.root))
        try:
            position = runner.drive()
        except KeyboardInterrupt:
            position = runner.interrupt()
            position.exit_code = _INTERRUPTED
        runner.notify(position)
        if position.status in ("completed", "aborted"):
            runner.remove_tree()
            position.work_tree = None
    position.notices = runner.notices
    position.add_writes(runner.watch)
    return position


def save_in_place(tree: BranchTree, position: Position) -> None:
    """Commit after a command that was typed inside the work tree. It starts no agent."""
    with open_transaction(position.run, tree.root) as txn:
        work_tree.save(txn.root, tree, _step_name(position))
        position.notices += notify.send(txn.root, position, tree.source)


def apply_hook_verdict(location: RunLocation, tip: str, *, is_accepted: bool) -> str:
    """Record the hook's verdict on `tip`, before a push. Returns the commit to push instead."""
    tree = BranchTree(location.root, location.branch)
    with open_transaction(location.run, location.root) as txn:
        if not is_accepted:
            final_checks.record_rejection(txn.root)
        elif tree.tip == tip:
            final_checks.squash_rejected(
                txn.root, tree, tree_files.commit_message(txn.root, "so far")
            )
            tree.publish(tree.branch)
            return tree.tip
    return tip


def require_idle(location: RunLocation) -> None:
    if is_locked(location.root.parent):
        raise InputError(
            f"wfm is driving run {location.run} already", "`wfm status` shows how far it is"
        )


class _Runner:
    def __init__(
        self, source: Repo, location: RunLocation, progress: Progress, watch: CheckoutWatch
    ) -> None:
        self.source = source
        self.location = location
        self.tree = BranchTree(location.root, location.branch)
        self.progress = progress
        self.notices: list[str] = []
        self.watch = watch
        """Off while agents work, since people keep editing their checkout during a long run."""
        self._warnings: list[str] = []
        self._setup_refusal: Refusal | None = None
        """Set while the set-up fails, so that no answer is checked without it."""
        self._background: str | None = None

    def drive(self) -> Position:
        self._restore_work_tree()
        while True:
            with self._transaction() as txn:
                position, root = self._finish(txn), txn.root
                if position.status != "running" or not (headless := root.state.headless):
                    self._save(root, _step_name(position))
                    return position
                left = headless.limits.cost and headless.limits.cost - _spent(root)
                if left is not None and left <= 0:
                    reason = f"the run has cost its limit of ${headless.limits.cost:g}"
                    root.record(
                        "paused",
                        kind="cost",
                        reason=f"{reason}; resuming allows the same amount again",
                    )
                    continue
                notify.send(root, position, self.source.root)  # It notes that the wait is over.
                batch = steps.next_steps(root, headless)
                if any(s.off_limits for s in batch) and tree_files.uncommitted_files(
                    root, work_only=True
                ):
                    self._save(root, f"before {batch[0].phase.id}")
                if root.state.pause:
                    continue
                settings = self._batch_settings(root, headless, left)
                backup = work_tree.LogBackup(run_tree.active_runs(root))
                rollback.record_turn_start(root, self.tree, batch)
            outcomes, interrupted = steps.ask_all(batch, settings, self._is_cancelled)
            backup.restore(root.checkout)
            self._restore_work_tree()
            with self._transaction() as txn:
                halted = self._record_outcomes(txn, list(zip(batch, outcomes, strict=False)))
            if interrupted:
                raise KeyboardInterrupt
            if halted:
                return halted

    def interrupt(self) -> Position:
        with self._transaction() as txn:
            if not txn.root.state.ending:
                reason = "interrupted; the work so far is on the branch"
                txn.root.record("paused", kind="checkpoint", reason=reason)
            position = self._finish(txn)
            self._save(txn.root, _step_name(position))
            return position

    def notify(self, position: Position) -> None:
        """In the user's checkout, where the agent has not edited the command's script."""
        with self._transaction() as txn:
            self._report(notify.send(txn.root, position, self.source.root))

    def remove_tree(self) -> None:
        with self._transaction() as txn:
            run = txn.root
        saved = work_tree.remove(self.source, self.location, run)
        self.notices[:0] = saved
        for notice in saved:
            self.progress(notice)

    def _save(self, root: WorkflowRun, step: str, summary: str = "") -> None:
        try:
            work_tree.save(root, self.tree, step, summary)
        except BranchError as error:
            if root.state.ending:
                raise
            if root.state.is_working:
                final_checks.pause(root, error)
            elif error.describe() not in (*self.notices, (root.state.pause or {}).get("reason")):
                self._report([error.describe()])

    def _transaction(self) -> contextlib.AbstractContextManager[Transaction]:
        return open_transaction(self.location.run, self.location.root, self.progress)

    def _finish(self, txn: Transaction) -> Position:
        with self.watch.watching():
            position = txn.finish_without_watch()
        self._report(position.notices)
        return position

    def _report(self, notices: list[str]) -> None:
        self.notices += notices
        for notice in notices:
            self.progress(notice)

    def _batch_settings(
        self, root: WorkflowRun, headless: HeadlessConfig, cost_left: float | None
    ) -> BatchSettings:
        commands = tuple(
            text for name, text in root.state.config.commands.items() if name != "setup"
        )
        if self._background is None:
            is_shared = any(
                role.agent not in (None, headless.agent) for role in headless.roles.values()
            )
            reader = None if is_shared else headless.agent
            self._background = background(Bank.open(self.location.root), _BACKGROUND_BYTES, reader)
        return BatchSettings(
            run=root.id,
            root=root.root,
            env=root.environment,
            commands=commands,
            background="\n\n".join([*(f"Note: {w}." for w in self._warnings), self._background]),
            limits=headless.limits,
            cost_left=cost_left,
            progress=self.progress,
        )

    def _is_cancelled(self) -> bool:
        """Whether `wfm abort` or `wfm checkpoint` was run in another terminal."""
        summary = index.run_summary(self.location.root, self.location.run)
        return summary is not None and summary.status in ("aborted", "paused")

    def _restore_work_tree(self) -> None:
        before = rollback.restore_branch(self.tree)
        with self._transaction() as txn:
            root = txn.root
            self._warnings = rollback.roll_back(root, self.tree, before) if before else []
            self._report([*status.new_notices(root), *self._warnings])
            if not root.state.ending:
                self.tree.catch_up()
                self._set_up(root)

    def _set_up(self, root: WorkflowRun) -> None:
        """Repeat the set-up if needed. A failure goes to an agent that may fix it, or pauses."""
        self._setup_refusal = None
        try:
            work_tree.set_up(self.source, self.location, root, self.watch)
        except WfmError as error:
            message, output = root.redact(error.message), root.redact(error.detail or "")
            waiting = steps.next_steps(root, root.state.headless) if root.state.headless else []
            if work_tree.was_set_up(self.location) and any(
                step.access != "read" for step in waiting
            ):
                self._setup_refusal = Refusal("setup", f"{message}; fix what broke it", output)
            elif not root.state.pause:
                reason = f"{message}; fix the cause, then resume\n{output[-1000:]}"
                root.record("paused", kind="blocked", reason=reason.strip())

    def _record_outcomes(
        self, txn: Transaction, outcomes: list[tuple[AgentStep, StepOutcome]]
    ) -> Position | None:
        """Submit the answers and commit. Returns the position if the run cannot go on."""
        root = txn.root
        members = {member.id: member for member in run_tree.active_runs(root)}
        if root.state.ending:
            return None
        for step, outcome in outcomes:
            _record_usage(root, members.get(step.run), step, outcome)
        replies = [(step, outcome) for step, outcome in outcomes if isinstance(outcome, Reply)]
        errors = (o for _, o in outcomes if isinstance(o, AgentError) and o.kind != "stopped")
        with self.watch.watching():
            # A question halts the run, so submit the answers first.
            for step, reply in sorted(replies, key=lambda pair: bool(_question(pair[1].text))):
                if (run := members.get(step.run)) and _is_open(run, step):
                    self._submit(run, step, reply.text)
            if (error := next(errors, None)) and not root.state.ending:
                _pause_for(root, error)
            position = txn.finish_without_watch()
        self._report(position.notices)
        # Saving can pause a run that is working, which would outdate the position.
        is_final = position.status != "running" and not root.state.is_working
        for refusal in position.refusals if position.status == "running" else ():
            self.progress(f"{position.phase}: refused: {refusal.message}")
        if position.status != "running" or (replies and not position.refusals):
            name = " and ".join(step.name for step, _ in replies) or _step_name(position)
            name += " (not passed)" * bool(position.refusals)
            text = " ".join(r.text for step, r in replies if not step.phase.output)
            self._save(root, name, root.redact(text))
        return position if is_final else None

    def _submit(self, run: WorkflowRun, step: AgentStep, text: str) -> None:
        phase = step.phase
        if question := _question(text):
            run.record("asked", phase=phase.id, question=question)
            return
        if self._setup_refusal:
            verify.refuse(run, phase, [self._setup_refusal], again=bool(run.state.failed_recheck))
            return
        is_free = not (phase.output or any(g.json_schema for g in phase.gates) or "{" in text)
        submit.submit_answer(run, phase, one_line(text, _SUMMARY) if is_free else text)
        executor.advance(run)
        self.tree.restore([r.path for r in run.state.refusals_of(phase.id) if r.path])


def _record_usage(
    root: WorkflowRun, run: WorkflowRun | None, step: AgentStep, outcome: StepOutcome
) -> None:
    """Record the step's usage. The root run has the limit, so it gets that of its children too."""
    usage = {name: figure for name, figure in outcome.usage._asdict().items() if figure is not None}
    root.record("used", step=step.phase.id, agent=step.agent, model=step.model, usage=usage)
    if run:
        tokens = monitor.estimate_tokens(step.prompt)
        run.record("spent", phase=step.phase.id, on="prompts", tokens=tokens)
        real = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
        answer = outcome.text if isinstance(outcome, Reply) else ""
        submit.count_answer_tokens(run, step.phase, answer, real or None)


def _pause_for(root: WorkflowRun, error: AgentError) -> None:
    message = "; ".join(filter(None, [error.message, _LIMIT_HINTS.get(error.kind, error.hint)]))
    reason = "\n".join(filter(None, [message, (error.detail or "")[-1000:]]))
    root.record("paused", kind=error.kind, reason=root.redact(reason))


def _is_open(run: WorkflowRun, step: AgentStep) -> bool:
    state = run.state
    is_waited_for = bool(state.failed_recheck) or step.phase in state.awaiting_agent()
    return is_waited_for and not (state.ending or state.question)


def _question(text: str) -> str | None:
    with contextlib.suppress(ValueError, RecursionError):
        reply = json.loads(text.strip().strip("`").removeprefix("json"))
        if isinstance(reply, dict) and reply.keys() == {"ask"}:
            return str(reply["ask"]).strip() or None
    return None


def _spent(root: WorkflowRun) -> float:
    return root.state.usage.get("cost", 0) - root.state.cost_allowed_from


def _step_name(position: Position) -> str:
    return f"{position.status} at {position.phase}" if position.phase else str(position.status)
