"""The memory bank: what an agent needs to know after a reset, as versioned Markdown.

A briefing has a time budget, so nothing on its path imports pydantic, libgit2 or rich.
"""
