"""Starts an agent for each finding, in scratch work trees that no check ever runs in."""

import functools
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from wfm.agents import AGENTS
from wfm.agents.base import AgentError, Usage
from wfm.agents.headless import Driver, Request
from wfm.checks.artifacts import artifact_patterns
from wfm.checks.workspace import Workspace
from wfm.config import Limits
from wfm.errors import GitError
from wfm.findings.agent_fixes import patches
from wfm.findings.agent_fixes.patches import FixDraft
from wfm.findings.agent_fixes.prompts import Ask, FixTask, NoFixError
from wfm.findings.contents import Contents
from wfm.findings.locate.paths import RefusedError
from wfm.findings.report import AgentUsage, Problem
from wfm.git.worktree import Overlay
from wfm.globs import matcher
from wfm.text import one_line

PHASE = "fix"
_INSTRUCTIONS = (
    "Fix one finding by editing the files in this directory, a scratch copy of the project. Do not "
    "commit, stash or make a branch, as the repository is shared, and run no wfm command. If the "
    "finding is wrong or already fixed, change nothing and say why."
)
# An agent and its hooks leave files of their own too.
_AGENT_FILES = (*(pattern for agent in AGENTS.values() for pattern in agent.artifacts), ".aider*")
_ARTIFACTS = (*artifact_patterns(), *_AGENT_FILES, "*.egg-info/", "*.orig", "*.rej", "*.bak")
_ONLY_THIS_FINDING = ("crash", "hang", "turns")
_POLL_SECONDS = 0.2


@dataclass
class HeadlessWriter:
    agent: Driver
    model: str | None
    limits: Limits
    jobs: int
    run: str
    open_workspace: Callable[[], Workspace]
    progress: Callable[[str], None]

    usage: AgentUsage | None = field(default_factory=AgentUsage)
    stop_reason: Problem | None = None
    name: str = field(init=False)
    _idle: queue.SimpleQueue[Workspace] = field(default_factory=queue.SimpleQueue)
    _stop: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.name = self.agent.name

    def work(self, queues: Sequence[Callable[[Ask], None]]) -> None:
        width = min(self.jobs, len(queues))
        # One after another: git cannot add two work trees at once.
        while self._idle.qsize() < width:
            self._idle.put(self.open_workspace())
        with ThreadPoolExecutor(width) as pool:
            futures = []
            try:
                futures += [
                    pool.submit(file_queue, functools.partial(self._ask, width))
                    for file_queue in queues
                ]
                while wait(futures, _POLL_SECONDS).not_done:
                    pass
            except KeyboardInterrupt:
                self._stop_asking(AgentError("stopped", "interrupted"))
                self._stop.set()
                self.progress("landing the fixes that are written; Ctrl-C again stops that too")
        for future in futures:
            future.result()

    def _ask(self, width: int, task: FixTask, contents: Contents) -> FixDraft | None:
        left = self._cost_left()
        if left is not None and left <= 0:
            self._stop_asking(AgentError("cost", "limits.cost is spent", "raise it in wfm.yaml"))
        if self.stop_reason:
            return None
        workspace = self._idle.get()
        try:
            workspace = self._prepare(contents, workspace)
            return self._ask_in(workspace, task, contents, left and left / width)
        except AgentError as error:
            self._count(error.usage)
            detail = workspace.redact(error.detail or "")
            if error.kind in _ONLY_THIS_FINDING:
                raise NoFixError(f"the agent gave no fix: {error.message}", detail) from None
            self._stop_asking(error, detail)
        except GitError as error:
            # Ctrl-C reaches git too, and an agent can break its tree.
            raise NoFixError(f"the agent's work tree failed: {error.message}") from None
        finally:
            self._idle.put(workspace)
        return None

    def _prepare(self, contents: Contents, workspace: Workspace) -> Workspace:
        """Check out `contents`, in a new work tree if the last agent has broken this one."""
        try:
            workspace.clean_up()
            workspace.check_out(contents.overlay)
        except GitError:
            with self._lock:
                workspace = self.open_workspace()
            workspace.check_out(contents.overlay)
        return workspace

    def _ask_in(
        self, workspace: Workspace, task: FixTask, contents: Contents, max_cost: float | None
    ) -> FixDraft:
        id = task.finding.id
        self.progress(f"{id}: asking the agent" + (" again" if task.failed_fix else ""))
        request = Request(
            prompt=f"{_INSTRUCTIONS}\n\n{task.describe()}\n",
            cwd=workspace.path,
            access="write",
            timeout=self.limits.agent_timeout,
            env=workspace.env | {"WFM_RUN": self.run, "WFM_PHASE": PHASE, "WFM_FINDING": id},
            model=self.model,
            max_turns=self.limits.turns,
            max_cost=max_cost,
            commands=task.commands,
            edit_deny_reason=lambda path: patches.deny_reason(path, task.finding, contents),
            progress=lambda message: self.progress(f"{id}: {message}"),
            stop=self._stop,
        )
        reply = self.agent.ask(request)
        self._count(reply.usage)
        draft = FixDraft.from_files(contents, _edited(workspace))
        if not draft.splices and (edits := patches.edits_in(reply.text)):
            draft = patches.locate_edits(edits, contents)
        if not draft.splices:
            said = one_line(workspace.redact(reply.text), 300)
            raise NoFixError("the agent changed nothing" + (f": {said}" if said else ""))
        return draft

    def _cost_left(self) -> float | None:
        return self.limits.cost and self.limits.cost - ((self.usage and self.usage.cost) or 0)

    def _count(self, usage: Usage) -> None:
        with self._lock:
            self.usage = (self.usage or AgentUsage()).plus(usage)

    def _stop_asking(self, error: AgentError, detail: str = "") -> None:
        again = "run wfm again for the findings that are left"
        self.stop_reason = self.stop_reason or Problem(
            message=f"wfm stopped asking the agent: {error.message}",
            hint=f"{error.hint}; then {again}" if error.hint else again,
            detail=detail or None,
        )


def _edited(workspace: Workspace) -> Overlay:
    edits = workspace.worktree.collect_edits()
    files, known = workspace.worktree.new_files(), workspace.repo.files_at(workspace.worktree.base)
    # Some agents write to the memory bank regardless of their task.
    bank = patches.bank_prefixes(workspace.repo, workspace.worktree.base)
    paths = [
        path
        for path in (*edits, *files)
        if path in known or not (matcher(_ARTIFACTS)(path) or path.lower().startswith(bank))
    ]
    for path in paths:
        if (workspace.path / path).is_symlink() or path.endswith("/"):
            raise RefusedError(f"{path} is a symlink or a repository")
    return {p: edits[p] if p in edits else (workspace.path / p).read_bytes() for p in paths}
