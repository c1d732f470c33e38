import re

import pytest

import wfm


@pytest.fixture
def briefed():
    """Returns the briefing's parts by their titles."""

    def parts(**options):
        found = re.findall(
            r"(?ms)^## (\w+[^\n]*)\n(.*?)(?=^## |\Z)", wfm.session_start(**options).context
        )
        return {title.partition(";")[0]: text for title, text in found}

    return parts
