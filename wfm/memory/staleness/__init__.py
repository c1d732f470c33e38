"""Stale notes: statements that name something which the repository lacks or contradicts.

1. `passages` divides a note, and tells what is said of the present from history and plans.
2. `mentions` finds what might be a path, a symbol or a task, with `drawings` and `commands`.
3. `targets` looks for each in the repository (`repo_state`, `definitions`).
4. For those that are not there, `dating` finds when the line was written, and `verdicts` decides
   by history whether it is wrong or only prose, and which commit broke it.

`stale` is the interface. It runs these steps and caches the result. `fixes` rewrites moved paths.
"""
