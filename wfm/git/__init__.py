"""All access to git.

libgit2 reads objects. It ignores hooks, signing, filters and sparse checkouts, so the git command
does everything that involves an index, a work tree, a commit or a ref. It is also slow to import:
a briefing and a hook use `Checkout`, and what imports neither `repository` nor `diff`.

Running it:  `command`, `version`
Reading:     `checkout`, `repository`, `objects`, `history`, `changes`, `renames`, `submodules`,
             `file_history`
Uncommitted: `staged`, `snapshot`, `glance`, `operations` (a merge or rebase under way)
Writing:     `commits`, `saving` (in the user's checkout), `hooks`, `remote`, `bundles`
Work trees:  `worktree` (scratch, for checks), `branch_tree` (a run's), both `isolated`;
             `replica` (a fresh clone), `linked_tree`; `rescue` (before deleting one), `run_layout`
On bytes:    `diff`, `merging`
"""
