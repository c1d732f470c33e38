from forges.fixtures import github, gitlab, hosted, pauses  # noqa: F401 - fixtures
