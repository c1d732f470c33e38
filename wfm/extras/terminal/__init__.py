"""Plays scenarios against a real terminal program: keys in, expected screen out."""
