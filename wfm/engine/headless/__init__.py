"""`wfm run`: headless runs, in which wfm starts an agent for each phase in a separate work tree."""
