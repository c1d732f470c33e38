"""Fixes from the calling agent (`--agent self`), which answers between wfm's commands.

No process stays alive to wait for it. Each replay starts from the base and applies all answers so
far, mostly with cached results. It ends with the questions that have no answer yet, and its branch
replaces that of the previous replay.
"""

import base64
import re
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from wfm import user_dirs
from wfm.base_models import Record
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.findings import untested_branch
from wfm.findings.agent_fixes import patches
from wfm.findings.agent_fixes.patches import FixDraft
from wfm.findings.agent_fixes.prompts import Ask, FixTask, NoFixError, code_block
from wfm.findings.contents import Contents
from wfm.findings.edits.positions import to_text
from wfm.findings.locate.paths import RefusedError
from wfm.findings.plan import Plan
from wfm.findings.report import AgentUsage, Problem
from wfm.findings.sources import Source
from wfm.git import diff
from wfm.git.history import LogEntry
from wfm.git.repo import Repo
from wfm.runs.log import new_run_id
from wfm.text import one_line, replace_surrogates

SELF = "self"
_START_AGAIN = "`wfm abort`, and run `wfm implement --agent self` again"


class StoredSource(BaseModel):
    name: str
    data: str
    written_ns: int | None

    @classmethod
    def from_source(cls, source: Source) -> Self:
        data = base64.b64encode(source.data).decode()
        return cls(name=source.name, data=data, written_ns=source.written_ns or time.time_ns())

    def to_source(self) -> Source:
        return Source(self.name, base64.b64decode(self.data), self.written_ns)


class AcceptedPlan(Record):
    """An accepted fix plan. It names commands, so it never leaves this machine."""

    id: str
    plan: Plan
    sources: list[StoredSource]
    options: dict[str, Any]
    """The options of `implement`."""
    landings: list[str] = Field(default_factory=list)

    @classmethod
    def load(cls, repo: Repo, id: str) -> Self:
        folders = user_dirs.runs_directories(repo.common_dir) if re.fullmatch(r"[\w-]+", id) else []
        files = [file for folder in folders if (file := _file(folder, id)).is_file()]
        if not files:
            raise InputError(f'no plan "{id}" was accepted on this machine', _START_AGAIN)
        file = max(files, key=lambda each: each.stat().st_mtime_ns)
        return cls.decode(file.read_bytes(), str(file))

    def save(self, repo: Repo) -> None:
        write_atomically(_file(user_dirs.runs_directory(repo.common_dir), self.id), self.encode())


class SessionReplay:
    """Answers from a list instead of asking an agent.

    `answers` are in order, each with `id` and with `edits`, `diff` or `declined`.
    """

    name = SELF
    usage: AgentUsage | None = None
    stop_reason: Problem | None = None

    def __init__(
        self, repo: Repo, accepted: AcceptedPlan, answers: Sequence[Mapping[str, Any]]
    ) -> None:
        self.id, self.accepted = new_run_id(), accepted
        self.replaces = _earlier_tip(repo, accepted)
        self.untested = next(
            untested_branch.available(repo, accepted.plan.branch, [accepted.plan.base], self._made)
        )
        self.questions: list[dict[str, str]] = []
        self._base = Contents(repo, accepted.plan.base)
        self._answers = defaultdict(list)
        for answer in answers:
            self._answers[answer.get("id")].append(answer)
        accepted.landings.append(self.id)
        accepted.save(repo)

    def require_accepted(self, plan: Plan) -> None:
        accepted = {planned.command for planned in self.accepted.plan.commands}
        if others := [p.command for p in plan.commands if p.command not in accepted]:
            raise InputError(f"`{others[0]}` was not in the plan that was accepted", _START_AGAIN)

    def work(self, queues: Sequence[Callable[[Ask], None]]) -> None:
        for file_queue in queues:
            file_queue(self._ask)

    def _made(self, commit: LogEntry) -> bool:
        """Whether an earlier replay of this plan made the commit."""
        runs = commit.trailers("Wfm-Run")
        return any(id in runs for id in self.accepted.landings)

    def _ask(self, task: FixTask, contents: Contents) -> FixDraft | None:
        finding = task.finding
        if not self._answers[finding.id]:
            self.questions.append({"id": finding.id, "task": self._question(task, contents)})
            return None
        answer = self._answers[finding.id].pop(0)
        edits = [
            *patches.edits_from(answer.get("edits") or (), finding),
            *patches.edits_in(answer.get("diff") or ""),
        ]
        if not edits and answer.get("declined"):
            raise NoFixError(f"the agent changed nothing: {one_line(answer['declined'], 300)}")
        if not (draft := patches.locate_edits(edits, contents, self._base)).splices:
            raise RefusedError("the answer holds no unified diff, and no edit that changes a file")
        return draft

    def _question(self, task: FixTask, contents: Contents) -> str:
        """The task, with the other fixes to its file, which the agent's checkout lacks."""
        path = task.finding.file_path or ""
        if path not in contents.overlay:
            return task.describe()
        patch = to_text(diff.patch(path, contents.original(path), contents[path]))
        others = code_block(replace_surrogates(patch), "diff")
        return f"{task.describe()}\n\nYour fix comes on top of these other fixes:\n{others}"


def _earlier_tip(repo: Repo, accepted: AcceptedPlan) -> str:
    branch = accepted.plan.branch
    if not (tip := repo.tip(branch)):
        return ""
    if repo.is_checked_out(branch):
        raise InputError(f'"{branch}" is checked out', "switch away from it until the run ends")
    if not any(f"Wfm-Run: {id}" in repo.message(tip) for id in accepted.landings):
        raise InputError(f'"{branch}" has a commit that wfm did not make', "rename that branch")
    return tip


def _file(runs: Path, id: str) -> Path:
    return runs.with_name("plans") / f"{id}.json"
