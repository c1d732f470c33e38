"""Surveys a repository's Markdown specifications, with no agent and without writing anything."""
