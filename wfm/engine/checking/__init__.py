"""Checks what is handed in: the answer, the phase's gates, and what holds in every phase."""
