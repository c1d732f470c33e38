"""The memory bank: what an agent needs to know after a reset, as versioned Markdown.

Each command has a module of its name. The briefing runs in an agent's hook, so nothing that it
imports may load pydantic, libgit2 or rich.
"""
