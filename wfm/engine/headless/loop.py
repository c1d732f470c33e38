"""The loop: ask the agents, undo what they may not do, hand their answers in, and commit."""

import contextlib
import json
from dataclasses import asdict

from wfm.agents.base import AgentError, Reply
from wfm.checks.checkout_watch import CheckoutWatch
from wfm.engine import executor, status, submit
from wfm.engine.headless import completion, rollback, steps, tree_files, work_tree
from wfm.engine.headless.steps import AgentStep, BatchSettings, StepOutcome
from wfm.engine.state import monitor
from wfm.engine.state.model import HeadlessConfig
from wfm.engine.status import Position
from wfm.engine.subworkflows import run_tree
from wfm.engine.transaction import Transaction, open_transaction
from wfm.engine.workflow_run import Progress, WorkflowRun
from wfm.errors import InputError
from wfm.git.branch_tree import BranchError, BranchTree
from wfm.git.repo import Repo
from wfm.locks import is_locked, lock_directory
from wfm.memory.bank import Bank
from wfm.memory.briefing import background
from wfm.runs import index
from wfm.runs.locations import RunLocation
from wfm.text import one_line

_BACKGROUND_BYTES = 2500
_SUMMARY = 2000
_INTERRUPTED = 130
_MORE = {
    "hang": "`wfm resume --timeout SECONDS` allows it more time",
    "turns": "`wfm resume --max-turns N` allows it more",
}


def run_headless(
    source: Repo, home: RunLocation, progress: Progress, watch: CheckoutWatch | None = None
) -> Position:
    """Until the run ends, or needs a person."""
    require_idle(home)
    with lock_directory(home.root.parent):
        BranchTree(home.root, home.branch).convert_if_linked(source)
        leader = _Runner(source, home, progress, watch or CheckoutWatch(source.root))
        try:
            now = leader.go()
        except KeyboardInterrupt:
            now = leader.interrupt()
            now.exit_code = _INTERRUPTED
        if now.status in ("completed", "aborted"):
            leader.remove_tree()
            now.work_tree = None
    now.notices = leader.notices
    now.add_writes(leader.watch)
    return now


def save_in_place(tree: BranchTree, now: Position) -> None:
    """After a command that was typed inside the work tree, which starts no agent and must stay."""
    with open_transaction(now.run, tree.root) as txn:
        work_tree.save(txn.root, tree, _step_name(now))


def apply_hook_verdict(home: RunLocation, tip: str, *, is_accepted: bool) -> str:
    """On the `tip` that is about to be pushed. Returns the commit to push in its place."""
    tree = BranchTree(home.root, home.branch)
    with open_transaction(home.run, home.root) as txn:
        if not is_accepted:
            completion.record_rejection(txn.root)
        elif tree.tip == tip:
            completion.squash_rejected(
                txn.root, tree, tree_files.commit_message(txn.root, "so far")
            )
            tree.publish(tree.branch)
            return tree.tip
    return tip


def require_idle(home: RunLocation) -> None:
    if is_locked(home.root.parent):
        raise InputError(
            f"wfm is leading run {home.run} already", "`wfm status` shows how far it is"
        )


