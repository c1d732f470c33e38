"""Finds the file and the bytes that a reported fix refers to."""
