import pytest
from forges.fixtures import github, gitlab, hosted, pauses  # noqa: F401 - fixtures

pytest.register_assert_rewrite("forges.contract", "forges.review_contract")
