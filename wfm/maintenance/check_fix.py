"""`wfm check --fix`: fixes contract violations on one branch, and grades the result.

Mechanical fixes go through `implement`, and the rest through the refining workflow. Both build on
a branch of their own, from a work tree of this one, which then takes their commits.
"""

import json
import shlex
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from wfm import symlinks, user_dirs
from wfm.engine.headless.launch import require_installed
from wfm.engine.status import Position
from wfm.errors import InputError
from wfm.files import write_atomically
from wfm.findings.implement import implement
from wfm.findings.sources import Source
from wfm.git import objects
from wfm.git.repo import Repo
from wfm.git.worktree import LinkedTree
from wfm.locks import lock_directory
from wfm.paths import CONTRACT_PATH
from wfm.routing import run
from wfm.workflows.catalog import Catalog
from wfm.workflows.contract import fixes, grading, reports
from wfm.workflows.contract.model import Contract
from wfm.workflows.contract.violations import Grade, new_violations
from wfm.workflows.edit import encode_like


@dataclass
class ContractFixResult:
    before: list[Grade]
    after: list[Grade]
    """The grades once `branch` is merged."""
    branch: str | None = None
    edited: list[str] = field(default_factory=list)
    """Files with uncommitted changes, which are fixed in place."""
    agent: str | None = None
    waiting: Position | None = None
    """A run that needs a person. `branch` is then its branch, which has all the fixes so far."""
    notes: list[str] = field(default_factory=list)


def fix_violations(
    names: Collection[str] = (),
    *,
    agent: str | None = None,
    cwd: str = ".",
    progress: Callable[[str], None] = lambda message: None,
) -> ContractFixResult:
    """Fix what can be fixed in the project's workflows, or in those in `names`."""
    source = Repo.discover(cwd)
    catalog = Catalog(source.root)
    before = _own_grades(catalog, names)
    result = ContractFixResult(before, before, agent=agent or catalog.config.agent)
    uncommitted = source.status()
    clean = grading.files_at(source, source.head).keys() - uncommitted.keys() if source.head else ()
    committed = [grade.name for grade in before if grade.gaps and grade.file in clean]
    if committed and CONTRACT_PATH in uncommitted:
        raise InputError(
            f"{CONTRACT_PATH} is not committed, and the fixes are made on a branch",
            "commit it first; a stricter contract can always be committed",
        )
    if committed and result.agent == "self":
        raise InputError("--fix starts its agent itself", "edit the files, then run `wfm check`")
    if committed and result.agent:
        require_installed(result.agent)
    result.edited = _fix_in_place(catalog, [g for g in before if g.name not in committed])
    after = {grade.name: grade for grade in _own_grades(Catalog(source.root), names)}
    if committed:
        on_branch = _fix_on_branch(source, committed, result, progress)
        after |= {grade.name: grade for grade in on_branch}
    result.after = list(after.values())
    result.notes += (
        f"{grade.file} has uncommitted changes, so no agent was given it; "
        "commit it with `git commit --no-verify` first"
        for grade in result.after
        if grade.gaps and grade.name not in committed and result.agent
    )
    return result


def _fix_on_branch(
    source: Repo, names: Sequence[str], result: ContractFixResult, progress: Callable[[str], None]
) -> list[Grade]:
    branch = grading.fixes_branch(source)
    folder = user_dirs.cache_directory(source.common_dir) / "healing"
    folder.mkdir(parents=True, exist_ok=True)
    tree = LinkedTree(folder / (source.root.name or "work"), branch)
    with lock_directory(folder):
        # A second run, perhaps with an agent, continues from the first.
        tree.create(source, None if objects.commit_id(source.root, branch) else source.head)
        try:
            fixer = _BranchFixer(tree, names, result, progress)
            fixer.fix_mechanically()
            if result.agent:
                fixer.fix_with_agent()
            after = fixer.grades()
        finally:
            is_empty = tree.tip == source.head
            tree.remove(source)
            if is_empty:
                source.delete_branch(branch)
    result.branch = result.waiting.branch if result.waiting else None if is_empty else branch
    return after


