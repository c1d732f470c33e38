"""The actions that survey and check specifications."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

from wfm import markdown
from wfm.engine.actions import ActionContext, action
from wfm.engine.actions.files import read_text, repository_file
from wfm.extras.specs.survey import (
    Survey,
    describe_survey,
    drift_candidates,
    finding_key,
    survey,
    tally_alignment,
)
from wfm.memory.bank import Bank
from wfm.readers import decode, is_readable
from wfm.text import as_tuple, join_first, one_line

_BATCH = 8
_SHOWN = 20
_MAX_FINDINGS = 2000

_MARK = re.compile(r"\bPLANNED\b|(?i:\bstatus\W+planned\b|[(\[]planned[)\]])")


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
def survey_specs(job: ActionContext) -> dict[str, Any]:
    """Surveys the Markdown in `scope`: links, orphans, age, overlap and a health score.

    Links to renamed files become findings with exact fixes. `batches` holds the `most`
    specifications that are likeliest to have drifted from the code, for an agent to judge a few at
    a time.
    """
    result = survey(job.checkout, as_tuple(job.inputs["scope"]))
    distinct = _distinct_findings(result)
    findings = distinct[:_MAX_FINDINGS]
    lines = list(describe_survey(result))
    if len(distinct) > len(findings):
        lines.append(f"Only the first {len(findings):,} of {len(distinct):,} findings are kept.")
    rows = [
        {
            "path": spec.path,
            "age_days": spec.age_days,
            "changed_since": join_first(spec.changed_code, 3),
        }
        for spec in drift_candidates(result)[: max(0, int(job.inputs["most"]))]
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


@action(
    inputs={"scope": [], "judged": [], "kept": None},
    output={"score": "number", "alignment": "text", "computed": "number"},
)
def score_specs(job: ActionContext) -> dict[str, Any]:
    """Computes the full health score of `scope` from `judged`: each spec's `path` and `state`.

    A spec matches the code if its state is `aligned`. One that is `unknown` counts neither way.
    If `kept` has the survey's findings that were not rejected, the others do not count, and
    `computed` is how many are left.
    """
    result = survey(job.checkout, as_tuple(job.inputs["scope"]))
    reported = _distinct_findings(result)[:_MAX_FINDINGS]
    kept = reported if job.inputs["kept"] is None else job.inputs["kept"]
    result = result.without({*map(finding_key, reported)} - {*map(finding_key, kept)})
    tally = tally_alignment(result, {row["path"]: row["state"] for row in job.inputs["judged"]})
    score = result.health(aligned=tally.share)
    return {"score": score, "alignment": tally.describe(), "computed": len(kept)}


@action(inputs={"specs": []}, output={"new_specs": ["text"], "neighbours": ["text"]})
def find_spec_ties(job: ActionContext) -> dict[str, Any]:
    """Says how `specs`, a list of paths, relate to the other documents.

    `new_specs` were in no commit when the run began. `neighbours` are the Markdown files that name
    one of the specs, or that another of them names.
    """
    checkout, specs = job.checkout, as_tuple(job.inputs["specs"])
    records = tuple(f"{folder}/" for folder in Bank.open(checkout.root).location.wfm_folders)
    documents = {p for p in checkout.files() if p.endswith(".md") and not p.startswith(records)}
    texts = {
        path: file.read_text("utf-8", errors="replace")
        for path in documents.union(specs)
        if is_readable(file := checkout.root / path)
    }

    def names(one: str, other: str) -> bool:
        name = re.escape(PurePosixPath(other).name)
        return bool(re.search(rf"(?<![\w.-]){name}\b", texts.get(one, "")))

    return {
        "new_specs": [s for s in specs if not job.base or checkout.show(job.base, s) is None],
        "neighbours": [
            path
            for path in sorted(texts)
            if any(names(path, spec) or names(spec, path) for spec in specs if spec != path)
        ],
    }


@action(inputs={"specs": [], "meant": []}, output={"planned": ["text"]})
def find_planned(job: ActionContext) -> dict[str, Any]:
    """Lists the lines of `specs` that are marked as planned, except `meant` ones (FILE:LINE)."""
    meant = as_tuple(job.inputs["meant"])
    return {
        "planned": [
            f"{path}:{number}: {one_line(line, 100)}"
            for path in dict.fromkeys(as_tuple(job.inputs["specs"]))
            for number, line in enumerate(read_text(repository_file(job, path)).split("\n"), 1)
            if _MARK.search(line) and f"{path}:{number}" not in meant
        ]
    }


@action(
    inputs={"path": "", "sections": []},
    output={"is_new": "boolean", "unfilled": ["text"], "problem": "optional text"},
)
def check_document(job: ActionContext) -> dict[str, Any]:
    """Says whether the document at `path` `is_new`, and which of `sections` it lacks or leaves
    blank.

    `problem` says why `path` cannot be a document.
    """
    path, wanted = job.inputs["path"], job.inputs["sections"]
    if problem := _problem(job.checkout.root, path):
        return {"is_new": False, "problem": f"{path} {problem}."}
    file = job.checkout.root / path
    is_new = not file.exists()
    text = "" if is_new else decode(file.read_bytes())
    filled = {title.lower() for title, is_filled in markdown.sections_filled(text) if is_filled}
    return {"is_new": is_new, "unfilled": [s for s in wanted if s.lower() not in filled]}


def _distinct_findings(result: Survey) -> list[dict[str, object]]:
    """The run keeps one of each, and `computed` has to agree with it."""
    found = result.findings()
    by_place = {
        (f["file_path"], f["line_start"], f["current_code"] or f["title"]): f for f in found
    }
    return list(by_place.values())


def _problem(root: Path, path: str) -> str | None:
    if not path.isprintable() or not (file := (root / path).resolve()).is_relative_to(root):
        return "is not in the repository"
    reserved = [*Bank.open(root).location.wfm_folders, ".git"]
    if any(file.is_relative_to(root / directory) for directory in reserved):
        return "is one of wfm's or git's own files"
    if file.is_dir() or any(parent.is_file() for parent in file.parents):
        return "cannot be a file"
    if not file.exists() and file.suffix.lower() not in (".md", ".mdx", ".markdown"):
        return "does not exist, and a new document must be Markdown"
    return None
