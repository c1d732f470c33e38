"""The action `detect_role`."""

import re
from typing import Any

from wfm.actions import Job, action

# Each word is the start of one. Among equals, the role whose word comes first in the request wins.
_SIGNS = {
    "planner": r"plan(?:s|ning)?\b roadmap strateg schedul milestone architect design organi[sz]",
    "coder": r"implement build code fix debug refactor program add\b write migrat script deploy",
    "critic": "review audit critiq secur vulnerab assess evaluat inspect validat",
    "researcher": r"research investigat find\b explor compar survey learn gather",
    "analyzer": "analy[sz] statistic metric measur trend profil benchmark",
    "synthesizer": "synthesi[sz] summar combin consolidat merg integrat unif",
}
_INTERFACE = r"\b(?:ui|ux|front-?end|user interface|css|layout|wireframe|dashboard|landing page)\b"
_POLISH = r"\b(?:polish|refine|restyle|tweak|improve|tidy)"
_FOR_AN_INTERFACE = {"planner": "ui_architect", "coder": "ui_implementer"}


@action(output={"detected_role": "text"})
def detect_role(job: Job) -> dict[str, Any]:
    """Picks the role that suits the request, by its words. With no sign of any, it is `planner`."""
    return {"detected_role": role_for(job.request)}


def role_for(objective: str) -> str:
    text = objective.lower()

    def fit(role: str) -> tuple[int, int]:
        found = (re.search(rf"\b{sign}", text) for sign in _SIGNS[role].split())
        places = [match.start() for match in found if match]
        return len(places), -min(places, default=0)

    role = max(_SIGNS, key=fit)
    if not re.search(_INTERFACE, text):
        return role
    return "ui_refiner" if re.search(_POLISH, text) else _FOR_AN_INTERFACE.get(role, role)
