"""Runs checks on the workers of a Dask cluster. Dask is an extra, so this is imported lazily."""
