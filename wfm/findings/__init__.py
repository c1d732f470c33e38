"""Turns findings from any linter, audit or agent into a verified branch.

`implement` tells the story in order; each step that it names is a module here.
"""
