"""What wfm keeps on disk: run records, caches and locks."""
