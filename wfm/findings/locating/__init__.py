"""Ties what a report says to the files as they are now."""
