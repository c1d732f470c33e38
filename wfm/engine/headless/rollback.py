"""Undoes an agent's forbidden changes, even if wfm was killed during the agent's turn."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from wfm.engine.headless import final_checks, installed_packages, tree_files
from wfm.engine.headless.steps import AgentStep, PathPatterns
from wfm.engine.workflow_run import WorkflowRun
from wfm.files import load_state, save_state
from wfm.git import submodules
from wfm.git.branch_tree import BranchTree
from wfm.globs import matcher, matching
from wfm.languages import is_code
from wfm.paths import USER_RULES_PATHS, is_under
from wfm.runs import locations, protected_paths
from wfm.text import join_first

_SETTINGS = (".env*", "*.json", "*.toml", "*.yaml", "*.yml", "*.ini", "*.cfg", "*.txt", "*.csv")


@dataclass(frozen=True)
class TurnStart:
    """The work tree before the agents' turn. These fields are stored until the turn ends."""

    phase: str
    tip: str
    fences: list[PathPatterns]
    """The paths that the agents may not change."""
    is_read_only: bool
    uncommitted: list[str]
    ignored: list[str]
    installed: installed_packages.Survey | None = None


def record_turn_start(run: WorkflowRun, tree: BranchTree, batch: list[AgentStep]) -> None:
    before = TurnStart(
        phase=batch[0].phase.id,
        tip=tree.tip,
        fences=[patterns for step in batch for patterns in step.off_limits],
        is_read_only=all(step.access == "read" for step in batch),
        uncommitted=list(run.checkout.status()),
        ignored=tree.ignored(),
        installed=installed_packages.survey(tree),
    )
    save_state(_turn_file(tree.root), asdict(before))


def restore_branch(tree: BranchTree) -> TurnStart | None:
    """If a turn is open, put the work tree back on its branch and return the turn's start."""
    if not (stored := load_state(_turn_file(tree.root))):
        return None
    before = TurnStart(**{f.name: stored[f.name] for f in fields(TurnStart) if f.name in stored})
    tree.reclaim(before.tip, keep_commits=not before.fences)
    return before


def roll_back(run: WorkflowRun, tree: BranchTree, before: TurnStart) -> list[str]:
    """Undo the turn's forbidden changes. Returns warnings for the user and the next agent."""
    warnings = list(_set_ignored_aside(run, tree, before))
    if before.fences and (state := run.state).tree:
        tree.clear_index_flags(run.take_snapshot().changed_since(state.trees[state.tree]))
    if paths := _forbidden_changes(run, before):
        tree.restore(paths)
        if not run.state.ending:
            run.record("rolled_back", phase=before.phase, paths=paths[:100])
    if not run.state.ending:
        if before.installed is not None:
            warnings += installed_packages.undo_edits(run, tree, before.installed)
        if made := tree.commits_since(before.tip):
            run.record("agent_committed", commits=made)
    _turn_file(tree.root).unlink(missing_ok=True)
    return warnings


def _forbidden_changes(run: WorkflowRun, before: TurnStart) -> list[str]:
    status = run.checkout.status()
    work = tree_files.to_commit(run, status, work_only=True)
    found = {
        path
        for patterns, exceptions in before.fences
        for path in matching(work, patterns, exceptions)
    }
    for path, state in status.items():
        # wfm's own records are new files, or were uncommitted already.
        was_committed = state != "??" and path not in before.uncommitted
        is_new_rule = is_under(path, *USER_RULES_PATHS) and path not in before.uncommitted
        is_agents = was_committed or is_new_rule or path in work
        is_protected = is_agents and protected_paths.record_deny_reason(path)
        if is_protected or (was_committed and before.is_read_only):
            found.add(path)
    return sorted(found)


def _set_ignored_aside(run: WorkflowRun, tree: BranchTree, before: TurnStart) -> Iterator[str]:
    """Move new ignored files away. They will not be on the branch, so no gate may rely on them."""
    turn, prepared = _turn_file(tree.root), tree_files.setup_files(run)
    old = {*(f"{path}/" for path in run.state.config.unwatched), *before.ignored}
    ignored = set(tree.ignored())
    unknown = (path for path in ignored if not tree_files.is_within(path, old))
    new = {path for path in unknown if not tree_files.is_cache(run.root, path)}
    written = tree_files.edited_since(run, (ignored | prepared) - new, turn)
    edited = [path for path in written if _is_source(path) and not tree_files.is_within(path, new)]
    if paths := sorted([*new, *edited]):
        folder = tree.root.parent / locations.IGNORED_FOLDER
        if any(next(submodules.nested_roots(tree.root / path), None) for path in paths):
            folder = tree_files.new_folder(
                locations.archive_folder(tree.isolated.source_dir, run.id)
            )
        for path in paths:
            tree_files.delete(folder / path)
        tree_files.move(paths, tree.root, folder)
        is_ignored = all(tree_files.is_within(path, ignored) for path in paths)
        what = "git ignores" if is_ignored else "git ignores or the set-up makes"
        yield f"{what} {join_first(paths, 5)}, which cannot reach the branch and is now in {folder}"
    from_setup = (path for path in before.ignored if tree_files.is_within(path, prepared))
    if any(not os.path.lexists(tree.root / path) for path in from_setup) or any(
        tree_files.is_within(path, prepared) for path in edited
    ):
        # So that the set-up runs again.
        locations.environment_file(tree.root).unlink(missing_ok=True)
    if made := tree_files.edited_since(
        run, tree_files.off_branch_files(run, tree, ignored=False), turn
    ):
        final_checks.record_agent_edits(run, made)


def _is_source(path: str) -> bool:
    """Whether it is code or settings, unlike a log or database that tests and servers write."""
    return is_code(path) or matcher(_SETTINGS)(path)


def _turn_file(root: Path) -> Path:
    return root.parent / "turn.json"
