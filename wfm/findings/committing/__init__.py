"""Turns the fixes that passed into commits and a branch."""
