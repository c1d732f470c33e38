from forges.contract import Contract
from forges.review_contract import ReviewContract


class TestGitea(Contract):
    pass


class TestReviewsOnGitea(ReviewContract):
    pass
