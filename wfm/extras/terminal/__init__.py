"""Tests terminal programs: a scenario sends keys, and checks the screen."""
