"""The survey as a whole: its steps in order, and its result."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wfm.git.checkout import Checkout
from wfm.git.history import is_shallow
from wfm.git.renames import Renames
from wfm.specs import findings, link_checks, links
from wfm.specs.inventory import Spec, inventory
from wfm.specs.links import Reference
from wfm.specs.mending import Mend, mends
from wfm.specs.mentions import mentions
from wfm.specs.overlap import Overlap, overlaps
from wfm.specs.tree import Tree

_SHARE_TO_ACT_ON = 0.5


@dataclass(frozen=True)
class Survey:
    specs: list[Spec]
    references: list[Reference]
    mends: list[Mend]
    overlaps: list[Overlap]
    skipped: dict[str, str]
    left_out: list[str]
    """Documents that are not Markdown."""
    shallow: bool

    @property
    def broken(self) -> list[Reference]:
        return [reference for reference in self.references if reference.missing]

    def health(self, aligned: float | None = None) -> int:
        """From 0 to 100. `aligned` is the share of specifications that match the code, which
        takes a reader to judge. Without it, the other parts make up the whole."""
        live = [spec for spec in self.specs if not spec.is_archived]
        parts = [
            (30, 1 - sum(spec.is_stale for spec in live) / max(len(live), 1)),
            (20, 1 - sum(spec.is_orphan for spec in live) / max(len(live), 1)),
            (10, 1 - len(self.broken) / max(len(self.references), 1)),
            *([] if aligned is None else [(40, aligned)]),
        ]
        score = sum(weight * share for weight, share in parts) / sum(weight for weight, _ in parts)
        return 100 if score == 1 else min(99, round(100 * score))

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
        """Those with a fix come first."""
        return [
            *map(findings.for_mend, self.mends),
            *(findings.for_broken_link(link) for link in self.broken if not link.move),
            *(findings.for_overlap(o) for o in self.overlaps if o.share >= _SHARE_TO_ACT_ON),
            *(finding for spec in self.specs for finding in findings.for_spec(spec)),
        ]


def survey(checkout: Checkout, patterns: Sequence[str] = ()) -> Survey:
    """`patterns` choose the specifications, as lines of `.gitignore` would."""
    tree = Tree(checkout)
    corpus = tree.corpus(patterns)
    documents = {path: document for path in corpus if (document := tree.document(path))}
    everywhere = list(_references(tree, Renames(checkout)))
    specs = inventory(checkout, documents, mentions(tree, everywhere))
    live = {spec.path for spec in specs if not spec.is_archived}
    # Moving a specification also breaks the links that lead to it from outside.
    references = [
        reference
        for reference in everywhere
        if reference.source in live
        or (
            reference.source not in documents
            and (reference.move.new_path if reference.move else reference.path) in documents
        )
    ]
    return Survey(
        specs=specs,
        references=references,
        mends=list(_mends(tree, references)),
        overlaps=overlaps({path: documents[path].prose for path in live}),
        skipped={path: tree.skipped[path] for path in corpus if path not in documents},
        left_out=tree.left_out(patterns),
        shallow=is_shallow(checkout.root),
    )


def _references(tree: Tree, renames: Renames) -> Iterator[Reference]:
    for source in tree.markdown:
        if document := tree.document(source):
            yield from filter(None, (links.check(tree, renames, source, x) for x in document.links))


def _mends(tree: Tree, references: list[Reference]) -> Iterator[Mend]:
    traced = (reference for reference in references if reference.move)
    for source, group in itertools.groupby(traced, key=lambda reference: reference.source):
        if document := tree.document(source):
            found = list(mends(document.text, list(group)))
            untouched = link_checks.untouched_text(document.text, found)
            yield from (m._replace(check=link_checks.command(tree, m, untouched)) for m in found)
