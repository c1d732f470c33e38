"""The small faults that can be put into each language's code, to see whether tests notice."""
