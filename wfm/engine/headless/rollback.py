"""Puts right what an agent's turn may not leave behind, also after wfm was killed in it."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from wfm.engine.headless import completion, leftovers, packages
from wfm.engine.headless.steps import Fence, Step
from wfm.engine.run import Run
from wfm.files import load_state, save_state
from wfm.git import history, submodules
from wfm.git.branch_tree import BranchTree
from wfm.globs import matcher, matching
from wfm.paths import is_code
from wfm.runs import locations, protected_paths
from wfm.text import join_first

_SETTINGS = (".env*", "*.json", "*.toml", "*.yaml", "*.yml", "*.ini", "*.cfg", "*.txt", "*.csv")


@dataclass(frozen=True)
class Before:
    """The work tree as the agents found it. It is on disk for as long as their turn lasts."""

    phase: str
    tip: str
    fences: list[Fence]
    is_read_only: bool
    uncommitted: list[str]
    ignored: list[str]
    installed: packages.Survey | None = None


def note_turn(run: Run, tree: BranchTree, batch: list[Step]) -> None:
    before = Before(
        phase=batch[0].phase.id,
        tip=tree.tip,
        fences=[fence for step in batch for fence in step.off_limits],
        is_read_only=all(step.access == "read" for step in batch),
        uncommitted=list(run.checkout.status()),
        ignored=tree.ignored(),
        installed=packages.survey(tree),
    )
    save_state(_turn_file(tree.root), asdict(before))


def reclaim(tree: BranchTree) -> Before | None:
    """Puts the work tree back on its branch, if a turn is open."""
    if not (stored := load_state(_turn_file(tree.root))):
        return None
    before = Before(**{f.name: stored[f.name] for f in fields(Before) if f.name in stored})
    tree.reclaim(before.tip, keep_commits=not before.fences)
    return before


def put_right(run: Run, tree: BranchTree, before: Before) -> list[str]:
    """Returns what a person, and the next agent, should be told."""
    told = list(_set_ignored_aside(run, tree, before))
    if before.fences and (state := run.state).tree:
        tree.reveal(run.peek().changed_since(state.trees[state.tree]))
    if paths := _trespasses(run, before):
        tree.restore(paths)
        if not run.state.ending:
            run.record("rolled_back", phase=before.phase, paths=paths[:100])
    if not run.state.ending:
        if before.installed is not None:
            told += packages.undo_edits(run, tree, before.installed)
        if made := history.commits_between(tree.root, before.tip, tree.tip):
            run.record("agent_committed", commits=made)
    _turn_file(tree.root).unlink(missing_ok=True)
    return told


def _trespasses(run: Run, before: Before) -> list[str]:
    work = leftovers.uncommitted(run, work_only=True)
    found = {path for fence, gaps in before.fences for path in matching(work, fence, gaps)}
    for path, state in run.checkout.status().items():
        # wfm's own records are new files, or were uncommitted already.
        was_committed = state != "??" and path not in before.uncommitted
        is_guarded = protected_paths.record_deny_reason(path) and (was_committed or path in work)
        if is_guarded or (was_committed and before.is_read_only):
            found.add(path)
    return sorted(found)


def _set_ignored_aside(run: Run, tree: BranchTree, before: Before) -> Iterator[str]:
    """They will not be on the branch, so no gate may pass because of them."""
    turn, prepared = _turn_file(tree.root), leftovers.from_setup(run)
    old = {*(f"{path}/" for path in run.state.pin.unwatched), *before.ignored}
    ignored = set(tree.ignored())
    unknown = (path for path in ignored if not leftovers.is_within(path, old))
    new = {path for path in unknown if not leftovers.is_cache(run.root, path)}
    written = leftovers.edited_since(run, (ignored | prepared) - new, turn)
    edited = [path for path in written if _is_source(path) and not leftovers.is_within(path, new)]
    if paths := sorted([*new, *edited]):
        folder = tree.root.parent / locations.IGNORED_FOLDER
        if any(next(submodules.nested_roots(tree.root / path), None) for path in paths):
            folder = leftovers.new_folder(
                locations.archive_folder(tree.isolated.source_dir, run.id)
            )
        for path in paths:
            leftovers.delete(folder / path)
        leftovers.move(paths, tree.root, folder)
        is_ignored = all(leftovers.is_within(path, ignored) for path in paths)
        what = "git ignores" if is_ignored else "git ignores or the set-up makes"
        yield f"{what} {join_first(paths, 5)}, which cannot reach the branch and is now in {folder}"
    from_setup = (path for path in before.ignored if leftovers.is_within(path, prepared))
    if any(not os.path.lexists(tree.root / path) for path in from_setup) or any(
        leftovers.is_within(path, prepared) for path in edited
    ):
        locations.environment_file(tree.root).unlink(missing_ok=True)  # So it is furnished again.
    if made := leftovers.edited_since(run, leftovers.off_branch(run, tree, ignored=False), turn):
        completion.note_edits(run, made)


def _is_source(path: str) -> bool:
    """Not a log or a database, which the agent's own test runs and the set-up's servers write."""
    return is_code(path) or matcher(_SETTINGS)(path)


def _turn_file(root: Path) -> Path:
    return root.parent / "turn.json"
