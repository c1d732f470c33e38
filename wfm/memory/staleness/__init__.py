"""Stale notes: whether the files and symbols that a note cites are still there.

1. `citations` finds everything in a note that might be a path or a symbol.
2. `dating` finds the commit in which each citation was written.
3. `anchors` keeps those that existed in that commit (the rest are prose), and compares
   each with the repository now (`repo_state`, `source_code`).

`stale` is the interface. It runs these steps and caches their results.
"""
