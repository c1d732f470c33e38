"""Steers runs by the commands that people write as comments on an issue."""
