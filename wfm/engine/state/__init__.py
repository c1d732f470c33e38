"""How a run's state is computed from its events, and what follows from it. No I/O."""