class _Runner:
    def __init__(
        self, source: Repo, home: RunLocation, progress: Progress, watch: CheckoutWatch
    ) -> None:
        self.source = source
        self.home = home
        self.tree = BranchTree(home.root, home.branch)
        self.progress = progress
        self.notices: list[str] = []
        self.watch = watch
        """Not while agents work, since people go on in their checkout during a long run."""
        self._warnings: list[str] = []
        self._background = background(Bank.open(home.root), _BACKGROUND_BYTES)

    def go(self) -> Position:
        self._put_right()
        while True:
            with self._visit() as txn:
                now, root = self._finish(txn), txn.root
                if now.status != "running" or not (lead := root.state.headless):
                    self._save(root, _step_name(now))
                    return now
                left = lead.limits.cost and lead.limits.cost - _spent(root)
                if left is not None and left <= 0:
                    reason = f"the run has cost its limit of ${lead.limits.cost:g}"
                    root.record(
                        "paused", kind="cost", reason=f"{reason}; resuming allows as much again"
                    )
                    continue
                batch = steps.next_steps(root, lead)
                if any(s.off_limits for s in batch) and tree_files.uncommitted_files(
                    root, work_only=True
                ):
                    self._save(root, f"before {batch[0].phase.id}")
                if root.state.pause:
                    continue
                setting = self._setting(root, lead, left)
                records = work_tree.LogBackup(run_tree.active_runs(root))
                rollback.record_turn_start(root, self.tree, batch)
            outcomes, interrupted = steps.ask_all(batch, setting, self._is_called_off)
            records.mend(root.checkout)
            self._put_right()
            with self._visit() as txn:
                self._take(txn, list(zip(batch, outcomes, strict=False)))
            if interrupted:
                raise KeyboardInterrupt

    def interrupt(self) -> Position:
        with self._visit() as txn:
            if not txn.root.state.ending:
                reason = "interrupted; the work so far is on the branch"
                txn.root.record("paused", kind="checkpoint", reason=reason)
            now = self._finish(txn)
            self._save(txn.root, _step_name(now))
            return now

    def remove_tree(self) -> None:
        with self._visit() as txn:
            run = txn.root
        saved = work_tree.remove(self.source, self.home, run)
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
                completion.pause(root, error)
            elif error.describe() not in (*self.notices, (root.state.pause or {}).get("reason")):
                self._say([error.describe()])

    def _visit(self) -> contextlib.AbstractContextManager[Transaction]:
        return open_transaction(self.home.run, self.home.root, self.progress)

    def _finish(self, txn: Transaction) -> Position:
        with self.watch.watching():
            now = txn.finish_without_watch()
        self._say(now.notices)
        return now

    def _say(self, news: list[str]) -> None:
        self.notices += news
        for notice in news:
            self.progress(notice)

    def _setting(
        self, root: WorkflowRun, lead: HeadlessConfig, cost_left: float | None
    ) -> BatchSettings:
        commands = tuple(
            text for name, text in root.state.config.commands.items() if name != "setup"
        )
        return BatchSettings(
            run=root.id,
            root=root.root,
            env=root.environment,
            commands=commands,
            background="\n\n".join([*(f"Note: {w}." for w in self._warnings), self._background]),
            limits=lead.limits,
            cost_left=cost_left,
            progress=self.progress,
        )

    def _is_called_off(self) -> bool:
        """By `wfm abort` or `wfm checkpoint` in another terminal."""
        standing = index.run_summary(self.home.root, self.home.run)
        return standing is not None and standing.status in ("aborted", "paused")

    def _put_right(self) -> None:
        before = rollback.restore_branch(self.tree)
        with self._visit() as txn:
            root = txn.root
            self._warnings = rollback.roll_back(root, self.tree, before) if before else []
            self._say([*status.new_notices(root), *self._warnings])
            if not root.state.ending:
                self.tree.catch_up()
                work_tree.set_up(self.source, self.home, root, self.watch)

    def _take(self, txn: Transaction, outcomes: list[tuple[AgentStep, StepOutcome]]) -> None:
        root = txn.root
        members = {member.id: member for member in run_tree.active_runs(root)}
        if root.state.ending:
            return
        for step, outcome in outcomes:
            _count(root, members.get(step.run), step, outcome)
        replies = [(step, outcome) for step, outcome in outcomes if isinstance(outcome, Reply)]
        # A question halts the run, so the answers go in before it.
        for step, reply in sorted(replies, key=lambda pair: bool(_question(pair[1].text))):
            if (run := members.get(step.run)) and _is_open(run, step):
                self._hand_in(run, step, reply.text)
        errors = [outcome for _, outcome in outcomes if isinstance(outcome, AgentError)]
        if (
            error := next((e for e in errors if e.kind != "stopped"), None)
        ) and not root.state.ending:
            said = "; ".join(filter(None, [error.message, _MORE.get(error.kind, error.hint)]))
            reason = root.redact("\n".join(filter(None, [said, (error.detail or "")[-1000:]])))
            root.record("paused", kind=error.kind, reason=reason)
        now = self._finish(txn)
        for refusal in now.refusals if now.status == "running" else ():
            self.progress(f"{now.phase}: refused: {refusal.message}")
        if now.status != "running" or (replies and not now.refusals):
            name = " and ".join(step.name for step, _ in replies) or _step_name(now)
            name += " (not passed)" * bool(now.refusals)
            said = " ".join(r.text for step, r in replies if not step.phase.output)
            self._save(root, name, root.redact(said))

    def _hand_in(self, run: WorkflowRun, step: AgentStep, text: str) -> None:
        phase = step.phase
        if question := _question(text):
            run.record("asked", phase=phase.id, question=question)
            return
        is_free = not (phase.output or any(g.json_schema for g in phase.gates) or "{" in text)
        submit.submit_answer(run, phase, one_line(text, _SUMMARY) if is_free else text)
        with self.watch.watching():
            executor.advance(run)
        self.tree.restore([r.path for r in run.state.refusals_of(phase.id) if r.path])


def _count(
    root: WorkflowRun, run: WorkflowRun | None, step: AgentStep, outcome: StepOutcome
) -> None:
    """The whole family's usage is the root's, which has the limit."""
    usage = {name: figure for name, figure in asdict(outcome.usage).items() if figure is not None}
    root.record("used", step=step.phase.id, agent=step.agent, model=step.model, usage=usage)
    if run:
        tokens = monitor.estimate_tokens(step.prompt)
        run.record("spent", phase=step.phase.id, on="prompts", tokens=tokens)
        real = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
        answer = outcome.text if isinstance(outcome, Reply) else ""
        submit.count_answer_tokens(run, step.phase, answer, real or None)


def _is_open(run: WorkflowRun, step: AgentStep) -> bool:
    state = run.state
    is_waited_for = bool(state.failed_recheck) or step.phase in state.awaiting_agent()
    return is_waited_for and not (state.ending or state.question)


def _question(text: str) -> str | None:
    with contextlib.suppress(ValueError, RecursionError):
        said = json.loads(text.strip().strip("`").removeprefix("json"))
        if isinstance(said, dict) and said.keys() == {"ask"}:
            return str(said["ask"]).strip() or None
    return None


def _spent(root: WorkflowRun) -> float:
    return root.state.usage.get("cost", 0) - root.state.cost_allowed_from


def _step_name(now: Position) -> str:
    return f"{now.status} at {now.phase}" if now.phase else str(now.status)
