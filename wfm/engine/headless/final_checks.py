"""What must hold before a headless run completes or releases anything.

Its branch gets all of the work, the checks pass on that alone, and the commit hooks accept it.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wfm import cache
from wfm.config import Config
from wfm.engine.headless import tree_files
from wfm.engine.state.model import Refusal
from wfm.engine.workflow_run import WorkflowRun
from wfm.files import load_state, save_state, write_atomically
from wfm.git import commits, history, hooks, submodules
from wfm.git.branch_tree import BranchError, BranchTree
from wfm.git.origin import source_of
from wfm.git.repo import Repo
from wfm.paths import SESSIONS_PATH
from wfm.runs import locations
from wfm.text import join_first

if TYPE_CHECKING:
    from wfm.findings.commit_hooks import CommitHookResult

Recheck = Callable[[], list[Refusal]]
"""Rechecks the run's passed gates on the current tree."""


def check(run: WorkflowRun, recheck: Recheck) -> list[Refusal]:
    """The refusals that block completion. Raises `BranchError` where only a person can help."""
    if not (tree := BranchTree.at(run.root)):
        return recheck()
    tree.require_on_branch()
    tree.catch_up()
    tree.require_publishable(tree.branch)
    return _check_work(run, tree, recheck) or _check_branch_files_only(run, tree, recheck)


def before_approval(run: WorkflowRun, recheck: Recheck) -> list[Refusal]:
    """The part of `check` that can change the work."""
    tree = None if run.parent else BranchTree.at(run.root)
    return _check_work(run, tree, recheck) if tree else recheck()


def record_rejection(run: WorkflowRun) -> None:
    run.record("hooks_ran", rewrote=[], unmet=[], rejected=True)


def is_accepted_by_hooks(run: WorkflowRun) -> bool:
    return load_state(locations.delivery_file(run.root)).get("hooks") == run.state.tree


def squash_rejected(run: WorkflowRun, tree: BranchTree, message: str) -> None:
    """Once the hook accepts the work, squash the commits that may hold what it rejected before."""
    base, events = run.state.config.base, run.events
    was_rejected = any(e.kind == "hooks_ran" and e.data.get("rejected") for e in events)
    if not (base and was_rejected):
        return
    by_agents = {id for e in events if e.kind == "agent_committed" for id in e.data["commits"]}

    def is_ours(commit: history.LogEntry) -> bool:
        return commit.id in by_agents or tree_files.is_step_commit(run, commit)

    tree.squash(base, is_ours, message)


def pause(run: WorkflowRun, error: BranchError) -> None:
    run.record("paused", kind="blocked", reason=run.redact(error.describe()))


def record_agent_edits(run: WorkflowRun, paths: list[str]) -> None:
    """Note that an agent has edited these artifacts, so they may be part of its work."""
    edited = load_state(locations.delivery_file(run.root)).get("edited", {})
    _save_facts(run, edited=edited | {path: tree_files.digest(run.root / path) for path in paths})


@contextlib.contextmanager
def tracking_build_output(run: WorkflowRun) -> Iterator[None]:
    """Note the ignored files that a phase's command writes. They stay, as it is not run again."""
    if not (tree := BranchTree.at(run.root)):
        yield
        return
    noted = load_state(locations.delivery_file(run.root))
    # After a kill, the command may find some of its files up to date.
    if (before := noted.get("before_build")) is None:
        _save_facts(run, before_build=(before := _ignored_signatures(run, tree)))
    yield
    new = (path for path, now in _ignored_signatures(run, tree).items() if now != before.get(path))
    _save_facts(run, before_build=None, built=sorted({*noted.get("built", ()), *new}))


def try_hooks(run: WorkflowRun, root: Path, base: str, commit: str) -> "CommitHookResult":
    """Run the hooks on all that `commit` changes, except wfm's records, which no agent can fix."""
    from wfm.checks.workspace import WorkspaceSetup  # These are slow to import.
    from wfm.findings import commit_hooks

    config = run.state.config
    work = commits.temporary_squash(root, commit, base, without=[SESSIONS_PATH, *config.unwatched])
    setup = [config.commands["setup"]] if "setup" in config.commands else []
    needs = WorkspaceSetup(config.timeout, setup, Config.load(source_of(root)).copy_files)
    message = tree_files.commit_message(run, "completed")
    return commit_hooks.try_hooks(Repo.discover(root).require_commit(), base, work, needs, message)


def _check_work(run: WorkflowRun, tree: BranchTree, recheck: Recheck) -> list[Refusal]:
    if refusals := recheck():
        return refusals
    top = _with_ancestors(run)[-1]
    if refusals := list(_in_other_repositories(top, tree)):
        return refusals
    for _ in range(3):
        seen = top.record_tree().tree
        if load_state(locations.delivery_file(run.root)).get("hooks") == seen:
            return []
        if refusals := _run_commit_hooks(run, tree):
            return refusals
        if top.record_tree().tree == seen:
            _save_facts(run, hooks=seen)
        elif refusals := recheck():
            why = "after the pre-commit hook rewrote files"
            return [replace(refusal, message=f"{why}: {refusal.message}") for refusal in refusals]
    return [Refusal("hooks", "the pre-commit hook and the checks keep undoing each other's edits")]


def _ignored_signatures(run: WorkflowRun, tree: BranchTree) -> dict[str, str]:
    files = tree_files.files_in(run.root, tree.ignored(), run.state.config.unwatched)
    return {path: str(cache.signature(run.root / path)) for path in files}


