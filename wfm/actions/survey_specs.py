"""The action `survey_specs`."""

from typing import Any

from wfm.actions import Job, action
from wfm.wording import listed

_BATCH = 8
_SHOWN = 20
_MAX_FINDINGS = 2000


@action(
    inputs={"scope": [], "most": 40},
    output={
        "specs": "number",
        "score": "number",
        "survey": "text",
        "batches": "table",
        "overlaps": "table",
        "orphans": ["text"],
        "computed": "number",
        "findings": "findings",
    },
)
def survey_specs(job: Job) -> dict[str, Any]:
    """Surveys the Markdown in `scope`: links, orphans, age, overlap and a health score.

    Links to renamed files become findings with exact fixes. `batches` holds the `most`
    specifications that are likeliest to have drifted from the code, for an agent to judge a few at
    a time.
    """
    from wfm.specs import alignment, digest
    from wfm.specs.survey import survey

    result = survey(job.checkout, listed(job.inputs["scope"]))
    # The run keeps one of each, and `computed` has to agree with it.
    distinct = {
        (f["file_path"], f["line_start"], f["current_code"] or f["title"]): f
        for f in result.findings()
    }
    findings = list(distinct.values())[:_MAX_FINDINGS]
    lines = list(digest.lines(result))
    if len(distinct) > len(findings):
        lines.append(f"Only the first {len(findings):,} of {len(distinct):,} findings are kept.")
    rows = [
        {"path": spec.path, "age_days": spec.age_days, "changed_since": digest.changed_code(spec)}
        for spec in alignment.candidates(result)[: max(0, int(job.inputs["most"]))]
    ]
    return {
        "specs": len(result.specs),
        "score": result.health(),
        "survey": "\n".join(lines),
        "batches": [{"specs": rows[at : at + _BATCH]} for at in range(0, len(rows), _BATCH)],
        "overlaps": [overlap._asdict() for overlap in result.overlaps[:_SHOWN]],
        "orphans": [spec.path for spec in result.specs if spec.is_orphan][:_SHOWN],
        "computed": len(findings),
        "findings": findings,
    }
