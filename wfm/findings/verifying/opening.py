"""Opens a gate with the work trees or the cluster that were asked for."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from wfm.checks.runner import Observer
from wfm.checks.workspace import Workspace, open_workspace
from wfm.findings.verifying.gate import Gate
from wfm.findings.verifying.verification import Verification

MOST_TREES = 64


def open_gate(
    stack: ExitStack,
    workspace: Workspace,
    how: Verification,
    observe: Observer,
    progress: Callable[[str], None],
    warn: Callable[[str], None],
) -> Gate:
    trees, cluster = [], None
    if how.cluster:
        from wfm.checks.cluster.client import open_cluster

        cluster = stack.enter_context(open_cluster(how.cluster, workspace, how.jobs, progress))
        if how.copy:
            warn("copied files stay on this machine: the workers have only what --setup makes")
    else:
        # One after another: git cannot add two work trees at once, and set-ups may share a cache.
        for number in range(2, min(how.jobs or 1, MOST_TREES) + 1):
            progress(f"preparing work tree {number}")
            base, commands = workspace.worktree.base, workspace.commands
            trees += [
                stack.enter_context(open_workspace(workspace.repo, base, how.furnishing, commands))
            ]
    gate = Gate(workspace, how, observe, progress, more_trees=trees, cluster=cluster, warn=warn)
    return stack.enter_context(closing(gate))
