"""A project's dependencies: the pins in its manifests, its lock files, and what is installed."""
