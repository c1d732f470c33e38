"""Which fixes deserve a person's review, and in what order."""

import enum

from wfm.checks.evidence import Evidence
from wfm.findings.model import Confidence


class Review(enum.StrEnum):
    """Why a fix deserves review, riskiest first."""

    UNTESTED = "untested"
    AGENT = "agent"
    LOADED = "loaded"
    UNSAFE = "unsafe"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Review.UNTESTED: "no test runs all of the change",
    Review.AGENT: "an agent wrote the fix",
    Review.LOADED: "the tests load the file, but may not run the change",
    Review.UNSAFE: "the report does not call the fix safe",
}


def review_for(
    evidence: Evidence | None, confidence: Confidence, written_by: str | None
) -> Review | None:
    """Tests that execute a fix do not show that it is right, so its source still counts."""
    if evidence is Evidence.EQUIVALENT:
        return None
    if evidence is Evidence.UNTESTED:
        return Review.UNTESTED
    if written_by:
        return Review.AGENT
    if evidence is Evidence.LOADED:
        return Review.LOADED
    return None if confidence is Confidence.HIGH else Review.UNSAFE
