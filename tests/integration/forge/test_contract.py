from forges.contract import Contract


class TestGitea(Contract):
    pass
