"""The briefing: what an agent needs first, within a budget of bytes.

1. `sources` lists the files that feed it, and `instructions` those among them that a host loads.
2. `passages` splits a file into list items and paragraphs, and `topics` says what each is about.
3. `questions` ranks the passages for each of the five questions. `state` adds wfm's own records.
4. `layout` gives each part its share of the budget.

`compose` runs these steps. `cache` tells whether the last result still holds, and imports none.
"""
