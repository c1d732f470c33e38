"""`wfm run`: starts an agent for each phase, on the run's own branch and work tree."""
