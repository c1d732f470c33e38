"""Decides which fixes are tried, in what order, and with whose consent."""
