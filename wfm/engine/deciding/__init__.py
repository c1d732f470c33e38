"""A run's state, and all that follows from it alone. Nothing here does I/O."""
