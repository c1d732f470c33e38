"""The messages of the commits that `implement` and `revert` make."""
