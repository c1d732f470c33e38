from forges.contract import Contract


class TestFakes(Contract):
    pass
