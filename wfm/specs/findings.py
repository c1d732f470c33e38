"""What a survey has found, worded as actionable findings."""

from collections.abc import Iterator, Sequence

from wfm.specs.inventory import OVERSIZED_LINES, Spec
from wfm.specs.links import Reference
from wfm.specs.mending import Mend
from wfm.specs.overlap import Overlap
from wfm.wording import count, one_line, some

Finding = dict[str, object]


def for_mend(mend: Mend) -> Finding:
    first = mend.references[0]
    targets = dict.fromkeys(one_line(reference.link.target, 80) for reference in mend.references)
    return _finding(
        first.source,
        f"Repoint the link to {some(list(targets), 2)}",
        " ".join(dict.fromkeys(map(_story, mend.references))),
        "The link leads to the file that it was written for.",
        line=first.link.line,
        severity="MEDIUM",
        confidence="HIGH",
        related=[reference.move.new_path for reference in mend.references if reference.move],
    ) | {"current_code": mend.old, "suggested_fix": mend.new, "verify_command": mend.check}


def for_broken_link(reference: Reference) -> Finding:
    lacks_anchor = reference.missing == "anchor"
    return _finding(
        reference.source,
        f"Broken link to {one_line(reference.link.target, 80)}",
        f"{reference.path} has no such heading or anchor."
        if lacks_anchor
        else f"{reference.path} does not exist, and git knows of no new name for it.",
        "The link leads somewhere, or is gone.",
        line=reference.link.line,
        severity="MEDIUM",
        confidence="HIGH",
        related=[reference.path] if lacks_anchor else [],
    )


def for_overlap(overlap: Overlap) -> Finding:
    return _finding(
        overlap.second,
        f"{overlap.second} overlaps {overlap.first}",
        f"{overlap.share:.0%} of the shorter one's wording is in the other too. "
        + ("Merge them." if overlap.share >= 0.7 else "Keep that part in one, and link to it."),
        "Each thing is said in one place.",
        category="Refactor",
        severity="MEDIUM",
        related=[overlap.first],
    )


def for_spec(spec: Spec) -> Iterator[Finding]:
    if spec.is_orphan:
        yield _finding(
            spec.path,
            f"Nothing refers to {spec.path}",
            "No document or table of contents names it. Link to it, or archive it.",
            "A reader can find it, or it is archived.",
        )
    # Age alone is no fault, and in a settled project it would flag every file.
    if spec.is_stale and spec.changed_code:
        yield _finding(
            spec.path,
            f"{spec.path} may have fallen behind the code",
            f"It was last edited {count(spec.age_days, 'day')} ago. Files that it names have "
            f"changed since: {some(spec.changed_code, 5)}.",
            "It says what the code does now.",
            confidence="LOW",
            related=spec.changed_code,
        )
    if spec.is_oversized:
        yield _finding(
            spec.path,
            f"Split {spec.path}",
            f"It has {count(spec.lines, 'line')}, which is much for an agent to read at once.",
            f"No part has more than {count(OVERSIZED_LINES, 'line')}.",
            category="Refactor",
            severity="MEDIUM" if spec.lines > 2 * OVERSIZED_LINES else "LOW",
        )


def _story(reference: Reference) -> str:
    assert reference.move is not None
    new_path, commit = reference.move
    if new_path == reference.path:
        return f"{reference.source} has moved, and its link to {new_path} was not adjusted."
    when = f"since {commit[:12]}" if commit else "by a move that is not committed yet"
    return f"{reference.path} is {new_path} {when}."


def _finding(
    path: str,
    title: str,
    description: str,
    outcome: str,
    *,
    line: int = 1,
    category: str = "Documentation",
    severity: str = "LOW",
    confidence: str = "MEDIUM",
    related: Sequence[str] = (),
) -> Finding:
    return {
        "file_path": path,
        "line_start": line,
        "line_end": line,
        "category": category,
        "severity": severity,
        "confidence": confidence,
        "title": title,
        "description": description,
        "current_code": None,
        "suggested_fix": None,
        "related_files": sorted(set(related) - {path}),
        "expected_outcome": outcome,
    }