@dataclass
class _BranchFixer:
    tree: LinkedTree
    names: Sequence[str]
    result: ContractFixResult
    progress: Callable[[str], None]

    def grades(self) -> list[Grade]:
        return _own_grades(Catalog(self.tree.root), self.names)

    def fix_mechanically(self) -> None:
        if not (file_fixes := fixes.find_fixes(Catalog(self.tree.root), self.grades())):
            return
        findings = reports.as_findings(
            (violation for fix in file_fixes for violation in fix.resolves), file_fixes
        )
        files = [fix.file for fix in file_fixes]
        # -E, since a check has the project's own modules on PYTHONPATH.
        recheck = [sys.executable, "-EP", "-m", "wfm", "check", "--base", self.tree.tip, *files]
        report = implement(
            Source("the contract's violations", json.dumps(findings).encode()),
            verify=shlex.join(recheck),
            # The project's own setup and linter have no bearing on these files.
            setup="true",
            no_worse="true",
            group="file",
            yes=True,
            cwd=self.tree.root,
            progress=self.progress,
        )
        refused = (f for f in report.findings if f.status != "resolved")
        self.result.notes += dict.fromkeys(f"{f.file_path}: {f.reason}" for f in refused)
        self.result.notes += [report.error.message] if report.error else []
        if report.branch:
            self.tree.take_over(report.branch)

    def fix_with_agent(self) -> None:
        contract = grading.load_contract(Catalog(self.tree.root))
        for name in self.names:
            # Grade again, as one file's fix can settle its conflict with another.
            grade = next(grade for grade in self.grades() if grade.name == name)
            if all(violation.part == "VERSION" for violation in grade.gaps):
                continue
            now = run.run(
                _agent_request(grade, contract),
                workflow=contract.refined_by,
                agent=self.result.agent,
                inputs={"spec": grade.file},
                cwd=self.tree.root,
                progress=self.progress,
            )
            if now.status in ("waiting", "paused"):
                self.result.waiting = now
                return
            if problem := self._rejection_reason(grade, now):
                self.result.notes.append(f"{grade.file}: run {now.run} {problem}")
            elif now.branch:
                self.tree.take_over(now.branch)
        # The agent's edits may allow more mechanical fixes, or a newer contract version.
        self.fix_mechanically()

    def _rejection_reason(self, old: Grade, now: Position) -> str | None:
        """Grade the file that the run produced, and say why it is rejected, if it is."""
        if now.status != "completed" or not now.branch:
            return f"did not complete: {now.message}"
        text = Repo.discover(self.tree.root).show(now.branch, old.file) or b""
        (new,) = _own_grades(Catalog(self.tree.root, {old.file: text}), [old.name])
        left_out = f"; it is left out, on {now.branch}"
        if new.exemption:
            return f"made it exempt, which is a person's decision{left_out}"
        if added := new_violations(new.gaps, old.gaps):
            return f"added a violation ({added[0].message}){left_out}"
        if new.gaps and not new_violations(old.gaps, new.gaps):
            return f"fixed no violation{left_out}"
        return None


def _own_grades(catalog: Catalog, names: Collection[str]) -> list[Grade]:
    grades = (g for g in grading.grade_all(catalog, own_only=True) if g.origin == "project")
    return [grade for grade in grades if grade.name in names or not names]


def _fix_in_place(catalog: Catalog, grades: Sequence[Grade]) -> list[str]:
    file_fixes = [
        m for m in fixes.find_fixes(catalog, grades) if symlinks.is_link_free(catalog.root, m.file)
    ]
    for fix in file_fixes:
        file = catalog.root / fix.file
        write_atomically(file, encode_like(file.read_bytes(), fix.after))
    return [fix.file for fix in file_fixes]


def _agent_request(grade: Grade, contract: Contract) -> str:
    violations = [violation for violation in grade.gaps if violation.part != "VERSION"]
    lines = [
        f"Fix the contract violations of {grade.file}",
        "",
        "These are the only gaps to survey. Write each answer from what the workflow really does, "
        "in the file's own style, and change nothing else. wfm grades the file again afterwards.",
        "",
        *(f"- {v.id}, line {v.line}: {v.message}; {v.hint}." for v in violations),
    ]
    if any(violation.part == "CATEGORY_ENUM" for violation in violations):
        known = ", ".join(f"{name} ({level})" for name, level in contract.categories.items())
        lines += ["", f"The contract cannot change here. Its categories are {known}."]
        lines += ["Write any other as Other(Name)."]
    return "\n".join(lines)
