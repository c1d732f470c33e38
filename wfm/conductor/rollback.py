"""Puts right what an agent's turn may not leave behind, also after wfm was killed in it."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from wfm.conductor import workplace
from wfm.conductor.steps import Fence, Step
from wfm.engine.run import Run
from wfm.git.branch_tree import BranchTree
from wfm.globs import matching
from wfm.store import guards, homes
from wfm.store.files import load_cached, save_cached
from wfm.wording import some


@dataclass(frozen=True)
class Before:
    """The work tree as the agents found it. It is on disk for as long as their turn lasts."""

    phase: str
    tip: str
    fences: list[Fence]
    is_read_only: bool
    uncommitted: list[str]
    ignored: list[str]
    stashes: dict[str, str]


def note_turn(run: Run, tree: BranchTree, batch: list[Step]) -> None:
    before = Before(
        phase=batch[0].phase.id,
        tip=tree.tip,
        fences=[fence for step in batch for fence in step.off_limits],
        is_read_only=all(step.access == "read" for step in batch),
        uncommitted=list(run.checkout.status()),
        ignored=tree.ignored(),
        stashes=tree.stashes(),
    )
    save_cached(_turn_file(tree.root), asdict(before))


def reclaim(tree: BranchTree) -> Before | None:
    """Puts the work tree back on its branch, if a turn is open."""
    if not (stored := load_cached(_turn_file(tree.root))):
        return None
    before = Before(**stored)
    tree.reclaim(before.tip, keep_commits=not before.fences)
    return before


def put_right(run: Run, tree: BranchTree, before: Before) -> list[str]:
    """Returns what a person, and the next agent, should be told."""
    told = [*_return_stashes(tree, before), *_set_ignored_aside(run, tree, before)]
    if paths := _trespasses(run, before):
        tree.restore(paths)
        if not run.state.ending:
            run.record("rolled_back", phase=before.phase, paths=paths[:100])
    _turn_file(tree.root).unlink(missing_ok=True)
    return told


def _trespasses(run: Run, before: Before) -> list[str]:
    work = workplace.uncommitted(run, work_only=True)
    found = {path for fence, gaps in before.fences for path in matching(work, fence, gaps)}
    for path, state in run.checkout.status().items():
        # wfm's own records are new files, or were uncommitted already.
        was_committed = state != "??" and path not in before.uncommitted
        is_guarded = guards.record_objection(path) and (was_committed or path in work)
        if is_guarded or (was_committed and before.is_read_only):
            found.add(path)
    return sorted(found)


def _return_stashes(tree: BranchTree, before: Before) -> Iterator[str]:
    """All work trees share one stash, so an agent's `git stash pop` can take the user's."""
    for id in before.stashes.keys() - tree.stashes().keys():
        if paths := tree.applied_from(id):
            tree.stash_again(id, before.stashes[id])
            tree.restore(paths)
            yield f'the agent took the user\'s stash "{before.stashes[id]}"; wfm has put it back'


def _set_ignored_aside(run: Run, tree: BranchTree, before: Before) -> Iterator[str]:
    """They will not be on the branch, so no gate may pass because of them."""
    old = (*(f"{path}/" for path in run.state.pin.unwatched), *before.ignored)
    folders = tuple(path for path in old if path.endswith("/"))
    new = [
        path
        for path in tree.ignored()
        if not (path in old or path.startswith(folders) or run.is_litter(path))
        if not _is_cargos_cache(tree.root / path)
    ]
    shelf = tree.root.parent / "ignored"
    for path in new:
        shutil.rmtree(shelf / path, ignore_errors=True)
        (shelf / path).parent.mkdir(parents=True, exist_ok=True)
        (tree.root / path).replace(shelf / path)
    if new:
        yield f"git ignores {some(new, 5)}, which cannot reach the branch and is now in {shelf}"
    if any(not (tree.root / path).exists() for path in before.ignored if path in run.state.litter):
        homes.environment_file(tree.root).unlink(missing_ok=True)  # So it is furnished again.


def _is_cargos_cache(path: Path) -> bool:
    """Cargo rebuilds what is out of date there, and without it each gate would build everything."""
    return path.name == "target" and path.with_name("Cargo.toml").exists()


def _turn_file(root: Path) -> Path:
    return root.parent / "turn.json"
