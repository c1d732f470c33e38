"""Pure functions on bytes: positions, splices, quoted code, and undoing a fix."""
