"""Stale notes: statements that name something which the repository lacks or contradicts.

1. `passages` divides a note, and tells what is said of the present from history and plans.
2. `mentions` finds what might be a path, a symbol or a task, with `drawings` and `commands`.
3. `path_check`, `symbol_check` and `task_check` look for each in the repository (`repo_state`,
   `definitions`). For one that is not there, `dating` finds when the line was written, and history
   decides whether it is wrong or only prose, and which commit broke it.

`stale` is the interface. It caches the result of a `scan`. `fixes` rewrites moved paths.
"""
