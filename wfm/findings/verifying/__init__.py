"""The gate, and the search for the fixes that fail it."""