def _with_ancestors(run: WorkflowRun) -> list[WorkflowRun]:
    return [run, *(_with_ancestors(run.parent) if run.parent else ())]


def _save_facts(run: WorkflowRun, **facts: object) -> None:
    file = locations.delivery_file(run.root)
    save_state(file, load_state(file) | facts)


def _in_other_repositories(run: WorkflowRun, tree: BranchTree) -> Iterator[Refusal]:
    """Refuse work in submodules and nested repositories, which a commit cannot hold."""
    files, changed = run.record_tree().files, run.state.changed
    entries = {path: files[path] for path in changed if path in files}
    for path in submodules.with_uncommitted_work(run.root, entries):
        yield Refusal(
            "branch",
            f"the submodule {path} has uncommitted work, which the run's branch cannot hold; "
            "commit it there, and in any submodule above it, or undo it",
        )
    prepared = tree_files.setup_files(run)
    untracked = [path for path in tree.untracked() if path.endswith("/")]
    unlisted = [f"{path}/" for path in tree.unlisted_repositories(changed)]
    for path in (*untracked, *unlisted):
        if not (tree_files.is_within(path, prepared) or tree_files.is_cache(run.root, path)):
            yield Refusal(
                "branch",
                f"{path} is a git repository of its own, so the run's branch cannot hold its "
                f"files; delete {path}.git to make them part of the work, add it with "
                "`git submodule add`, or have git ignore it",
            )


def _run_commit_hooks(run: WorkflowRun, tree: BranchTree) -> list[Refusal]:
    """Run the commit hooks on the whole change. What they rewrite becomes part of the work."""
    top = _with_ancestors(run)[-1]
    base = top.state.config.base
    if not (base and top.state.changed and hooks.blocking_hooks(Repo.discover(tree.source))):
        return []
    tree.clear_index_flags(top.state.changed)
    run.progress("running the commit hooks on the whole change")
    result = try_hooks(
        top, run.root, base, tree.temporary_commit(tree_files.uncommitted_files(top))
    )
    if result.rejection:
        record_rejection(top)
        problem = f"the whole change cannot be committed: {result.rejection.reason} (pre-commit)"
        return [Refusal("hooks", f"{problem}; fix what it reports", result.rejection.output)]
    for path, data in result.rewrites.items():
        if data is None:
            (run.root / path).unlink(missing_ok=True)
        else:
            write_atomically(run.root / path, data)
    for member in _with_ancestors(run) if result.rewrites else ():
        # The frozen files were intact, and a formatter's edit does not count as the agent's.
        now = member.record_tree().tree
        for (phase, gate), freeze in list(member.state.freezes.items()):
            member.record("froze", phase=phase, gate=gate, freeze=asdict(replace(freeze, tree=now)))
    run.record("hooks_ran", rewrote=sorted(result.rewrites)[:100], unmet=result.unfixable)
    return []


def _check_branch_files_only(run: WorkflowRun, tree: BranchTree, recheck: Recheck) -> list[Refusal]:
    """Rerun the checks without the files that the branch will lack. They may recreate them."""
    lineage = _with_ancestors(run)
    top, commands = (
        lineage[-1],
        {c.command.shown for m in lineage for c in m.state.passed_gates.values()},
    )
    checked = [top.state.tree, *sorted(commands)]
    noted = load_state(locations.delivery_file(run.root))
    built = set(noted.get("built", ()))
    paths = [path for path in tree_files.off_branch_files(top, tree) if path not in built]
    if not paths or (noted.get("checked") == checked and set(paths) <= set(noted["remade"])):
        return []
    ignored = set(tree.ignored())
    made = [path for path in paths if not tree_files.is_within(path, ignored)]
    for member in lineage:
        member.record("set_aside")
    folder = tree_files.new_folder(locations.archive_folder(tree.isolated.source_dir, top.id))
    tree_files.move(paths, run.root, folder)
    refusals = recheck()
    by_agent = noted.get("edited", {})
    differing = {
        p for p in made if tree_files.digest(folder / p) != tree_files.digest(run.root / p)
    }
    written = [
        p for p in made if p in differing and by_agent.get(p, "") == tree_files.digest(folder / p)
    ]
    if work := made if refusals else written:
        for path in work:
            tree_files.delete(run.root / path)
        tree_files.move(work, folder, run.root)
        for member in lineage:
            member.record("unlittered", paths=work)
    if refusals:
        lost = [path for path in paths if path not in made]
        return [_explain_missing_files(refusal, made, lost, folder) for refusal in refusals]
    remade = [path for path in tree_files.off_branch_files(top, tree) if path not in built]
    for path in set(paths).intersection(remade) - differing:
        tree_files.delete(folder / path)
    _save_facts(run, checked=checked, remade=remade)
    return _check_work(run, tree, recheck) if work else []


def _explain_missing_files(
    refusal: Refusal, made: list[str], ignored: list[str], folder: Path
) -> Refusal:
    """Explain a refusal by the missing files. Their names go in the output, which stays local."""
    facts = []
    if made:
        facts += [
            f"a check made {join_first(made, 10)}, now counted as your work: delete what is not"
        ]
    if ignored:
        facts += [f"git ignores {join_first(ignored, 10)}, now in {folder}: do not depend on that"]
    message = f"the checks need files that the branch would lack; without them, {refusal.message}"
    return replace(refusal, message=message, output="\n".join([*facts, refusal.output]))
