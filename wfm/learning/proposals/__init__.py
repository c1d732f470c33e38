"""Amendments to workflows: drawn up from observations, decided by a person, and then measured."""
