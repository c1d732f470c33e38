"""Runs a project's commands on exact trees, away from the user's checkout, and caches results."""
