"""Putting the hooks and the merge driver in place, and proving that they are."""
