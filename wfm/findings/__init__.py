"""Turns findings from any linter, audit or agent into a verified branch.

Start at `implement.py`, which calls the other modules in order.
"""
