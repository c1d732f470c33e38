"""Runs workflows: one state machine, its gates and its actions. It knows no workflow by name."""
