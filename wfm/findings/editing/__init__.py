"""Pure functions on bytes: positions, splices, quoted code, and the reversal of an edit."""
