"""Runs the survey, and gives its result as a score, findings and a short description."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from wfm.extras.specs import links
from wfm.extras.specs.inventory import (
    OVERSIZED_LINES,
    STALE_DAYS,
    Overlap,
    Spec,
    inventory,
    mentions,
    overlaps,
)
from wfm.extras.specs.links import LinkFix, Reference, link_fixes
from wfm.extras.specs.sites import Site, is_page_address
from wfm.extras.specs.tree import DocumentTree
from wfm.git.history import is_shallow
from wfm.git.renames import Renames
from wfm.git.repo import Repo
from wfm.memory.bank import Bank
from wfm.memory.staleness.caches import HistoryCache
from wfm.paths import META_PATH
from wfm.text import count, join_first, one_line

_Finding = dict[str, object]

_SHARE_TO_ACT_ON = 0.5

_SHOWN = 5


@dataclass(frozen=True)
class Survey:
    specs: list[Spec]
    references: list[Reference]
    fixes: list[LinkFix]
    overlaps: list[Overlap]
    skipped: dict[str, str]
    left_out: list[str]
    """Documents that are not Markdown."""
    shallow: bool

    @property
    def broken(self) -> list[Reference]:
        return [reference for reference in self.references if reference.missing]

    def health(self, aligned: float | None = None) -> int:
        """The health score, from 0 to 100.

        `aligned` is the share of specifications that match the code, which an agent must judge.
        Without it, the other parts make up the whole score.
        """
        live = [spec for spec in self.specs if not spec.is_exempt]
        parts = [
            (30, 1 - sum(spec.is_stale for spec in live) / max(len(live), 1)),
            (20, 1 - sum(spec.is_orphan for spec in live) / max(len(live), 1)),
            (10, 1 - len(self.broken) / max(len(self.references), 1)),
            *([] if aligned is None else [(40, aligned)]),
        ]
        score = sum(weight * share for weight, share in parts) / sum(weight for weight, _ in parts)
        return 100 if score == 1 else min(99, round(100 * score))

    def without(self, rejected: Collection[tuple[object, object]]) -> "Survey":
        """The survey without the broken links and orphans of these findings, by `finding_key`."""
        findings = [
            *((fix.references, _link_fix_finding(fix)) for fix in self.fixes),
            *(([link], _broken_link_finding(link)) for link in self.broken if not link.move),
        ]
        valid = {
            link for links, found in findings if finding_key(found) in rejected for link in links
        }
        return replace(
            self,
            references=[replace(r, missing=None) if r in valid else r for r in self.references],
            specs=[
                replace(s, needs_inbound=False)
                if finding_key(_orphan_finding(s)) in rejected
                else s
                for s in self.specs
            ],
        )

    def summary(self) -> dict[str, object]:
        columns = ("path", "title", "status", "lines", "age_days", "inbound")
        return {
            "health": self.health(),
            "specs": [{name: getattr(spec, name) for name in columns} for spec in self.specs],
            "links": len(self.references),
            "broken_links": [
                {
                    "path": reference.source,
                    "line": reference.link.line,
                    "target": reference.link.target,
                    "moved_to": reference.move.new_path if reference.move else None,
                }
                for reference in self.broken
            ],
            "orphans": [spec.path for spec in self.specs if spec.is_orphan],
            "stale": [spec.path for spec in self.specs if spec.is_stale],
            "overlaps": [overlap._asdict() for overlap in self.overlaps],
            "oversized": [spec.path for spec in self.specs if spec.is_oversized],
            "skipped": [{"path": path, "reason": why} for path, why in self.skipped.items()],
            "left_out": self.left_out,
            "shallow": self.shallow,
        }

    def findings(self) -> list[dict[str, object]]:
        """The findings, those with a fix first."""
        return [
            *map(_link_fix_finding, self.fixes),
            *(_broken_link_finding(link) for link in self.broken if not link.move),
            *(_overlap_finding(o) for o in self.overlaps if o.share >= _SHARE_TO_ACT_ON),
            *(finding for spec in self.specs for finding in _spec_findings(spec)),
        ]


@dataclass(frozen=True)
class MatchCounts:
    """How many specifications an agent found to match the code."""

    aligned: int
    judged: int
    unjudged: int

    @property
    def share(self) -> float | None:
        return self.aligned / self.judged if self.judged else None

    def describe(self) -> str:
        if not self.judged:
            return "not judged, and so not part of the score"
        rest = f"; {self.unjudged:,} more not judged" if self.unjudged else ""
        return f"{self.aligned:,} of {count(self.judged, 'spec')} found to match the code{rest}"


def survey(checkout: Repo, patterns: Sequence[str] = ()) -> Survey:
    """`patterns` choose the specifications, as lines of `.gitignore` would."""
    tree = DocumentTree(checkout)
    corpus = tree.corpus(patterns)
    documents = {path: document for path in corpus if (document := tree.document(path))}
    history = HistoryCache(Bank.in_checkout(checkout), checkout.head) if checkout.head else None
    status = checkout.status()
    renames = Renames(checkout, removals=history.removals if history else None, status=status)
    everywhere = _references(tree, renames)
    specs = inventory(documents, mentions(tree, everywhere), history, status)
    live = {spec.path for spec in specs if not spec.is_exempt}
    # Moving a specification also breaks the links that lead to it from outside.
    references = [
        reference
        for reference in everywhere
        if reference.source in live
        or (
            reference.source not in documents
            and not ((source := tree.document(reference.source)) and source.is_generated)
            and (reference.move.new_path if reference.move else reference.path) in documents
        )
    ]
    return Survey(
        specs=specs,
        references=references,
        fixes=list(_link_fixes(tree, references)),
        overlaps=overlaps({path: documents[path].prose for path in live}),
        skipped={path: tree.skipped[path] for path in corpus if path not in documents},
        left_out=tree.left_out(patterns),
        shallow=is_shallow(checkout.root),
    )


def finding_key(finding: Mapping[str, object]) -> tuple[object, object]:
    return finding["file_path"], finding["title"]


def describe_survey(survey: Survey) -> Iterator[str]:
    """A summary in a few lines, however many specifications there are."""
    if not (survey.specs or survey.skipped):
        yield "There is no Markdown to survey."
        yield from _left_out(survey)
        return
    yield (
        f"{count(len(survey.specs), 'spec')} and {count(len(survey.references), 'link')}: "
        f"health {survey.health()} of 100, before any comparison with the code."
    )
    yield from _left_out(survey)
    specs, broken = survey.specs, survey.broken
    groups = {
        "Links to moved files, with fixes": [_link(link) for link in broken if link.move],
        "Broken links": [_link(link) for link in broken if not link.move],
        "Orphans": [spec.path for spec in specs if spec.is_orphan],
        f"Not edited for {STALE_DAYS} days": [spec.path for spec in specs if spec.is_stale],
        "Overlaps": [f"{o.first} and {o.second}: {o.share:.0%}" for o in survey.overlaps],
        f"Over {OVERSIZED_LINES:,} lines": [spec.path for spec in specs if spec.is_oversized],
        "Skipped": [f"{path}: {why}" for path, why in survey.skipped.items()],
    }
    for title, items in groups.items():
        if items:
            yield f"  {title} ({len(items):,}):"
            yield from (f"    {one_line(item, 200)}" for item in items[:_SHOWN])
        if len(items) > _SHOWN:
            yield f"    and {len(items) - _SHOWN:,} more"
    if survey.shallow:
        yield "The clone is shallow, so ages may be too low, and older renames unknown."


def drift_candidates(survey: Survey) -> list[Spec]:
    """The specifications that describe current code, the likeliest to have drifted first."""
    current = (
        spec
        for spec in survey.specs
        if spec.stated != "PLANNED"
        and not (spec.is_exempt or spec.is_log or spec.path.startswith(f"{META_PATH}/"))
    )
    return sorted(current, key=lambda spec: (-len(spec.changed_code), -spec.age_days, spec.path))


def tally_alignment(survey: Survey, states: Mapping[str, str]) -> MatchCounts:
    found = [states.get(spec.path, "unknown") for spec in drift_candidates(survey)]
    unjudged = found.count("unknown")
    return MatchCounts(found.count("aligned"), len(found) - unjudged, unjudged)


def _link_fix_finding(fix: LinkFix) -> _Finding:
    first = fix.references[0]
    targets = dict.fromkeys(one_line(reference.link.target, 80) for reference in fix.references)
    return _finding(
        first.source,
        f"Repoint the link to {join_first(list(targets), 2)}",
        " ".join(dict.fromkeys(map(_describe_move, fix.references))),
        "The link leads to the file that it was written for.",
        line=first.link.line,
        severity="MEDIUM",
        confidence="HIGH",
        related=[reference.move.new_path for reference in fix.references if reference.move],
    ) | {"current_code": fix.old, "suggested_fix": fix.new, "verify_command": fix.check}


def _broken_link_finding(reference: Reference) -> _Finding:
    lacks_anchor = reference.missing == "anchor"
    return _finding(
        reference.source,
        f"Broken link to {one_line(reference.link.target, 80)}",
        f"{reference.path} has no such heading or anchor."
        if lacks_anchor
        else f"{reference.path} does not exist, and git knows of no new name for it.",
        "The link works, or is removed.",
        line=reference.link.line,
        severity="MEDIUM",
        # A site generator, which wfm does not run, may still supply an anchor or an address.
        confidence="MEDIUM" if lacks_anchor or is_page_address(reference.path) else "HIGH",
        related=[reference.path] if lacks_anchor else [],
    )


def _overlap_finding(overlap: Overlap) -> _Finding:
    return _finding(
        overlap.second,
        f"{overlap.second} overlaps {overlap.first}",
        f"{overlap.share:.0%} of the shorter one's wording is in the other too. "
        + ("Merge them." if overlap.share >= 0.7 else "Keep that part in one, and link to it."),
        "The shared text is in only one file.",
        category="Refactor",
        severity="MEDIUM",
        related=[overlap.first],
    )


def _orphan_finding(spec: Spec) -> _Finding:
    return _finding(
        spec.path,
        f"Nothing refers to {spec.path}",
        "No document or table of contents names it. Link to it, or archive it.",
        "A reader can find it, or it is archived.",
    )


def _spec_findings(spec: Spec) -> Iterator[_Finding]:
    if spec.is_orphan:
        yield _orphan_finding(spec)
    # Age alone is not a problem, and in a stable project it would flag every file.
    if spec.is_stale and spec.changed_code:
        yield _finding(
            spec.path,
            f"{spec.path} may have fallen behind the code",
            f"It was last edited {count(spec.age_days, 'day')} ago. Files that it names have "
            f"changed since: {join_first(spec.changed_code, 5)}.",
            "It says what the code does now.",
            confidence="LOW",
            related=spec.changed_code,
        )
    if spec.is_oversized:
        yield _finding(
            spec.path,
            f"Split {spec.path}",
            f"It has {count(spec.lines, 'line')}, which is a lot for an agent to read at once.",
            f"No part has more than {count(OVERSIZED_LINES, 'line')}.",
            category="Refactor",
            severity="MEDIUM" if spec.lines > 2 * OVERSIZED_LINES else "LOW",
        )


def _describe_move(reference: Reference) -> str:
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
) -> _Finding:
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


def _references(tree: DocumentTree, renames: Renames) -> list[Reference]:
    site = Site(tree)
    resolved = (
        links.resolve_link(tree, site, renames, source, link)
        for source in tree.markdown
        if (document := tree.document(source))
        for link in document.links
    )
    return links.without_ignored(tree, list(filter(None, resolved)))


def _link_fixes(tree: DocumentTree, references: list[Reference]) -> Iterator[LinkFix]:
    traced = (reference for reference in references if reference.move)
    for source, group in itertools.groupby(traced, key=lambda reference: reference.source):
        if document := tree.document(source):
            found = list(link_fixes(document.text, list(group)))
            untouched = links.untouched_text(document.text, found)
            yield from (m._replace(check=links.check_command(tree, m, untouched)) for m in found)


def _left_out(survey: Survey) -> Iterator[str]:
    if paths := survey.left_out:
        kinds = sorted({PurePosixPath(path).suffix.lower() for path in paths})
        yield (
            f"That leaves out {count(len(paths), 'document')} ({', '.join(kinds)}), "
            "as only Markdown is surveyed."
        )


def _link(reference: Reference) -> str:
    moved = f" -> {reference.move.new_path}" if reference.move else ""
    return f"{reference.source}:{reference.link.line}: {reference.link.target}{moved}"
