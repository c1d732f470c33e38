"""Setting a repository up and keeping it healthy: connect, hooks, check, doctor, prune."""
