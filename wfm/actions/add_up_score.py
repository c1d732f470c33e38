"""The action `add_up_score`."""

from typing import Any

from wfm.actions import Job, action
from wfm.memory.score import MAXIMUM, PASS_MARK, REWARDS, Score


@action(
    inputs={"rewards": [], "penalties": [], "target": 18},
    output={
        "points": "number",
        "score": "text",
        "achieved": "boolean",
        "unearned": ["text"],
    },
)
def add_up_score(job: Job) -> dict[str, Any]:
    """Adds up the 23-point score from the names of `rewards` and `penalties`.

    The `target` is achieved at that many points, but never under 18 or with a penalty of 5 or more.
    """

    score = Score.of(job.inputs["rewards"], job.inputs["penalties"])
    points = score.points or 0
    return {
        "points": points,
        "score": str(score) if score.named else f"0/{MAXIMUM}",
        "achieved": points >= max(job.inputs["target"], PASS_MARK) and not score.failed,
        "unearned": [f"{name} +{n}" for name, n in REWARDS.items() if name not in score.named],
    }
