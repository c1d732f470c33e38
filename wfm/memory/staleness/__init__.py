"""Whether what a note cites is still there.

1. `citations` reads a note for whatever might be a path or a symbol.
2. `dating` finds the commit in which each was written.
3. `anchors` keeps those that existed in that commit, which is what tells them from prose.
4. `verdicts` compares each with a `snapshot` of the repository.

`survey` runs these steps and caches each; `stale` is the interface.
"""
