"""`wfm doctor`: the state of git, the commands, the bank, the hooks, the agents and the forge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wfm.errors import WfmError
from wfm.forges import find_forge
from wfm.git.environment import GitVersion, git_version
from wfm.git.hooks import hooks_directory
from wfm.git.repo import Repo
from wfm.maintenance import install_hooks, readiness
from wfm.maintenance.connect import AgentStatus, agent_statuses
from wfm.memory import ignored, summaries, verify
from wfm.memory.bank import Bank
from wfm.memory.staleness.stale import Stale, can_fix, find_stale, fix_moved, why_unchecked


@dataclass(frozen=True)
class BankLayout:
    home: str
    core: str
    files: int


@dataclass(frozen=True)
class ForgeStatus:
    url: str | None = None
    name: str | None = None
    user: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Diagnosis:
    git: GitVersion
    bank: BankLayout | None
    problems: list[verify.MemoryProblem]
    warnings: list[str]
    stale: list[Stale]
    fixed: list[Stale]
    hooks: list[install_hooks.HookStatus]
    merge_driver: install_hooks.HookStatus
    agents: list[AgentStatus]
    checks: readiness.Readiness
    forge: ForgeStatus | None = None
    """Only with `--forge`, since it needs the network."""
    can_fix: bool = False
    project_docs: Sequence[str] = ()
    """The instruction files and decision records outside the bank, which are checked too."""

    @property
    def healthy(self) -> bool:
        """Whether nothing is broken. Having no hooks, and edited or stale notes, are normal."""
        has_hooks = any(status.installed for status in (*self.hooks, self.merge_driver))
        broken = has_hooks and not all(status.fires for status in self.hooks)
        broken = broken or any(agent.problems for agent in self.agents) or self.checks.is_broken
        broken = broken or bool(self.git.problem or (self.forge and self.forge.problem))
        return not (broken or any(p.kind != "changed" for p in self.problems))


def diagnose(*, fix: bool = False, forge: bool = False) -> Diagnosis:
    fixed = _fix_moved_paths(Bank.open()) if fix else []
    bank = Bank.open()
    directory, stale = hooks_directory(bank.checkout), find_stale(bank)
    return Diagnosis(
        git=git_version(),
        bank=BankLayout(bank.home, bank.core, len(bank.files)) if bank.files else None,
        problems=verify.find_problems(bank) if bank.files else [],
        warnings=[*ignored.warnings(bank), *filter(None, [why_unchecked(bank)])],
        stale=stale,
        can_fix=can_fix(bank),
        project_docs=bank.project_docs,
        fixed=fixed,
        hooks=[
            install_hooks.hook_status(bank.checkout, directory, event)
            for event in install_hooks.EVENTS
        ],
        merge_driver=install_hooks.merge_driver_status(bank),
        agents=agent_statuses(bank.checkout),
        checks=readiness.assess(bank.checkout),
        forge=_forge_status(bank.checkout) if forge else None,
    )


def _forge_status(repo: Repo) -> ForgeStatus:
    status = ForgeStatus()
    try:
        if forge := find_forge(repo.root):
            status = ForgeStatus(forge.url, forge.name)
            status = replace(status, user=forge.me())
            if repo.head:
                forge.require_push(repo.head, "wfm/doctor")
    except WfmError as error:
        return replace(status, problem=error.describe())
    return status


def _fix_moved_paths(bank: Bank) -> list[Stale]:
    with summaries.locked(bank):
        fixed = fix_moved(bank)
        bank.written.intersection_update(bank.files)  # The project's own docs have no checksums.
        if bank.written:
            summaries.refresh(bank, written=set(bank.written))
    return fixed
