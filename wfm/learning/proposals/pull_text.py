"""The title and the body of a proposal's pull request."""

import re

from wfm.forges import text
from wfm.learning.proposals import describing
from wfm.learning.proposals.records import Applied, Case
from wfm.wording import count

_LISTED = 10
_WORKFLOW = re.compile(r"<!-- wfm:amends (\w+) -->")


def title(id: str, case: Case) -> str:
    return f"{id} ({case.change.workflow}): {describing.title(case.change)}"


def body(id: str, case: Case, applied: Applied) -> str:
    impact, workflow = describing.impact(case), case.change.workflow
    versions = " to ".join(text.plain(v) for v in (applied.previous, applied.version) if v)
    evidence = [f"- {text.plain(e.run)}: {text.plain(e.shows, 240)}" for e in case.evidence]
    if (more := case.occurrences - len(evidence[-_LISTED:])) > 0:
        evidence = [*evidence[-_LISTED:], f"- and {more:,} earlier"]
    override = (
        f"`{workflow}` is not the project's own yet. The first commit copies it as it is, "
        "and the second makes this change."
    )
    parts = [
        f"<!-- wfm:amends {workflow} -->",
        f"**{id}** is a {case.type} of the workflow `{workflow}`, version {versions}. "
        f"Confidence is {case.confidence}, from {count(case.occurrences, 'occurrence')}.",
        "**Merging this is the approval.** To reject it, say why in a comment and close it: "
        "it is then not proposed again.",
        "### Observation",
        text.plain(case.observation, 600),
        "### Change",
        override if applied.previous and not applied.replaces else "",
        text.block(applied.diff, "diff"),
        "### Impact",
        f"- **Benefit:** {text.plain(impact.benefit, 400)}\n"
        f"- **Risk:** {impact.risk}\n- **Rollback:** {impact.rollback}",
        "### Evidence",
        "\n".join(evidence),
    ]
    return "\n\n".join(filter(None, parts))


def word(why: str | None, old_body: str) -> str:
    """What the person who opened it had to say, which outlasts updates."""
    kept = re.search(r"(?m)^> [^\r\n]*", old_body.partition("<!-- wfm:amends")[0])
    return f"> {text.plain(why, 2000)}\n\n" if why else f"{kept[0]}\n\n" if kept else ""


def workflow_in(body: str) -> str | None:
    found = _WORKFLOW.search(body)
    return found[1] if found else None
