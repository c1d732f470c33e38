from forges.contract import Contract
from forges.review_contract import ReviewContract


class TestFakes(Contract):
    pass


class TestReviewsOnFakes(ReviewContract):
    pass
