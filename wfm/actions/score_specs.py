"""The action `score_specs`."""

from typing import Any

from wfm.actions import Job, action
from wfm.wording import listed


@action(inputs={"scope": [], "judged": []}, output={"score": "number", "alignment": "text"})
def score_specs(job: Job) -> dict[str, Any]:
    """Computes the full health score of `scope`, from `judged`: a `path` and a `state` for each
    spec.

    A spec matches the code if its state is `aligned`. One that is `unknown` counts neither way.
    """
    from wfm.specs import alignment
    from wfm.specs.survey import survey

    result = survey(job.checkout, listed(job.inputs["scope"]))
    tally = alignment.tally(result, {row["path"]: row["state"] for row in job.inputs["judged"]})
    return {"score": result.health(aligned=tally.share), "alignment": tally.describe()}
